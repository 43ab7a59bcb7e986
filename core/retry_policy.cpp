#include "core/retry_policy.h"

#include <algorithm>
#include <limits>

#include "core/job.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/task_ranges.h"

namespace rota {
namespace {

constexpr Micros kLongestBackoff = 300 * kSecond;

/// An attempt that lasts this long ends a streak of losses.
constexpr Micros kSteadyRun = 600 * kSecond;

Micros doubled(Micros first, std::uint32_t times) {
  Micros backoff = first;
  for (; times > 0 && backoff > 0 && backoff < kLongestBackoff; --times) {
    backoff *= 2;
  }
  return std::min(backoff, std::max(first, kLongestBackoff));
}

/// Losses come first: the other pods may have failed only because their peer was gone.
std::pair<bool, Micros> blameOrder(const Pod& pod) {
  constexpr Micros kUnknown = std::numeric_limits<Micros>::max();
  return {pod.state != PodState::lost, pod.exit ? pod.exit->endedAt.value_or(kUnknown) : kUnknown};
}

template <typename Test>
std::optional<std::uint32_t> firstRank(const Gang& gang, Test test) {
  const auto found = std::ranges::find_if(gang.pods, test);
  return found == gang.pods.end() ? std::nullopt
                                  : std::optional<std::uint32_t>(found - gang.pods.begin());
}

/// Its peers may have given up on the late pod, so their failures say nothing.
std::optional<std::uint32_t> latePodOf(const Gang& gang) {
  for (const PodState state : {PodState::lost, PodState::failed}) {
    if (const auto rank = firstRank(gang, [state](const Pod& pod) {
          return pod.state == state &&
                 (state == PodState::lost || pod.reason == Reason::startDeadline);
        })) {
      return rank;
    }
  }
  return firstRank(gang, [](const Pod& pod) { return !pod.startedAt; });
}

RetryAction actionFor(const JobSpec& spec, const Pod& pod, Reason reason) {
  const auto code = pod.exit ? pod.exit->code : std::nullopt;
  for (const RetryRule& rule : spec.retryRules) {
    if ((code && std::ranges::count(rule.exitCodes, static_cast<std::uint32_t>(*code)) > 0) ||
        std::ranges::count(rule.reasons, nameOf(reason)) > 0) {
      return rule.action;
    }
  }
  return reason == Reason::timeLimit ? RetryAction::fail : RetryAction::retry;
}

/// Free retries have no end, so they back off even if the job says not to. After one loss alone
/// there is no reason to wait.
GangRequeued freeRetry(const JobSpec& spec, const Gang& gang, GangRequeued again, bool lost,
                       Micros now) {
  const std::uint32_t earlier = now - gang.placedClock < kSteadyRun ? gang.losses : 0;
  again.losses = earlier + 1;
  if (!lost) {
    again.backoff = doubled(std::max(spec.backoff, kSecond), earlier);
  } else if (earlier > 0) {
    again.backoff = doubled(kSecond, earlier - 1);
  }
  return again;
}

Event::Body fateInService(const Job& job, const Gang& gang, Micros now) {
  const JobSpec& spec = specOf(job);
  if (job.state == JobState::killing || !isWanted(spec, gang.task)) {
    return GangEnded{gang.task, JobState::killed};
  }
  const Pod& pod = gang.pods.at(0);
  const GangRequeued again{
      .task = gang.task, .reason = pod.reason, .failedRank = culpritOf(spec, gang)};
  const bool stoppedOnPurpose = gang.stopReason != Reason::none && !again.failedRank &&
                                gang.stopReason != Reason::startDeadline;
  return stoppedOnPurpose ? again : freeRetry(spec, gang, again, pod.state == PodState::lost, now);
}

}  // namespace

bool bringsGangDown(const JobSpec& spec, const Pod& pod) {
  const Role& role = roleNamed(spec, pod.role);
  return pod.state == PodState::lost ||
         (pod.state == PodState::failed &&
          (pod.reason == Reason::startFailed || !role.daemon || role.vital));
}

std::optional<std::uint32_t> culpritOf(const JobSpec& spec, const Gang& gang) {
  const Reason stop = gang.stopReason;
  // Results that were not stored undo a success, whichever pod held them.
  if (gang.unfinishedPods == 0) {
    return firstRank(gang, [](const Pod& pod) {
      return pod.state == PodState::failed && pod.exit && pod.exit->dataLost;
    });
  }
  if (stop == Reason::startDeadline) {
    return latePodOf(gang);
  }
  if (stop != Reason::none && stop != Reason::peerFailed && stop != Reason::stalled) {
    return std::nullopt;
  }
  std::optional<std::uint32_t> culprit;
  for (std::uint32_t rank = 0; rank < gang.pods.size(); ++rank) {
    const Pod& pod = gang.pods[rank];
    if (bringsGangDown(spec, pod) &&
        (!culprit || blameOrder(pod) < blameOrder(gang.pods[*culprit]))) {
      culprit = rank;
    }
  }
  if (!culprit && stop == Reason::stalled) {
    return firstRank(gang, [&spec](const Pod& pod) {
      return pod.state != PodState::finished && !roleNamed(spec, pod.role).daemon;
    });
  }
  return culprit;
}

Event::Body fateOf(const Job& job, const Gang& gang, Micros now) {
  const JobSpec& spec = specOf(job);
  if (isService(spec)) {
    return fateInService(job, gang, now);
  }
  if (gang.unfinishedPods == 0 && !culpritOf(spec, gang)) {
    return GangEnded{gang.task, JobState::finished};
  }
  if (job.state == JobState::killing) {
    return GangEnded{gang.task, JobState::killed};
  }
  const auto rank = culpritOf(spec, gang);
  GangRequeued again{.task = gang.task, .reason = gang.stopReason, .failedRank = rank};
  const bool late = gang.unfinishedPods > 0 && gang.stopReason == Reason::startDeadline;
  if (!rank) {
    return late ? freeRetry(spec, gang, again, false, now) : again;
  }
  const GangEnded failed{gang.task, JobState::failed, rank};
  const Pod& culprit = gang.pods[*rank];
  again.reason = reasonOf(gang, culprit);
  if (culprit.state == PodState::lost) {
    const bool nothingRan =
        culprit.reason == Reason::nodeUnhealthy && gang.unstartedPods == gang.pods.size();
    // These pods are known to be gone, so nothing can run twice at once.
    const bool isGone = culprit.reason == Reason::disrupted || culprit.reason == Reason::outraced;
    return spec.retryLost || nothingRan || isGone
               ? Event::Body(freeRetry(spec, gang, again, true, now))
               : failed;
  }
  if (late) {
    return culprit.state == PodState::failed ? Event::Body(failed)
                                             : freeRetry(spec, gang, again, false, now);
  }
  const RetryAction action = actionFor(spec, culprit, again.reason);
  if (action == RetryAction::free) {
    return freeRetry(spec, gang, again, false, now);
  }
  const bool shared = spec.array && spec.array->sharedRetries;
  if (action != RetryAction::retry ||
      (shared ? job.retriesSpent : gang.retriesSpent) >= spec.retries) {
    return failed;
  }
  again.charged = true;
  again.backoff = doubled(spec.backoff, gang.retriesSpent);
  return again;
}

bool stopsItsArray(const Job& job, const Gang& gang, const GangEnded& ended) {
  const JobSpec& spec = specOf(job);
  if (!spec.array || ended.outcome != JobState::failed || !ended.failedRank) {
    return false;
  }
  const Pod& culprit = gang.pods.at(*ended.failedRank);
  return (spec.array->maxFailed && countOf(job.failedTasks) >= *spec.array->maxFailed) ||
         actionFor(spec, culprit, reasonOf(gang, culprit)) == RetryAction::failJob;
}

std::optional<std::string> suspectOf(const Gang& gang, const GangRequeued& requeued) {
  // A free retry under a rule is one that the job expects, and a stall belongs to no one pod.
  const Reason reason = requeued.reason;
  const bool mayBeTheNode =
      requeued.charged ? reason != Reason::timeLimit && reason != Reason::stalled
                       : reason == Reason::supervisorLost || reason == Reason::startDeadline;
  if (!mayBeTheNode || !requeued.failedRank || gang.delegated) {
    return std::nullopt;
  }
  return gang.pods.at(*requeued.failedRank).booking.node;
}

}  // namespace rota
