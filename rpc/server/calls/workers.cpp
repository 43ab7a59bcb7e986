// The broker's side of a worker, and what it learns of workers from the log.

#include "core/workers.h"

#include <algorithm>

#include "core/events.h"
#include "core/pod_status.h"
#include "core/wording.h"
#include "rpc/server/calls/broker.h"
#include "rpc/server/calls/last_words.h"

namespace rota::calls {
namespace {

/// For a worker that nobody has booked since this controller started.
constexpr Micros kUsualKeepIdle = 60 * kSecond;
constexpr std::uint32_t kMostDoublings = 8;

std::string textOfEnd(const PodStatus& pod) {
  return concat(pod.name, " of job ", pod.key.job, " on ", pod.node, " ", pod.message);
}

}  // namespace

void Broker::adoptWorkers() {
  for (const auto& [poolKey, id] : state_.index.pools) {
    for (const auto& [task, gang] : state_.job(id).gangs) {
      if (!holdsBookings(gang)) {
        continue;
      }
      const Pod& pod = gang.pods.front();
      const AttemptKey key = keyOf(id, gang, pod);
      workers_[{id, task}] = {.key = key,
                              .ready = pod.ready,
                              .unheard = pod.ready,
                              .since = engine_.logClock(),
                              .keepIdle = kUsualKeepIdle};
      if (pod.partner) {
        book(key, *pod.partner);
      }
    }
  }
}

void Broker::observe(const Event& event, const Job* job) {
  if (job == nullptr || !isOnDemand(*job)) {
    if (isA<NodeJoined, NodeModeSet>(event) && !state_.index.pools.empty()) {
      staffSoon();
    }
    return;
  }
  const JobId id = job->id;
  if (isA<JobEnded>(event)) {
    engine_.afterSync([this, id] {
      endLane(id);
      std::erase_if(failures_, [id](const auto& entry) { return entry.first.first == id; });
    });
  } else if (isCalls(*job)) {
    return;
  }
  const auto podOf = [job](TaskId task) {
    const Gang& gang = gangOf(*job, task);
    return statusOf(job->id, gang, gang.pods.front());
  };
  if (const auto* placed = std::get_if<GangPlaced>(&event.body)) {
    engine_.afterSync([this, key = podOf(placed->task).key] {
      workers_[{key.job, key.task}] = {
          .key = key, .since = engine_.logClock(), .keepIdle = kUsualKeepIdle};
    });
  } else if (const auto* booked = std::get_if<WorkerBooked>(&event.body)) {
    engine_.afterSync(
        [this, key = podOf(booked->task).key, booking = booked->booking] { book(key, booking); });
  } else if (const auto* released = std::get_if<WorkerReleased>(&event.body)) {
    engine_.afterSync([this, gang = GangId{id, released->task}] { unbook(workers_.at(gang)); });
  } else if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    engine_.afterSync(
        [this, pod = podOf(ended->task), timeout = job->submission->pool->setupTimeout] {
          workerEnded(pod, timeout);
        });
  }
  engine_.afterSync([this] { staffSoon(); });
}

void Broker::book(const AttemptKey& key, const AttemptKey& booking) {
  Worker& worker = workers_.at({key.job, key.task});
  worker.booking = booking;
  worker.knowsBooking = false;
  worker.yields = false;
  worker.since = engine_.logClock();
  if (const Job* job = state_.jobs.find(booking.job)) {
    worker.keepIdle = job->submission->calls->keepIdle;
  }
  Lane& lane = lanes_[booking.job];
  lane.workers.insert(&worker);
  lane.unheard += worker.unheard ? 1 : 0;
  offer(worker);
}

void Broker::unbook(Worker& worker) {
  if (!worker.booking) {
    return;
  }
  Lane& lane = lanes_.at(worker.booking->job);
  finish(worker);
  worker.booking.reset();
  lane.workers.erase(&worker);
  std::erase(lane.free, &worker);
  worker.isListed = false;
  lane.unheard -= worker.unheard ? 1 : 0;
  if (worker.peer != nullptr) {
    worker.peer->link.send({WorkerBooking()});
  }
  dispatch(lane);
}

void Broker::offer(Worker& worker) {
  if (!worker.booking) {
    return;
  }
  const AttemptKey& booking = *worker.booking;
  Lane& lane = lanes_.at(booking.job);
  if (isFree(worker)) {
    if (!std::exchange(worker.knowsBooking, true)) {
      worker.peer->link.send(
          {WorkerBooking{booking.job, state_.livePod(booking)->booking.gpus,
                         isActor(state_.job(booking.job)) ? engine_.payloadOf(booking.job) : ""}});
    }
    if (!std::exchange(worker.isListed, true)) {
      lane.free.push_back(&worker);
    }
  }
  dispatch(lane);
}

void Broker::handle(Peer& peer, const WorkerHello& hello) {
  const auto found = workers_.find({hello.job, hello.task});
  const Job* pool = state_.jobs.find(hello.job);
  const Identity& who = peer.identity;
  if (found == workers_.end() || found->second.key.attempt != hello.attempt || pool == nullptr ||
      (who.pool ? who.pool != hello.job : who.caller.user != pool->submission->owner)) {
    peer.isDone = true;
    peer.link.send({Dismissal{"the controller knows no such worker"}});
    return;
  }
  Worker& worker = found->second;
  if (Peer* earlier = std::exchange(worker.peer, &peer)) {
    earlier->worker = nullptr;
    earlier->isDone = true;
    earlier->link.abort();
  }
  peer.worker = &worker;
  worker.knowsBooking = false;
  if (worker.booking) {
    resume(worker, hello);
  } else {
    peer.link.send({WorkerBooking()});
  }
  worker.unheard = false;
  if (hello.ready) {
    handle(peer, SetupDone());
  } else {
    peer.link.send({WorkerSetup{engine_.payloadOf(hello.job)}});
  }
}

void Broker::resume(Worker& worker, const WorkerHello& hello) {
  const JobId job = worker.booking.value().job;
  Lane& lane = lanes_.at(job);
  if (worker.call && worker.call != hello.call) {
    lose(worker, false, "it never reached its worker");
  }
  if (!worker.unheard) {
    return;
  }
  --lane.unheard;
  if (hello.call && hello.callsJob == job && lane.running.emplace(*hello.call, &worker).second) {
    const CallId& call = *hello.call;
    worker.call = call;
    withdraw(lane, [&](const Waiting& each) {
      const bool isIt = each.call.number == call.number && each.caller->client == call.client;
      worker.caller = isIt ? each.caller : worker.caller;
      return isIt;
    });
  }
}

void Broker::handle(Peer& peer, const SetupDone& /*ready*/) {
  Worker& worker = *peer.worker;
  if (!std::exchange(worker.ready, true)) {
    worker.since = engine_.logClock();
    if (const Pod* pod = state_.livePod(worker.key)) {
      failures_.erase({worker.key.job, pod->booking.node});
    }
    engine_.staff({.ready = {worker.key}});
  }
  offer(worker);
}

void Broker::handle(Peer& peer, CallResult&& result) {
  Worker& worker = *peer.worker;
  if (result.payload.size() > kMaxPayload) {
    refuse(peer, "a result over the limit");
    return;
  }
  // On a new connection it repeats its last result, which may have been passed on.
  if (!worker.call || *worker.call != CallId{std::exchange(result.client, ""), result.number} ||
      !worker.booking) {
    return;
  }
  const Job* job = state_.jobs.find(worker.booking->job);
  if (worker.caller != nullptr) {
    worker.caller->link.send({std::move(result)});
  } else if (job != nullptr && !isActor(*job)) {
    // An actor's client may never return, so its worker keeps the result instead.
    Lane& lane = lanes_.at(job->id);
    if (lane.unclaimed.size() >= 2 * lane.workers.size()) {
      lane.unclaimed.erase(lane.unclaimed.begin());  // Its call runs again, if it is still wanted.
    }
    lane.unclaimed[*worker.call] = std::move(result.payload);
  }
  finish(worker);
  offer(worker);
  if (worker.yields) {
    staffSoon();
  }
}

void Broker::lose(Worker& worker, bool charged, std::string message) {
  if (worker.call && worker.caller != nullptr) {
    worker.caller->link.send({CallLost{worker.call->number, charged, std::move(message)}});
  }
  finish(worker);
}

void Broker::workerEnded(const PodStatus& pod, Micros setupTimeout) {
  const auto found = workers_.find({pod.key.job, pod.key.task});
  Worker& worker = found->second;
  const bool byItself =
      pod.state == nameOf(PodState::failed) || pod.state == nameOf(PodState::finished);
  const bool failedSetup =
      !worker.ready && (byItself || pod.reason == nameOf(Reason::startDeadline));
  if (failedSetup || (byItself && !worker.booking)) {
    Failures& failures = failures_[{pod.key.job, pod.node}];
    failures.retryAt =
        engine_.logClock() + (kSecond << std::min(failures.inARow++, kMostDoublings));
  }
  const Job* job = worker.booking ? state_.jobs.find(worker.booking->job) : nullptr;
  if (job != nullptr) {
    lose(worker, byItself, textOfEnd(pod));
  }
  unbook(worker);
  if (job != nullptr && failedSetup) {
    failSetup(job->id, pod, setupTimeout);
  }
  if (Peer* peer = worker.peer) {
    peer->worker = nullptr;
    peer->isDone = true;
    peer->link.abort();
  }
  workers_.erase(found);
}

void Broker::failSetup(JobId job, const PodStatus& pod, Micros setupTimeout) {
  Lane& lane = lanes_.at(job);
  // The other workers may yet run every call.
  lane.ceiling = lane.workers.size();
  if (!lane.workers.empty()) {
    return;
  }
  std::map<ClientId, std::vector<std::uint64_t>> failed;
  withdraw(lane, [&failed](const Waiting& each) {
    failed[{each.caller->identity.caller.user, each.caller->client}].push_back(each.call.number);
    return true;
  });
  lane.ceiling.reset();
  lane.peakNeed = 0;
  const std::string cause = pod.reason == nameOf(Reason::startDeadline)
                                ? concat("the set-up of a worker on ", pod.node, " took over ",
                                         formatDuration(setupTimeout))
                                : "the set-up of a worker failed: " + textOfEnd(pod);
  tasks_.add(withLastWords(engine_, cause, pod)
                 .then([this, failed = std::move(failed)](const std::string& message) {
                   for (const auto& [client, numbers] : failed) {
                     if (Peer* caller = peerOf(client)) {
                       caller->link.send({CallsFailed{numbers, message}});
                     }
                   }
                 }));
}

}  // namespace rota::calls
