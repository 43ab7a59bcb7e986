#include <algorithm>

#include "core/invariant.h"
#include "core/projection.h"
#include "core/restore.h"

namespace rota {

void Projection::operator()(const HomeRestored& restored) {
  invariant(restored.lastJob >= state_.cluster.lastJob, "its ids go back");
  state_.cluster.lastJob = restored.lastJob;
  state_.cluster.restoredAt = event_.time;
}

void Projection::operator()(const UnknownPodFound& found) {
  Cluster& cluster = state_.cluster;
  invariant(state_.livePod(found.pod) == nullptr && findUnknownPod(cluster, found.pod) == nullptr,
            "the pod is known");
  editNode(found.node, [](Node& node) { ++node.unknownPods; });
  cluster.unknownPods.insert(
      std::ranges::lower_bound(cluster.unknownPods, found.pod, {}, &UnknownPod::key),
      {found.pod, found.node});
  cluster.lastJob = std::max(cluster.lastJob, found.pod.job);
}

void Projection::operator()(const UnknownPodEnded& ended) {
  invariant(std::erase(state_.cluster.unknownPods, UnknownPod{ended.pod, ended.node}) == 1,
            "the pod was never found");
  editNode(ended.node, [](Node& node) { --node.unknownPods; });
}

void Projection::operator()(const JobsPruned& pruned) {
  for (const JobId job : pruned.jobs) {
    invariant(job <= state_.cluster.lastJob && state_.jobs.find(job) == nullptr,
              "it names a job that has not ended");
  }
}

void Projection::operator()(const EventsPruned& pruned) {
  invariant(pruned.through < event_.position, "it names events that are yet to come");
}

}  // namespace rota
