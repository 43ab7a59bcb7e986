#include "core/scheduler/vacancy.h"

#include <algorithm>

#include "core/job.h"
#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {

Space Vacancy::of(const Node& node) const {
  const Room& room = state_.index.capacity.room(node.name);
  Space space = static_cast<const Space&>(room);
  for (const auto& [id, rank] : room.reservedPods) {
    if (std::ranges::count(ignored_, id) == 0) {
      space.take(state_.reservation(id).pods.at(rank).booking);
    }
  }
  return space;
}

Resources Vacancy::quotaUsed() const {
  const std::string& queue = askedOf(job_).queue;
  const QueueTally& tally = state_.index.queues.at(queue);
  Resources used = sumOf(tally.used, tally.reserved, 1);
  for (const ReservationId id : ignored_) {
    const JobSpec& holder = askedOf(state_.job(state_.reservation(id).job));
    if (holder.queue == queue) {
      add(used, gangResources(holder), -1);
    }
  }
  return used;
}

bool Vacancy::hasQuota() const {
  const JobSpec& spec = askedOf(job_);
  return spec.preemptible ||
         allows(state_.queue(spec.queue).rules.quota, quotaUsed(), gangResources(spec));
}

std::optional<Pods> Vacancy::fit(const NodeOrder& order) const {
  if (isDelegated(state_.cluster, specOf(job_))) {
    return isKubernetesReady(state_.cluster) && !hasTooManyPending(state_, job_)
               ? std::optional(withoutNodes(askedOf(job_)))
               : std::nullopt;
  }
  if (!holds(state_.index.capacity.totalFree(), gangResources(askedOf(job_)))) {
    return std::nullopt;
  }
  const Ask ask = askOf(state_.cluster, job_);
  if (isCalls(job_)) {
    const std::vector<std::string> warm = nodesWithIdleWorkers(state_, job_);
    if (auto pods = rota::fit(ask, state_.cluster, inOrderOf(warm), spaces())) {
      return pods;
    }
  }
  const Gang* gang = findGang(job_, nextTaskOf(job_));
  if (gang != nullptr && !(gang->failedOn.empty() && gang->outracedOn.empty())) {
    const auto elsewhere = [&](const Node& node) {
      const bool avoided = std::ranges::count(gang->failedOn, node.name) > 0 ||
                           std::ranges::count(gang->outracedOn, node.name) > 0;
      return avoided ? noSpace() : of(node);
    };
    if (auto pods = rota::fit(ask, state_.cluster, order, elsewhere)) {
      return pods;
    }
  }
  return rota::fit(ask, state_.cluster, order, spaces());
}

bool fitsQuota(const State& state, const Job& job) {
  const JobSpec& spec = askedOf(job);
  return spec.preemptible || allows(state.queue(spec.queue).rules.quota, {}, gangResources(spec));
}

std::optional<Pods> fitOnIdleNodes(const State& state, const Job& job) {
  const Capacity& capacity = state.index.capacity;
  if (!holds(capacity.sizes().total(), gangResources(askedOf(job)))) {
    return std::nullopt;
  }
  return fit(askOf(state.cluster, job), state.cluster, capacity.soonestIdleFirst(), idleSpace);
}

}  // namespace rota
