#include "core/waiting.h"

#include "core/fit.h"
#include "core/invariant.h"
#include "core/job.h"
#include "core/spec.h"

namespace rota {

std::optional<Turn> turnOf(const Job& job) {
  if (isHeld(job.state) || hasEnded(job.state) || job.waitingTasks.empty() ||
      !job.waitingFor.empty() || isAtParallelLimit(job)) {
    return std::nullopt;
  }
  return Turn{-std::int64_t{job.priority}, job.age, job.id};
}

Waiting::Shape Waiting::shapeOf(const JobSpec& spec) {
  Shape shape{spec.queue, {}};
  for (const Role& role : spec.roles) {
    shape.roles.emplace_back(role.replicas, resourcesOf(role), role.gpuType);
  }
  return shape;
}

void Waiting::add(const JobSpec& spec, const Turn& turn) {
  std::set<Turn>& group = groups_[shapeOf(spec)];
  if (group.empty() || turn < *group.begin()) {
    if (!group.empty()) {
      heads_.erase(*group.begin());
    }
    heads_.insert(turn, gangResources(spec));
  }
  group.insert(group.end(), turn);
}

void Waiting::remove(const JobSpec& spec, const Turn& turn) {
  const auto group = groups_.find(shapeOf(spec));
  invariant(group != groups_.end() && group->second.erase(turn) == 1, "the job was not waiting");
  if (group->second.empty()) {
    heads_.erase(turn);
    groups_.erase(group);
  } else if (turn < *group->second.begin()) {
    heads_.erase(turn);
    heads_.insert(*group->second.begin(), gangResources(spec));
  }
}

std::size_t Waiting::countAhead(const Turn& turn, std::size_t limit) const {
  std::size_t count = 0;
  for (const auto& [shape, group] : groups_) {
    for (auto other = group.begin(); other != group.end() && *other < turn; ++other) {
      if (++count == limit) {
        return count;
      }
    }
  }
  return count;
}

}  // namespace rota
