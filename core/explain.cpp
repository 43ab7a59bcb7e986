#include "core/explain.h"

#include <algorithm>

#include "core/endpoints.h"
#include "core/explain_kubernetes.h"
#include "core/explain_wait.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/pod_status.h"
#include "core/retry_policy.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

constexpr std::size_t kMostAwaitedListed = 10;

Explanation verdict(Reason reason, std::string message, std::string hint = "") {
  return {.reason = reasonName(reason), .message = std::move(message), .hint = std::move(hint)};
}

std::string describe(const Job& job, const Failure& failure) {
  const JobSpec& spec = specOf(job);
  std::string text = concat("pod ", podName(failure.key.role, failure.key.index),
                            spec.array ? concat(" of task ", failure.key.task) : "", " ",
                            whatHappened(failure.reason, failure.exit));
  if (failure.reason == Reason::timeLimit && spec.timeLimit) {
    text += " of " + formatDuration(*spec.timeLimit);
    text += failure.exit.message.empty() ? "" : ": " + failure.exit.message;
  } else if (failure.reason == Reason::stalled && spec.stallLimit) {
    text += " of " + formatDuration(*spec.stallLimit);
  }
  return text;
}

std::optional<Failure> firstFailure(const Job& job, const Gang& gang) {
  const auto rank = culpritOf(specOf(job), gang);
  return rank ? std::optional(failureOf(job.id, gang, *rank)) : std::nullopt;
}

std::string hintAfter(const Job& job, Reason reason) {
  if (isCalls(job)) {
    return concat("`rota logs ", job.submission->calls->pool, "` has its workers' output.");
  }
  switch (reason) {
    case Reason::outOfMemory:
      return "Ask for more with --memory.";
    case Reason::timeLimit:
      return "Ask for more with --time-limit.";
    case Reason::tasksFailed:
      return concat("`rota retry ", job.id, "` runs the failed tasks again.");
    case Reason::nodeLost:
    case Reason::nodeRebooted:
    case Reason::supervisorLost:
    case Reason::nodeUnhealthy:
      return concat("It has retryLost: false. `rota retry ", job.id, "` runs it again.");
    default:
      return concat("`rota logs ", job.id, "` has all output, and `rota retry ", job.id,
                    "` runs it again.");
  }
}

std::string hintAfterTask(const Job& job, TaskId task) {
  return concat("`rota logs ", job.id, " --task ", task, "` has its output. ",
                hasEnded(job.state) ? "" : "Once the job has ended, ",
                hintAfter(job, Reason::tasksFailed));
}

Explanation explainFailed(const Job& job) {
  if (job.failedDependency) {
    return verdict(job.reason,
                   concat("it waited for job ", *job.failedDependency, ", which did not finish"),
                   concat("See `rota why ", *job.failedDependency, "`."));
  }
  if (job.reason == Reason::deadlineExceeded) {
    return verdict(job.reason,
                   "it reached its deadline of " + formatDuration(specOf(job).deadline.value_or(0)),
                   hintAfter(job, job.reason));
  }
  std::string message = job.failure ? describe(job, *job.failure) : "";
  if (specOf(job).array) {
    message =
        concat(countOf(job.failedTasks), " of ", counted(countOf(tasksOf(specOf(job))), "task"),
               " failed (", formatTasks(job.failedTasks), "); first, ", message);
  }
  return verdict(job.reason, message, hintAfter(job, job.reason));
}

Explanation explainRestored(const Job& job) {
  return verdict(Reason::restored,
                 concat("the controller was restored from a backup, and the job may have run since",
                        job.placedGangs > 0 ? "; the pods that it still has go on" : ""),
                 concat("`rota resume ", job.id, "` runs what is left of it, and `rota kill ",
                        job.id, "` ends it."));
}

Explanation explainHeld(const Job& job) {
  if (isPausedByRestore(job)) {
    return explainRestored(job);
  }
  std::string message =
      concat(job.reason == Reason::paused ? "paused" : "killed", " by ", job.actor);
  if (job.reason == Reason::submitted) {
    message = "it was submitted suspended";
  } else if (job.reason == Reason::clientGone) {
    message = "killed because the client that ran it ended";
  }
  if (job.placedGangs > 0) {
    const StopPolicy& stop = specOf(job).stop;
    message += concat("; its pods have ", formatDuration(stop.grace), " from SIG", stop.signal,
                      " to exit");
  }
  const bool paused = job.state == JobState::pausing || job.state == JobState::paused;
  return verdict(paused ? Reason::paused : job.reason, message,
                 paused ? concat("`rota resume ", job.id, "` queues it.") : "");
}

Explanation explainDependencies(const Job& job) {
  std::string ids;
  for (std::size_t i = 0; i < job.waitingFor.size() && i <= kMostAwaitedListed; ++i) {
    ids += concat(i == 0 ? "" : ", ", i == kMostAwaitedListed ? "..." : concat(job.waitingFor[i]));
  }
  return {.reason = "Dependency",
          .message = concat("it waits for job", job.waitingFor.size() > 1 ? "s " : " ", ids,
                            " to finish")};
}

class Explainer {
 public:
  Explainer(const State& state, const Job& job, std::optional<Micros> now)
      : state_(state), job_(job), now_(now) {}

  Explanation ofJob() const {
    if (isOnDemand(job_) && job_.reason == Reason::completed && job_.state != JobState::failed) {
      return verdict(Reason::completed,
                     isPool(job_) ? "nobody uses its workers any more" : "its client closed it");
    }
    if (job_.state == JobState::finished) {
      return verdict(Reason::completed,
                     specOf(job_).array ? "every task finished" : "it exited with code 0");
    }
    if (job_.state == JobState::failed || isFailure(job_.reason)) {
      return explainFailed(job_);
    }
    if (isHeld(job_.state) || job_.state == JobState::killed) {
      return explainHeld(job_);
    }
    if (isManagedElsewhere(job_)) {
      return verdict(
          Reason::managedElsewhere,
          concat("it is managed by ", specOf(job_).managedBy, ", so Rota does not run it"),
          "Submit it without `managedBy` to run it here.");
    }
    if (!job_.waitingFor.empty()) {
      return explainDependencies(job_);
    }
    if (job_.state == JobState::unapproved) {
      return explainUnapproved(state_, job_);
    }
    if (isOnDemand(job_)) {
      return isPool(job_) ? ofPool() : ofCalls();
    }
    if (isService(specOf(job_))) {
      return ofService();
    }
    if (specOf(job_).array && job_.placedGangs > 0) {
      return ofRunningArray();
    }
    return job_.placedGangs == 0 && !job_.waitingTasks.empty() ? ofWaiting()
                                                               : ofGang(job_.gangs.begin()->second);
  }

  Explanation ofGang(const Gang& gang) const {
    const auto failure = firstFailure(job_, gang);
    const std::string cause = failure ? describe(job_, *failure) : causeOfStop(gang);
    if (gang.phase == GangPhase::ended && gang.outcome == JobState::finished) {
      return verdict(Reason::completed, "it exited with code 0");
    }
    if (gang.phase == GangPhase::ended && gang.outcome == JobState::failed && failure) {
      return verdict(
          failure->reason, cause,
          specOf(job_).array ? hintAfterTask(job_, gang.task) : hintAfter(job_, failure->reason));
    }
    if (isHeld(job_.state) || hasEnded(job_.state) || job_.state == JobState::unapproved ||
        !job_.waitingFor.empty()) {
      return ofJob();
    }
    switch (gang.phase) {
      case GangPhase::backoff:
        return {.reason = "Backoff", .message = concat(cause, "; it runs again ", delayOf(gang))};
      case GangPhase::stopping:
        return verdict(gang.stopReason,
                       concat(cause, "; it waits for ", counted(gang.livePods, "pod"), " to stop"));
      case GangPhase::placed:
        return ofPlaced(gang);
      default:
        return ofWaiting();
    }
  }

 private:
  static std::string causeOfStop(const Gang& gang) {
    if (gang.stopReason == Reason::paused || gang.stopReason == Reason::restored) {
      return "it was resumed before its pause was complete";
    }
    if (gang.stopReason == Reason::none && gang.unfinishedPods == 0) {
      return "it exited with code 0";
    }
    return gang.stopReason == Reason::peersFinished ? "the pods that decide it have finished"
                                                    : "it " + whatHappened(gang.stopReason, {});
  }

  std::string delayOf(const Gang& gang) const {
    if (!now_) {
      return "after a backoff";
    }
    const Micros left = std::max<Micros>(gang.readyClock - *now_, 0);
    return "in " + formatDuration((left + kSecond - 1) / kSecond * kSecond);
  }

  Explanation ofWaiting() const {
    if (isAtParallelLimit(job_)) {
      return {
          .reason = "ParallelLimit",
          .message = concat("the array runs ", counted(job_.placedGangs, "task"), " at a time")};
    }
    return explainNoRoom(state_, job_, now_);
  }

  Explanation ofPlaced(const Gang& gang) const {
    if (auto why = explainKubernetesAway(state_.cluster, specOf(job_))) {
      return *why;
    }
    for (const Pod& pod : gang.pods) {
      if (!state_.index.unreachable.empty() && isLive(pod) &&
          state_.node(pod.booking.node).state == NodeState::unreachable) {
        return {.reason = "NodeUnreachable",
                .message = concat("node ", pod.booking.node, " of pod ",
                                  podName(pod.role, pod.index), " does not answer")};
      }
    }
    if (gang.stalled) {
      return verdict(Reason::stalled, concat("it runs, but no pod has written anything for over ",
                                             formatDuration(specOf(job_).stallLimit.value_or(0))));
    }
    if (gang.unfinishedPods == 0) {
      return verdict(Reason::peersFinished,
                     concat("the pods that decide it have finished; the others have ",
                            formatDuration(kPeersWait), " to end"));
    }
    if (auto why = gang.unstartedPods > 0 ? explainPendingPods(state_, job_, gang) : std::nullopt) {
      return *why;
    }
    const Pod* awaited =
        gang.unstartedPods > 0 && std::ranges::any_of(specOf(job_).roles, &Role::waitForSsh)
            ? firstWithoutSsh(job_, gang)
            : nullptr;
    if (awaited != nullptr) {
      const Endpoint* ssh = sshEndpointOf(job_, gang, *awaited);
      const std::string problem = ssh == nullptr ? "" : ssh->message;
      return {.reason = "Starting",
              .message = concat("it waits for ssh on pod ", podName(awaited->role, awaited->index),
                                problem.empty() ? "" : ": ", problem)};
    }
    if (gang.unstartedPods > 0) {
      return {.reason = "Starting",
              .message = counted(gang.unstartedPods, "pod is", "pods are") + " being started"};
    }
    return verdict(Reason::started, concat(counted(gang.livePods, "pod is", "pods are"),
                                           " running, in attempt ", gang.attempt));
  }

  Explanation ofPool() const {
    const auto booked = std::ranges::count_if(job_.gangs, [](const auto& entry) {
      return holdsBookings(entry.second) && entry.second.pods.front().partner;
    });
    Explanation why{.reason = booked > 0 ? "Booked" : "Idle",
                    .message = concat("it has ", counted(job_.placedGangs, "worker"), ", with ",
                                      counted(booked, "booking"))};
    if (const auto& nodes = job_.submission->pool->prestarted; !nodes.empty()) {
      why.details.push_back(concat("it is prestarted on ", counted(nodes.size(), "node")));
      why.hint = concat("`rota kill ", job_.id, "` ends it.");
    }
    return why;
  }

  Explanation ofCalls() const {
    const std::uint64_t wanted = countOf(job_.waitingTasks);
    if (job_.placedGangs == 0) {
      return wanted > 0 ? ofWaiting()
                        : Explanation{.reason = "Idle", .message = "no call of it waits or runs"};
    }
    Explanation why =
        verdict(Reason::started, concat("it has booked ", counted(job_.placedGangs, "worker"),
                                        " of job ", job_.submission->calls->pool));
    if (now_ && wanted > 0) {
      why.details.push_back(concat("it waits for ", wanted, " more: ", ofWaiting().message));
    }
    return why;
  }

  Explanation ofService() const {
    const std::uint32_t wanted = podCount(specOf(job_));
    if (wanted == 0) {
      return verdict(Reason::scaledDown, "it is scaled to no pods",
                     concat("`rota scale ", job_.id, " ROLE=N` starts some."));
    }
    const bool waits = !job_.waitingTasks.empty();
    if (job_.placedGangs == 0 && waits) {
      return ofWaiting();
    }
    std::uint32_t running = 0;
    std::vector<Explanation> others;
    for (const auto& [task, gang] : job_.gangs) {
      if (gang.phase == GangPhase::placed && isRunning(gang)) {
        ++running;
      } else if ((holdsBookings(gang) || gang.phase == GangPhase::backoff) &&
                 others.size() < kMostAwaitedListed) {
        Explanation& other = others.emplace_back(ofGang(gang));
        if (!other.message.starts_with("pod ")) {
          other.message = concat("pod ", podName(gang.pods.at(0).role, gang.pods.at(0).index), ": ",
                                 other.message);
        }
      }
    }
    Explanation why = verdict(Reason::started, concat(running, " of ", counted(wanted, "pod"),
                                                      running == 1 ? " is" : " are", " running"));
    if (running == 0 && !others.empty()) {
      why = others.front();
      others.erase(others.begin());
    }
    std::ranges::transform(others, std::back_inserter(why.details), &Explanation::message);
    if (now_ && waits) {
      why.details.push_back(concat(counted(countOf(job_.waitingTasks), "pod waits", "pods wait"),
                                   ": ", ofWaiting().message));
    }
    return why;
  }

  Explanation ofRunningArray() const {
    const auto isPending = [this](const auto& entry) {
      const Gang& gang = entry.second;
      return hasImage(specOf(job_)) && gang.phase == GangPhase::placed && gang.unstartedPods > 0;
    };
    const auto running =
        job_.placedGangs - static_cast<std::uint32_t>(std::ranges::count_if(job_.gangs, isPending));
    Explanation why =
        verdict(Reason::started, concat(counted(running, "task is", "tasks are"), " running"));
    if (const auto first = std::ranges::find_if(job_.gangs, isPending); first != job_.gangs.end()) {
      Explanation pending = ofPlaced(first->second);
      pending.message = concat(counted(job_.placedGangs - running, "task has", "tasks have"),
                               " not started; task ", first->first, ": ", pending.message);
      if (running == 0) {
        why = std::move(pending);
      } else {
        why.details.push_back(pending.message);
      }
    }
    if (now_ && !job_.waitingTasks.empty()) {
      const Explanation rest = ofWaiting();
      why.details.push_back(concat(counted(countOf(job_.waitingTasks), "task waits", "tasks wait"),
                                   ": ", rest.message));
    }
    return why;
  }

  const State& state_;
  const Job& job_;
  std::optional<Micros> now_;  // Absent when only a sentence is wanted.
};

std::string stateOf(const Job& job, const Gang* task) {
  if (task != nullptr && task->phase == GangPhase::ended) {
    return std::string(nameOf(task->outcome));
  }
  if (task == nullptr || isHeld(job.state) || job.state == JobState::unapproved ||
      hasEnded(job.state)) {
    return std::string(nameOf(job.state));
  }
  const JobState placed = isRunning(*task) ? JobState::running : JobState::scheduling;
  return std::string(nameOf(holdsBookings(*task) ? placed : JobState::queued));
}

}  // namespace

Explanation explainBriefly(const State& state, const Job& job) {
  return Explainer(state, job, std::nullopt).ofJob();
}

Explanation explain(const State& state, const Job& job, const Gang* gang, Micros now) {
  // How a task failed or was killed before the job was retried says nothing of it now.
  if (gang != nullptr && gang->attempt <= job.attemptBase && gang->outcome != JobState::finished) {
    gang = nullptr;
  }
  const Explainer explainer(state, job, now);
  Explanation why = gang == nullptr ? explainer.ofJob() : explainer.ofGang(*gang);
  why.id = job.id;
  why.state = stateOf(job, gang);

  const Gang* shown = specOf(job).array ? gang : onlyGangOf(job);
  auto failure = shown == nullptr ? std::nullopt : firstFailure(job, *shown);
  if (!failure && job.failure && (gang == nullptr || gang->task == job.failure->key.task)) {
    failure = *job.failure;
  }
  if (failure) {
    why.failure = statusOf(*failure);
  }
  if (shown != nullptr && shown->phase == GangPhase::waiting &&
      (shown->stopReason == Reason::preempted || shown->stopReason == Reason::evicted)) {
    why.details.push_back(concat("attempt ", shown->attempt, " ",
                                 whatHappened(shown->stopReason, {}), ", which spent no retry"));
  }
  if (job.state == JobState::paused && !isPausedByRestore(job) &&
      conditionOf(job, ConditionType::suspended).time < state.cluster.restoredAt) {
    why.details.emplace_back(
        "the controller was restored from a backup; it may have run since that");
  }
  const std::uint32_t spent = shown == nullptr ? job.retriesSpent : shown->retriesSpent;
  if (spent > 0) {
    why.details.push_back(concat("retries spent: ", spent,
                                 shown == nullptr ? "" : concat(" of ", specOf(job).retries)));
  }
  return why;
}

}  // namespace rota
