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
namespace {

bool hasManyGangs(const JobSpec& spec) { return spec.array || spec.kind == JobKind::service; }

}  // namespace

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

Lane::Shape Lane::shapeOf(const Submission& job, const JobSpec& spec) {
  Shape shape{{},          longestRun(spec), spec.nodeSelector, spec.excludeNodes,
              spec.within, needsOf(spec, {})};
  // Not every node can run workers.
  if (job.calls) {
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

void Lane::add(const Submission& job, const JobSpec& asked, const Turn& turn) {
  Shape shape = shapeOf(job, asked);
  if (hasManyGangs(job.spec)) {
    ofManyGangs_[shape].insert(turn.job);
  }
  std::set<Turn>& group = groups_[std::move(shape)];
  if (group.empty() || turn < *group.begin()) {
    if (!group.empty()) {
      demote(*group.begin());
    }
    promote(asked, turn);
  }
  group.insert(group.end(), turn);
}

void Lane::remove(const Submission& job, const JobSpec& asked, const Turn& turn) {
  const auto group = groups_.find(shapeOf(job, asked));
  invariant(group != groups_.end() && group->second.erase(turn) == 1, "the job was not waiting");
  if (hasManyGangs(job.spec)) {
    const auto jobs = ofManyGangs_.find(group->first);
    jobs->second.erase(turn.job);
    if (jobs->second.empty()) {
      ofManyGangs_.erase(jobs);
    }
  }
  if (group->second.empty()) {
    demote(turn);
    groups_.erase(group);
  } else if (turn < *group->second.begin()) {
    demote(turn);
    promote(asked, *group->second.begin());
  }
}

bool Waiting::isHead(const Job& job) const {
  const auto turn = turnOf(job);
  return turn && lanes_.at(LaneId::of(*job.submission)).heads().contains(*turn);
}

void Waiting::add(const Submission& job, const JobSpec& asked, const Turn& turn) {
  lanes_[LaneId::of(job)].add(job, asked, turn);
}

void Waiting::remove(const Submission& job, const JobSpec& asked, const Turn& turn) {
  const auto lane = lanes_.find(LaneId::of(job));
  invariant(lane != lanes_.end(), "the job was not waiting");
  lane->second.remove(job, asked, turn);
  if (lane->second.groups().empty()) {
    lanes_.erase(lane);
  }
}

}  // namespace rota
