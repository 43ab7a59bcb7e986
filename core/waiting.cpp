#include "core/waiting.h"

#include "core/endpoint_spec.h"
#include "core/invariant.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/needs.h"
#include "core/resources.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {

std::optional<Turn> turnOf(const Job& job) {
  if (gangsWanted(job, job.reservations + 1) <= job.reservations) {
    return std::nullopt;
  }
  return Turn{-std::int64_t{job.priority}, job.age, job.id, job.waitsSince};
}

Need needOf(const JobSpec& spec) {
  Need need{gangResources(spec), 0, longestRun(spec), resourcesOf(spec.roles.front())};
  for (const Role& role : spec.roles) {
    lowerTo(need.pod, resourcesOf(role));
    need.podGpus = std::max(need.podGpus, resourcesOf(role).gpu);
  }
  return need;
}

Lane::Shape Lane::shapeOf(const JobSpec& spec, bool ofCalls) {
  Shape shape{{},          longestRun(spec), spec.nodeSelector, spec.excludeNodes,
              spec.within, needsOf(spec, {})};
  if (ofCalls) {
    shape.particulars.emplace_back(feature::kWorkers);
  }
  for (const Role& role : spec.roles) {
    shape.roles.emplace_back(role.replicas, resourcesOf(role), role.gpuType);
    if (!role.ports.empty()) {
      shape.particulars.push_back(concat(shape.roles.size(), " books ", role.ports.size()));
    }
    for (const EndpointSpec& endpoint : spec.endpoints) {
      if (fixesPortOf(endpoint, role)) {
        shape.particulars.push_back(concat(shape.roles.size(), " at ", endpoint.port.value_or(0)));
      }
    }
  }
  if (const KubernetesOptions& options = kubernetesOf(spec);
      options.hostNetwork || !options.tolerations.empty()) {
    shape.particulars.push_back(
        KubernetesOptions{.hostNetwork = options.hostNetwork, .tolerations = options.tolerations}
            .pack());
  }
  // What a mount needs depends on the queue's config, which can change while the job waits.
  for (const Mount& mount : spec.mounts) {
    shape.particulars.push_back(mount.pack());
  }
  return shape;
}

void Lane::promote(const JobSpec& spec, const Turn& turn) {
  heads_.insert(turn, needOf(spec));
  headsByWait_.emplace(turn.waitsSince, turn);
}

void Lane::demote(const Turn& turn) {
  heads_.erase(turn);
  headsByWait_.erase({turn.waitsSince, turn});
}

void Lane::add(const JobSpec& spec, const Turn& turn, bool ofCalls) {
  std::set<Turn>& group = groups_[shapeOf(spec, ofCalls)];
  if (group.empty() || turn < *group.begin()) {
    if (!group.empty()) {
      demote(*group.begin());
    }
    promote(spec, turn);
  }
  group.insert(group.end(), turn);
}

void Lane::remove(const JobSpec& spec, const Turn& turn, bool ofCalls) {
  const auto group = groups_.find(shapeOf(spec, ofCalls));
  invariant(group != groups_.end() && group->second.erase(turn) == 1, "the job was not waiting");
  if (group->second.empty()) {
    demote(turn);
    groups_.erase(group);
  } else if (turn < *group->second.begin()) {
    demote(turn);
    promote(spec, *group->second.begin());
  }
}

bool Waiting::isHead(const Job& job) const {
  const auto turn = turnOf(job);
  return turn && lanes_.at(LaneId::of(*job.submission)).heads().contains(*turn);
}

void Waiting::add(const Submission& job, const JobSpec& asked, const Turn& turn) {
  lanes_[LaneId::of(job)].add(asked, turn, static_cast<bool>(job.calls));
}

void Waiting::remove(const Submission& job, const JobSpec& asked, const Turn& turn) {
  const auto lane = lanes_.find(LaneId::of(job));
  invariant(lane != lanes_.end(), "the job was not waiting");
  lane->second.remove(asked, turn, static_cast<bool>(job.calls));
  if (lane->second.groups().empty()) {
    lanes_.erase(lane);
  }
}

}  // namespace rota
