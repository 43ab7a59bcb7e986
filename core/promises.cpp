#include "core/promises.h"

#include <algorithm>

#include "core/invariant.h"
#include "core/job.h"
#include "core/node.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

template <typename... Parts>
void promise(int number, bool isKept, const Parts&... otherwise) {
  if (!isKept) {
    throw Corruption(concat("promise ", number, " is broken: ", otherwise...));
  }
}

std::size_t fingerprintOf(const Job& job) {
  return std::hash<std::string>()(keptByRetry(job).pack());
}

bool hasLostPod(const Gang& gang) {
  return std::ranges::count(gang.pods, PodState::lost, &Pod::state) > 0;
}

/// Unless its work was done by then, and only its results were lost.
bool wasStoppedForOthers(const Gang& gang) {
  const Reason stop = gang.stopReason;
  return gang.unfinishedPods > 0 && (stop == Reason::preempted || stop == Reason::evicted ||
                                     stop == Reason::paused || stop == Reason::restored);
}

void checkDevices(const State& state, const Booking& booking) {
  const std::vector<Gpu>& gpus = state.node(booking.node).info.gpus;
  const Room& room = state.index.capacity.room(booking.node);
  for (const std::uint32_t device : booking.gpus) {
    promise(5, std::ranges::count(gpus, device, &Gpu::number) == 1, "node ", booking.node,
            " has no GPU ", device);
    promise(5, room.bookedOf(device) <= kWhole, "GPU ", device, " of node ", booking.node,
            " is booked twice");
  }
}

}  // namespace

void PromiseCheck::before(const State& state, const Event& event) {
  std::visit([&](const auto& body) { check(state, event, body); }, event.body);
}

void PromiseCheck::after(const State& state, const Event& event, const Departures& departures) {
  if (const auto* placed = std::get_if<GangPlaced>(&event.body)) {
    for (const Placement& pod : placed->pods) {
      checkDevices(state, pod.booking);
    }
  }
  for (const Shared<Job>& job : departures.jobs) {
    if (job->state != JobState::finished) {
      ended_[job->id] = fingerprintOf(*job);
    }
  }
}

void PromiseCheck::check(const State& /*state*/, const Event& event,
                         const JobSubmitted& submitted) {
  const Shared<Submission>& job = submitted.submission;
  if (job && !job->requestKey.empty()) {
    const auto [key, isNew] = requestKeys_.emplace(job->owner, job->requestKey);
    promise(2, isNew, "a request that was sent again makes a second job");
    keyOfJob_[event.job.value_or(0)] = key;
  }
}

void PromiseCheck::check(const State& /*state*/, const Event& /*event*/, const JobsPruned& pruned) {
  for (const JobId job : pruned.jobs) {
    ended_.erase(job);
    if (const auto key = keyOfJob_.extract(job)) {
      requestKeys_.erase(key.mapped());
    }
  }
}

void PromiseCheck::check(const State& /*state*/, const Event& event, const JobRetried& retried) {
  const auto ended = ended_.extract(event.job.value_or(0));
  promise(4,
          retried.archived && (ended ? ended.mapped() == fingerprintOf(*retried.archived)
                                     : event.job <= lastEarlierJob_),
          "the job that is retried is not the one that the log has ended");
}

void PromiseCheck::check(const State& state, const Event& event, const NodeLost& lost) {
  const Node& node = state.node(lost.node);
  promise(3,
          node.state == NodeState::unreachable &&
              event.clock - node.sinceClock >= state.cluster.nodeTimeout,
          "node ", lost.node, " is given up before its timeout");
}

void PromiseCheck::check(const State& state, const Event& event, const AttemptEnded& ended) {
  const Job& job = state.job(event.job.value_or(0));
  const Gang& gang = gangOf(job, ended.task);
  const Pod* pod =
      findLivePod(job, {gang.epoch, job.id, ended.task, ended.role, ended.index, ended.attempt});
  promise(2, pod != nullptr, "an attempt ends that is not under way");
  // The log does not name a lost node that another scheduler has chosen.
  if (pod != nullptr && ended.reason == Reason::nodeLost && pod->booking.node != kUnbound) {
    promise(3, state.node(pod->booking.node).state == NodeState::lost,
            "an attempt is given up, and its node is not lost");
  }
}

void PromiseCheck::check(const State& state, const Event& event, const GangRequeued& requeued) {
  const Gang& gang = gangOf(state.job(event.job.value_or(0)), requeued.task);
  const bool wasLost = gang.unfinishedPods > 0 && hasLostPod(gang);
  promise(6, !requeued.charged || !(wasLost || wasStoppedForOthers(gang)),
          "a retry is spent on the cluster's fault");
}

void PromiseCheck::check(const State& state, const Event& event, const GangEnded& ended) {
  const Job& job = state.job(event.job.value_or(0));
  if (isOnDemand(job)) {
    return;  // Neither a worker nor a booking starts again.
  }
  const Gang& gang = gangOf(job, ended.task);
  const bool wasLost = gang.unfinishedPods > 0 && hasLostPod(gang) && specOf(job).retryLost;
  promise(6, ended.outcome != JobState::failed || !(wasLost || wasStoppedForOthers(gang)),
          "a job fails through the cluster's fault");
}

}  // namespace rota
