#include <algorithm>

#include "core/invariant.h"
#include "core/job.h"
#include "core/projection.h"
#include "core/spec.h"
#include "core/task_ranges.h"

namespace rota {
namespace {

void count(Job& job, const Gang& gang, int sign) {
  job.placedGangs += holdsBookings(gang) ? sign : 0;
  job.runningGangs += isRunning(gang) ? sign : 0;
  job.restartingGangs += gang.restarting ? sign : 0;
}

/// `report` is an AttemptStarted or an AttemptEnded.
template <typename Report>
Pod& livePodOf(const Job& job, Gang& gang, const Report& report) {
  const auto rank = rankOf(specOf(job), report.role, report.index);
  if (!rank || !holdsBookings(gang) || gang.attempt != report.attempt ||
      !isLive(gang.pods.at(*rank))) {
    throw Corruption("the attempt is not live");
  }
  return gang.pods.at(*rank);
}

void expectEmpty(const Gang& gang) {
  invariant(holdsBookings(gang) && gang.livePods == 0, "the gang is not placed, or has live pods");
}

void blame(Job& job, const Gang& gang, std::optional<std::uint32_t> rank) {
  if (rank && job.failedTasks.empty()) {
    job.failure = Shared(failureOf(job.id, gang, *rank));
  }
}

}  // namespace

void Projection::editGang(TaskId task, Reason cause,
                          const std::function<void(Job&, Gang&)>& change) {
  editJob(cause, [&](Job& job) {
    Gang& gang = job.gangs[task];
    count(job, gang, -1);
    change(job, gang);
    count(job, gang, 1);
    if (gang.phase == GangPhase::ended && specOf(job).array) {
      departures_.tasks.push_back({job.id, std::move(gang)});
      job.gangs.erase(task);
    }
  });
}

void Projection::operator()(const GangPlaced& placed) {
  const Job& before = state_.job(jobId());
  invariant(turnOf(before) && before.waitingTasks.front().first == placed.task,
            "the task was not the next to be placed");
  invariant(placed.attempt == nextAttempt(before, placed.task), "the attempt's number is wrong");
  invariant(placed.pods.size() == podCount(specOf(before)), "only part of the gang is placed");
  editGang(placed.task, Reason::none, [&](Job& job, Gang& gang) {
    eraseFirst(job.waitingTasks);
    job.highestAttempt = std::max(job.highestAttempt, placed.attempt);
    gang.task = placed.task;
    gang.epoch = placed.epoch;
    gang.attempt = placed.attempt;
    gang.phase = GangPhase::placed;
    gang.placedClock = event_.clock;
    gang.stopReason = Reason::none;
    gang.livePods = gang.unstartedPods = podCount(specOf(job));
    gang.unfinishedPods = 0;
    gang.pods.clear();
    gang.pods.reserve(placed.pods.size());
    for (const auto& [role, index, booking] : placed.pods) {
      invariant(state_.node(booking.node).state == NodeState::ready, "the node is not ready");
      invariant(holds(state_.index.capacity.room(booking.node).free, booking.resources),
                "the node is booked beyond its size");
      const Pod& pod = gang.pods.emplace_back(Pod{role, index, booking});
      state_.index.capacity.book(keyOf(job.id, gang, pod), booking);
      gang.unfinishedPods += roleNamed(specOf(job), role).daemon ? 0 : 1;
    }
  });
}

void Projection::operator()(const AttemptStarted& started) {
  editGang(started.task, Reason::started, [&](Job& job, Gang& gang) {
    Pod& pod = livePodOf(job, gang, started);
    invariant(pod.state == PodState::starting, "the attempt started twice");
    pod.state = PodState::running;
    pod.startedAt = started.startedAt;
    job.startedAt = job.startedAt.value_or(started.startedAt);
    if (--gang.unstartedPods == 0) {
      gang.restarting = false;
    }
  });
}

void Projection::operator()(const AttemptEnded& ended) {
  editGang(ended.task, ended.reason, [&](Job& job, Gang& gang) {
    Pod& pod = livePodOf(job, gang, ended);
    state_.index.capacity.release(keyOf(job.id, gang, pod), pod.booking);
    pod.state = ended.state;
    pod.reason = ended.reason;
    invariant(ended.exit && !isLive(pod), "it records no end");
    pod.exit = *ended.exit;
    --gang.livePods;
    if (pod.state == PodState::finished && !roleNamed(specOf(job), pod.role).daemon) {
      --gang.unfinishedPods;
    }
  });
}

void Projection::operator()(const GangStopping& stopping) {
  editGang(stopping.task, stopping.reason, [&](Job& /*job*/, Gang& gang) {
    invariant(gang.phase == GangPhase::placed, "the gang is not placed");
    gang.phase = GangPhase::stopping;
    gang.stopReason = stopping.reason;
  });
}

void Projection::operator()(const GangRequeued& requeued) {
  editGang(requeued.task, requeued.reason, [&](Job& job, Gang& gang) {
    expectEmpty(gang);
    blame(job, gang, requeued.failedRank);
    gang.restarting = requeued.failedRank.has_value();
    gang.losses = requeued.losses;
    if (requeued.charged) {
      ++gang.retriesSpent;
      ++job.retriesSpent;
    }
    if (requeued.backoff > 0) {
      gang.phase = GangPhase::backoff;
      gang.readyClock = event_.clock + requeued.backoff;
      state_.index.backoffs.emplace(gang.readyClock, job.id, gang.task);
    } else {
      gang.phase = GangPhase::waiting;
      insert(job.waitingTasks, gang.task);
    }
  });
}

void Projection::operator()(const BackoffEnded& ended) {
  editGang(ended.task, Reason::none, [&](Job& job, Gang& gang) {
    invariant(gang.phase == GangPhase::backoff, "the gang is in no backoff");
    state_.index.backoffs.erase({gang.readyClock, job.id, gang.task});
    gang.phase = GangPhase::waiting;
    insert(job.waitingTasks, gang.task);
  });
}

void Projection::operator()(const GangEnded& ended) {
  const Job& before = state_.job(jobId());
  Reason cause = ended.outcome == JobState::finished ? Reason::completed : before.reason;
  if (ended.failedRank) {
    cause = failureOf(before.id, gangOf(before, ended.task), *ended.failedRank).reason;
  }
  editGang(ended.task, cause, [&](Job& job, Gang& gang) {
    expectEmpty(gang);
    blame(job, gang, ended.failedRank);
    gang.phase = GangPhase::ended;
    gang.outcome = ended.outcome;
    gang.restarting = false;
    if (ended.outcome != JobState::killed) {
      insert(ended.outcome == JobState::finished ? job.finishedTasks : job.failedTasks, gang.task);
    }
  });
}

}  // namespace rota
