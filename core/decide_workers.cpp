#include "core/decide_workers.h"

#include <algorithm>

#include "core/events.h"
#include "core/job.h"
#include "core/lifecycle.h"
#include "core/scheduler/ask.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

const Job* activeJob(const State& state, JobId id) {
  const Job* job = state.jobs.find(id);
  return job == nullptr || job->state == JobState::killing ? nullptr : job;
}

bool workerGoesOn(const State& state, const AttemptKey& key) {
  return goesOn(state, key) && isPool(state.job(key.job));
}

/// Tasks are used again, so that a pool's records follow its size and not its age.
TaskId freeTaskOf(const Job& pool) {
  if (pool.gangs.size() > pool.placedGangs) {
    for (const auto& [task, gang] : pool.gangs) {
      if (!holdsBookings(gang)) {
        return task;
      }
    }
  }
  return pool.gangs.empty() ? 0 : pool.gangs.rbegin()->first + 1;
}

TaskId startWorker(Transaction& txn, const Job& pool, const std::string& node) {
  const State& state = txn.state();
  const TaskId task = freeTaskOf(pool);
  const Placement pod{specOf(pool).roles.front().name, task, {node, state.node(node).info.boot}};
  txn.emit(pool.id, GangPlaced{task, state.cluster.epoch, nextAttempt(pool, task), {pod}});
  return task;
}

void endBooking(Transaction& txn, const AttemptKey& key, PodState state, Reason reason, Exit exit) {
  exit.startedAt = txn.state().livePod(key)->startedAt;
  exit.endedAt = txn.time();
  endAttempt(txn, key, state, reason, exit);
}

void stopPartner(Transaction& txn, JobId id, const GangStopping& stopping) {
  const State& state = txn.state();
  const Job* job = state.jobs.find(id);
  if (job == nullptr || !isOnDemand(*job)) {
    return;
  }
  const Gang& gang = gangOf(*job, stopping.task);
  const Pod& pod = gang.pods.front();
  if (gang.phase != GangPhase::stopping) {
    return;
  }
  if (pod.partner && goesOn(state, *pod.partner)) {
    txn.emit(pod.partner->job, GangStopping{pod.partner->task, stopping.reason, stopping.forJob});
  } else if (isCalls(*job) && (!pod.partner || state.livePod(*pod.partner) == nullptr)) {
    // A repair has lost its worker.
    endBooking(txn, keyOf(id, gang, pod), PodState::stopped, stopping.reason,
               {.cause = ExitCause::stopped});
  }
}

}  // namespace

void decideBookingsWanted(Transaction& txn, JobId id, std::uint32_t count) {
  const Job* job = activeJob(txn.state(), id);
  if (job == nullptr || !isCalls(*job)) {
    return;
  }
  count = std::min(count, podCount(specOf(*job)) - job->placedGangs);
  if (count != countOf(job->waitingTasks)) {
    if (count < job->reservations) {
      dropReservations(txn, id);
    }
    txn.emit(id, BookingsWanted{count});
  }
}

void decideRelease(Transaction& txn, const AttemptKey& booking) {
  if (!goesOn(txn.state(), booking) || !isBooking(*txn.state().livePod(booking)) ||
      isActor(txn.state().job(booking.job))) {
    return;
  }
  if (txn.state().livePod(booking)->booking.resources.gpu > 0) {
    txn.emit(booking.job, GangStopping{booking.task, Reason::scaledDown});
  } else {
    endBooking(txn, booking, PodState::finished, Reason::completed, {.code = 0});
  }
}

void decideStartWorker(Transaction& txn, JobId id, const std::string& node) {
  const State& state = txn.state();
  const Job* pool = activeJob(state, id);
  if (pool != nullptr && isPool(*pool) && pool->placedGangs < kMaxPods &&
      state.cluster.nodes.contains(node) && state.index.capacity.room(node).open &&
      mayUse(askOf(state.cluster, *pool), state.node(node))) {
    startWorker(txn, *pool, node);
  }
}

void decideWorkerReady(Transaction& txn, const AttemptKey& worker) {
  if (workerGoesOn(txn.state(), worker) && !txn.state().livePod(worker)->ready) {
    txn.emit(worker.job, WorkerReady{worker.task});
  }
}

void decideStopWorker(Transaction& txn, const AttemptKey& worker, Reason reason) {
  if (workerGoesOn(txn.state(), worker)) {
    txn.emit(worker.job, GangStopping{worker.task, reason});
  }
}

std::optional<Refusal> decidePrestart(Transaction& txn, const Caller& caller, const Job& calls,
                                      const std::optional<std::vector<std::string>>& nodes) {
  if (auto refusal = refuseStranger(caller, calls, "prestart its workers")) {
    return refusal;
  }
  const State& state = txn.state();
  const Job* pool = isCalls(calls) ? activeJob(state, calls.submission->calls->pool) : nullptr;
  if (pool == nullptr) {
    return wrongState(calls, "it has no pool of workers");
  }
  const Ask ask = askOf(state.cluster, *pool);
  std::set<std::string> chosen;
  for (const std::string& name : nodes.value_or(std::vector<std::string>())) {
    if (!state.cluster.nodes.contains(name)) {
      return noSuchNode(name);
    }
    if (!mayUse(ask, state.node(name))) {
      return Refusal{RefusalKind::wrongState,
                     concat("node ", name, " cannot run the workers of ", pool->submission->owner)};
    }
    chosen.insert(name);
  }
  for (const auto& [name, node] : state.cluster.nodes) {
    if (!nodes && mayUse(ask, node)) {
      chosen.insert(name);
    }
  }
  PoolPrestarted prestarted{{chosen.begin(), chosen.end()}, caller.user};
  if (prestarted.nodes != pool->submission->pool->prestarted) {
    const JobId id = pool->id;
    txn.emit(id, std::move(prestarted));
    // `calls` may have ended, and have been its last caller.
    endPoolIfUnused(txn, id);
  }
  return std::nullopt;
}

void decideClose(Transaction& txn, JobId job) {
  if (activeJob(txn.state(), job) != nullptr) {
    killJob(txn, job, Reason::completed, "");
  }
}

void bookWorker(Transaction& txn, JobId id, TaskId task) {
  const State& state = txn.state();
  const Job& job = state.job(id);
  const JobId pool = job.submission->calls->pool;
  const Gang& gang = gangOf(job, task);
  const AttemptKey key = keyOf(id, gang, gang.pods.front());
  const std::string node = gang.pods.front().booking.node;
  const auto idle = idleWorkerFor(state, job, node);
  txn.emit(pool, WorkerBooked{idle ? *idle : startWorker(txn, state.job(pool), node), key});
  txn.emit(id, AttemptStarted{task, key.role, key.index, key.attempt, txn.time()});
}

void endPartnership(Transaction& txn, const Pod& pod) {
  const State& state = txn.state();
  if (!pod.partner || state.livePod(*pod.partner) == nullptr) {
    return;
  }
  if (isBooking(pod)) {
    txn.emit(pod.partner->job, WorkerReleased{pod.partner->task});
  } else {
    // Nobody asked it to exit, so that is no success.
    const bool quit = pod.state == PodState::finished;
    endBooking(txn, *pod.partner, quit ? PodState::failed : pod.state, pod.reason,
               pod.exit.value_or(Exit()));
  }
}

void endPoolIfUnused(Transaction& txn, JobId id) {
  const Job* pool = activeJob(txn.state(), id);
  if (pool != nullptr && pool->submission->pool->prestarted.empty() &&
      callersOf(txn.state(), id).empty()) {
    killJob(txn, id, Reason::completed, "");
  }
}

void settleWorkers(Transaction& txn) {
  const Indexes& index = txn.state().index;
  // By number, since the list grows.
  for (std::size_t next = 0;
       next < txn.events().size() && !(index.pools.empty() && index.callers.empty()); ++next) {
    if (!isA<JobKilling, GangStopping>(txn.events()[next])) {
      continue;
    }
    const Event event = txn.events()[next];
    if (const auto* killing = std::get_if<JobKilling>(&event.body)) {
      for (const JobId caller : callersOf(txn.state(), event.job.value_or(0))) {
        killJob(txn, caller, killing->reason, killing->by);
      }
    } else {
      stopPartner(txn, event.job.value_or(0), std::get<GangStopping>(event.body));
    }
  }
}

}  // namespace rota
