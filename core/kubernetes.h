#pragma once

// How Kubernetes appears in the state.

#include "core/job.h"
#include "core/node.h"
#include "core/state.h"

namespace rota {

/// Where the controller chooses ports for pods on the host's network.
inline constexpr std::uint16_t kFirstHostPort = 20'000;
inline constexpr std::uint16_t kHostPorts = 10'000;

/// What every Kubernetes node has, kUnbound too: its ports and features. Its boot is empty.
NodeInfo kubernetesNode(const std::string& name, const KubernetesConfig& config);

inline bool hasImage(const JobSpec& spec) {
  return !spec.roles.empty() && !spec.roles.front().image.empty();
}

const KubernetesOptions& kubernetesOf(const JobSpec& spec);

/// Whether its pods' ports are theirs alone.
inline bool hasOwnNetwork(const JobSpec& spec) {
  return hasImage(spec) && !kubernetesOf(spec).hostNetwork;
}

/// The words of KubernetesRules::placement.
namespace placement {
inline constexpr std::string_view kRota = "rota";
inline constexpr std::string_view kKubeScheduler = "kube-scheduler";
inline constexpr std::string_view kVolcano = "volcano";
inline constexpr std::string_view kSchedulerPlugins = "scheduler-plugins";
inline constexpr std::string_view kKueue = "kueue";
}  // namespace placement

inline bool delegates(const Queue& queue) {
  return queue.rules.kubernetes.placement != placement::kRota;
}

/// Whether another scheduler would choose the nodes of its next gang.
bool isDelegated(const Cluster& cluster, const JobSpec& spec);

/// Whether its owner has as many pods waiting for another scheduler as its queue allows.
bool hasTooManyPending(const State& state, const Job& job);

bool isKubernetesNode(const Cluster& cluster, const std::string& node);

/// Whether the API server is known to answer.
bool isKubernetesReady(const Cluster& cluster);

/// The job's, its queue's, and one for the taint that each resource it asks for may have.
std::vector<Taint> tolerationsOf(const Cluster& cluster, const JobSpec& spec);

/// The first of the node's taints that keeps such a job away, or null.
const Taint* firstUntolerated(const NodeInfo& node, const std::vector<Taint>& tolerations);

/// For the pods of `role` in a delegated gang.
PodGroup groupOf(const JobSpec& spec, const Role& role);

/// Where the other pods of its job reach a pod.
std::string addressOf(const State& state, const Job& job, const Gang& gang, const Pod& pod);

}  // namespace rota
