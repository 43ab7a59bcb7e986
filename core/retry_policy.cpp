#include "core/retry_policy.h"

#include <algorithm>
#include <limits>

#include "core/job.h"
#include "core/spec.h"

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

}  // namespace

bool bringsGangDown(const JobSpec& spec, const Pod& pod) {
  return pod.state == PodState::lost ||
         (pod.state == PodState::failed &&
          (pod.reason == Reason::startFailed || !roleNamed(spec, pod.role).daemon));
}

std::optional<std::uint32_t> culpritOf(const JobSpec& spec, const Gang& gang) {
  if (gang.unfinishedPods == 0 ||
      (gang.stopReason != Reason::none && gang.stopReason != Reason::peerFailed)) {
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
  return culprit;
}

Event::Body fateOf(const Job& job, const Gang& gang, Micros now) {
  const JobSpec& spec = specOf(job);
  if (gang.unfinishedPods == 0) {
    return GangEnded{gang.task, JobState::finished};
  }
  if (job.state == JobState::killing) {
    return GangEnded{gang.task, JobState::killed};
  }
  const auto rank = culpritOf(spec, gang);
  if (!rank) {
    return GangRequeued{.task = gang.task, .reason = gang.stopReason};
  }
  const Pod& culprit = gang.pods[*rank];
  GangRequeued again{.task = gang.task, .reason = culprit.reason, .failedRank = rank};
  if (culprit.state == PodState::lost && spec.retryLost) {
    // Free retries have no end, so a node that loses every attempt must not be tried in a spin.
    const std::uint32_t earlier = now - gang.placedClock < kSteadyRun ? gang.losses : 0;
    again.losses = earlier + 1;
    again.backoff = earlier == 0 ? 0 : doubled(kSecond, earlier - 1);
    return again;
  }
  if (culprit.state == PodState::failed && culprit.reason != Reason::timeLimit &&
      gang.retriesSpent < spec.retries) {
    again.charged = true;
    again.backoff = doubled(spec.backoff, gang.retriesSpent);
    return again;
  }
  return GangEnded{gang.task, JobState::failed, rank};
}

}  // namespace rota
