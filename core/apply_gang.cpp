#include <algorithm>

#include "core/invariant.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/projection.h"
#include "core/retry_policy.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/usage.h"
#include "core/workers.h"

namespace rota {
namespace {

void count(Job& job, const Gang& gang, int sign) {
  job.placedGangs += holdsBookings(gang) ? sign : 0;
  job.runningGangs += isRunning(gang) ? sign : 0;
  job.restartingGangs += gang.restarting ? sign : 0;
}

/// `report` is an event about one attempt.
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

void remember(std::vector<std::string>& nodes, const std::string& node) {
  constexpr std::size_t kMostRemembered = 8;
  std::erase(nodes, node);
  if (nodes.size() == kMostRemembered) {
    nodes.erase(nodes.begin());
  }
  nodes.push_back(node);
}

}  // namespace

void Projection::editGang(TaskId task, Reason cause,
                          const std::function<void(Job&, Gang&)>& change) {
  editJob(cause, [&](Job& job) {
    Gang& gang = job.gangs[task];
    count(job, gang, -1);
    state_.indexGang(job, gang, -1);
    change(job, gang);
    state_.indexGang(job, gang, 1);
    count(job, gang, 1);
    if (gang.phase == GangPhase::ended && specOf(job).array) {
      departures_.tasks.push_back({job.id, std::move(gang)});
      job.gangs.erase(task);
    }
  });
}

void Projection::setWanted(Job& job, TaskId task, bool wanted) {
  const auto found = job.gangs.find(task);
  const GangPhase before = found == job.gangs.end() ? GangPhase::waiting : found->second.phase;
  if (found != job.gangs.end()) {
    Gang& gang = found->second;
    // Its fate is decided when its pod has ended.
    if (holdsBookings(gang)) {
      return;
    }
    count(job, gang, -1);
    state_.indexGang(job, gang, -1);
    gang.phase = wanted ? GangPhase::waiting : GangPhase::ended;
    gang.outcome = JobState::killed;
    gang.restarting = false;
    gang.losses = 0;
  }
  if (wanted) {
    insert(job.waitingTasks, task);
  } else if (before == GangPhase::waiting) {
    erase(job.waitingTasks, task);
  }
}

void Projection::operator()(const GangPlaced& placed) {
  const Job& before = state_.job(jobId());
  const Gang* earlier = findGang(before, placed.task);
  invariant(isPool(before)
                ? earlier == nullptr || !holdsBookings(*earlier)
                : (placed.reservation ? wantsRoom(before) : turnOf(before).has_value()) &&
                      nextTaskOf(before) == placed.task,
            "the task was not the next to be placed");
  invariant(placed.attempt == nextAttempt(before, placed.task), "the attempt's number is wrong");
  invariant(placed.pods.size() == gangSize(specOf(before)), "only part of the gang is placed");
  editGang(placed.task, Reason::none, [&](Job& job, Gang& gang) {
    if (placed.reservation) {
      endReservation(job, *placed.reservation);
    }
    if (!isPool(job)) {
      job.waitsSince = ++state_.cluster.placements;
      erase(job.waitingTasks, placed.task);
    }
    if (specOf(job).deadline && !job.activeClock) {
      job.activeClock = event_.clock;
    }
    job.highestAttempt = std::max(job.highestAttempt, placed.attempt);
    gang.task = placed.task;
    gang.epoch = placed.epoch;
    gang.attempt = placed.attempt;
    gang.phase = GangPhase::placed;
    gang.placedClock = event_.clock;
    gang.stopReason = Reason::none;
    gang.stalled = false;
    gang.delegated = !placed.pods.empty() && placed.pods.front().booking.node == kUnbound;
    gang.startClock.reset();
    gang.livePods = gang.unstartedPods = gangSize(specOf(job));
    gang.unfinishedPods = podsToFinish(specOf(job));
    gang.pods.clear();
    gang.pods.reserve(placed.pods.size());
    for (const auto& [role, index, booking] : placed.pods) {
      const Room& room = state_.index.capacity.room(booking.node);
      invariant(gang.delegated ? booking.node == kUnbound : room.open, "the node takes no work");
      invariant(gang.delegated || holds(room.free, booking.resources),
                "the node is booked beyond its size");
      const Pod& pod = gang.pods.emplace_back(Pod{role, index, booking});
      state_.indexBooking(job, gang, pod, 1);
      for (const BookedPort& port : booking.ports) {
        invariant(port.number > 0 && (port.own || room.ports.at(port.number) == 1),
                  "a port is booked twice");
        if (!port.fixed && !port.own) {
          state_.cluster.nodes.at(booking.node).nextPort = port.number + 1;
        }
      }
    }
  });
}

void Projection::operator()(const AttemptBound& bound) {
  editGang(bound.task, Reason::none, [&](Job& job, Gang& gang) {
    Pod& pod = livePodOf(job, gang, bound);
    invariant(pod.booking.node == kUnbound, "the attempt has a node already");
    state_.indexBooking(job, gang, pod, -1);
    pod.booking.node = state_.node(bound.node).name;
    pod.wait = {};
    state_.indexBooking(job, gang, pod, 1);
    // From here it holds room, which it must not do for ever without running.
    gang.startClock = gang.startClock.value_or(event_.clock);
  });
}

void Projection::operator()(const AttemptWaiting& waiting) {
  editGang(waiting.task, Reason::none, [&](Job& job, Gang& gang) {
    livePodOf(job, gang, waiting).wait =
        waiting.wait.reason.empty() ? Shared<PodWait>() : Shared(waiting.wait);
  });
}

void Projection::operator()(const StartDeferred& deferred) {
  editGang(deferred.task, Reason::none, [&](Job& /*job*/, Gang& gang) {
    invariant(gang.phase == GangPhase::placed, "the gang is not placed");
    gang.startClock = event_.clock;
  });
}

void Projection::operator()(const AttemptStarted& started) {
  editGang(started.task, Reason::started, [&](Job& job, Gang& gang) {
    Pod& pod = livePodOf(job, gang, started);
    invariant(pod.state == PodState::starting, "the attempt started twice");
    pod.state = PodState::running;
    pod.wait = {};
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
    state_.indexBooking(job, gang, pod, -1);
    pod.state = ended.state;
    pod.reason = ended.reason;
    pod.wait = {};
    invariant(ended.exit && !isLive(pod), "it records no end");
    pod.exit = *ended.exit;
    recordUsage(state_.cluster, *job.submission, pod);
    --gang.livePods;
    if (pod.state == PodState::finished && gang.unfinishedPods > 0 && decides(specOf(job), pod)) {
      --gang.unfinishedPods;
      if (specOf(job).success != SuccessRule::all) {
        gang.readyClock = event_.clock;
      }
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
    if (const auto node = suspectOf(gang, requeued)) {
      remember(gang.failedOn, *node);
    }
    for (const Pod& pod : gang.pods) {
      if (pod.reason == Reason::outraced) {
        remember(gang.outracedOn, pod.booking.node);
      }
    }
    gang.losses = requeued.losses;
    if (requeued.charged) {
      ++gang.retriesSpent;
      ++job.retriesSpent;
    }
    if (requeued.backoff > 0) {
      gang.phase = GangPhase::backoff;
      gang.readyClock = event_.clock + requeued.backoff;
    } else {
      gang.phase = GangPhase::waiting;
      insert(job.waitingTasks, gang.task);
    }
  });
}

void Projection::operator()(const BackoffEnded& ended) {
  editGang(ended.task, Reason::none, [&](Job& job, Gang& gang) {
    invariant(gang.phase == GangPhase::backoff, "the gang is in no backoff");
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
    if (isOnDemand(job)) {
      return;
    }
    if (ended.outcome != JobState::killed) {
      insert(ended.outcome == JobState::finished ? job.finishedTasks : job.failedTasks, gang.task);
    }
    // An onEnd command asks too little of a node to clear it.
    if (ended.outcome == JobState::finished && !job.submission->onEndOf) {
      for (const Pod& pod : gang.pods) {
        state_.cluster.nodes.at(pod.booking.node).suspicions.clear();
      }
    }
  });
}

void Projection::operator()(const GangStalled& stalled) {
  editGang(stalled.task, Reason::none, [&](Job& /*job*/, Gang& gang) {
    invariant(gang.phase == GangPhase::placed, "the gang is not placed");
    gang.stalled = stalled.stalled;
  });
}

void Projection::operator()(const RoomReserved& reserved) {
  editJob(Reason::none, [&](Job& job) {
    const bool ofQuota = reserved.kind == ReservationKind::quota;
    invariant(reserved.pods.size() == (ofQuota ? 0 : gangSize(specOf(job))),
              "only part of the gang has room reserved");
    Cluster& cluster = state_.cluster;
    const Reservation& reservation = cluster.reservations[event_.position] = {
        event_.position,     job.id,          reserved.kind, reserved.pods,
        reserved.readyClock, reserved.overdue};
    state_.indexReservation(reservation, 1);
    ++job.reservations;
    if (reserved.overdue) {
      cluster.lastOverdue = cluster.placements;
    }
  });
}

void Projection::operator()(const ReservationDropped& dropped) {
  editJob(Reason::none, [&](Job& job) { endReservation(job, dropped.reservation); });
}

void Projection::endReservation(Job& job, ReservationId id) {
  invariant(state_.reservation(id).job == job.id, "the reservation is another job's");
  state_.indexReservation(state_.reservation(id), -1);
  state_.cluster.reservations.erase(id);
  --job.reservations;
}

}  // namespace rota
