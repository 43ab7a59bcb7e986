#include "core/kubernetes.h"

#include <algorithm>

#include "core/needs.h"
#include "core/pod_names.h"
#include "core/spec.h"
#include "core/tolerations.h"

namespace rota {

NodeInfo kubernetesNode(const std::string& name, const KubernetesConfig& config) {
  NodeInfo info{.name = name,
                .address = name,
                .limits = "Kubernetes",
                .ports = {kFirstHostPort, kHostPorts},
                .kubernetes = KubernetesNode()};
  for (const std::string_view offered :
       {feature::kClaims, feature::kCopies, feature::kImages, feature::kInput, feature::kMounts,
        feature::kNfs, feature::kSsh}) {
    info.features.emplace_back(offered);
  }
  if (!config.storeDriver.empty()) {
    info.features.emplace_back(feature::kStores);
  }
  return info;
}

const KubernetesOptions& kubernetesOf(const JobSpec& spec) {
  static const KubernetesOptions kNone;
  return spec.kubernetes ? *spec.kubernetes : kNone;
}

bool isDelegated(const Cluster& cluster, const JobSpec& spec) {
  return hasImage(spec) && delegates(cluster.queues.at(spec.queue));
}

bool hasTooManyPending(const State& state, const Job& job) {
  const std::string& queue = specOf(job).queue;
  const auto pending = state.index.unboundPods.find({queue, job.submission->owner});
  return pending != state.index.unboundPods.end() &&
         pending->second >= state.queue(queue).rules.kubernetes.maxPending;
}

bool isKubernetesNode(const Cluster& cluster, const std::string& node) {
  const auto found = cluster.nodes.find(node);
  return found != cluster.nodes.end() && found->second.info.kubernetes;
}

bool isKubernetesReady(const Cluster& cluster) {
  const auto found = cluster.nodes.find(kUnbound);
  return found != cluster.nodes.end() && found->second.state == NodeState::ready;
}

std::vector<Taint> tolerationsOf(const Cluster& cluster, const JobSpec& spec) {
  if (!hasImage(spec)) {
    return {};
  }
  std::vector<Taint> all = kubernetesOf(spec).tolerations;
  const auto& ofQueue = cluster.queues.at(spec.queue).rules.kubernetes.tolerations;
  all.insert(all.end(), ofQueue.begin(), ofQueue.end());
  const Resources asked = gangResources(spec);
  if (asked.gpu > 0) {
    all.push_back({cluster.kubernetes.gpuResource, "", "NoSchedule"});
  }
  for (const Amount& amount : asked.custom) {
    all.push_back({amount.name, "", "NoSchedule"});
  }
  return all;
}

const Taint* firstUntolerated(const NodeInfo& node, const std::vector<Taint>& tolerations) {
  if (!node.kubernetes) {
    return nullptr;
  }
  for (const Taint& taint : node.kubernetes->taints) {
    if (!tolerates(tolerations, taint)) {
      return &taint;
    }
  }
  return nullptr;
}

PodGroup groupOf(const JobSpec& spec, const Role& role) {
  PodGroup group{.late = role.waitForSsh};
  for (const Role& other : spec.roles) {
    const std::uint32_t pods = isService(spec) ? (other.name == role.name ? 1 : 0) : other.replicas;
    if (!other.waitForSsh) {
      group.size += pods;
      add(group.minResources, resourcesOf(other), pods);
    }
  }
  // A group that counted a late pod would wait for it, and that pod for the group.
  const KubernetesOptions& options = kubernetesOf(spec);
  group.minMember = std::min(options.minMember.value_or(group.size), group.size);
  group.minResources = options.minResources.value_or(group.minResources);
  return group;
}

std::string addressOf(const State& state, const Job& job, const Gang& gang, const Pod& pod) {
  if (!hasImage(specOf(job))) {
    return state.node(pod.booking.node).info.address;
  }
  return hostnameOf(specOf(job), keyOf(job.id, gang, pod)) + "." +
         objectNameOf(state.cluster.home, job.id);
}

}  // namespace rota
