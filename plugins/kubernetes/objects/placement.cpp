// Where a pod may run, and which scheduler puts it there.

#include <nlohmann/json.hpp>

#include "core/kubernetes.h"
#include "core/node.h"
#include "core/pod_names.h"
#include "core/wording.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/kubernetes/objects/parts.h"
#include "plugins/kubernetes/objects/template.h"

namespace rota::kube {
namespace {

constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";

// A node needs to match only one of the template's terms, so each of them gets the requirement.
void requireOfNode(PodParts& parts, const std::string& label, const char* test,
                   const std::vector<std::string>& values) {
  Json& terms = parts.spec()["affinity"]["nodeAffinity"][kRequired]["nodeSelectorTerms"];
  if (terms.empty()) {
    terms = Json::array({Json::object()});
  }
  const bool byName = label == kNameLabel;
  for (Json& term : terms) {
    term[byName ? "matchFields" : "matchExpressions"].push_back(
        {{"key", byName ? "metadata.name" : label}, {"operator", test}, {"values", values}});
  }
}

void describeFittingNodes(PodParts& parts) {
  const ContainerLaunch& given = parts.given;
  for (const auto* selector : {&parts.job.nodeSelector, &given.config.nodeSelector}) {
    for (const auto& [label, value] : *selector) {
      requireOfNode(parts, label, "In", {value});
    }
  }
  for (const std::string& node : parts.job.excludeNodes) {
    requireOfNode(parts, std::string(kNameLabel), "NotIn", {node});
  }
  if (parts.launch.booking.resources.gpu > 0 && !given.gpuType.empty()) {
    requireOfNode(
        parts, given.config.gpuTypeLabel, "In",
        given.gpuProducts.empty() ? std::vector{labelValueOf(given.gpuType)} : given.gpuProducts);
  }
  if (const std::string& within = parts.job.within; !within.empty()) {
    const Json gang{{kGangLabel, gangNameOf(given.home, parts.launch.key)}};
    parts.spec()["affinity"]["podAffinity"][kRequired].push_back(
        {{"labelSelector", {{"matchLabels", gang}}},
         {"topologyKey", within == kNameLabel ? "kubernetes.io/hostname" : within}});
  }
}

void addTolerations(PodParts& parts) {
  for (const auto& [key, value, effect] : parts.given.tolerations) {
    parts.spec()["tolerations"].push_back({{"key", key},
                                           {"operator", value.empty() ? "Exists" : "Equal"},
                                           {"value", value},
                                           {"effect", effect}});
  }
}

void addPodGroup(PodParts& parts, const std::string& apiVersion, Json spec) {
  const PodGroup& group = *parts.given.group;
  spec["minMember"] = group.minMember;
  if (Json least = resourceListOf(group.minResources, parts.given.config.gpuResource);
      !least.empty()) {
    spec["minResources"] = std::move(least);
  }
  parts.add(Object::Life::gang, apiVersion, "PodGroup",
            gangNameOf(parts.given.home, parts.launch.key), {{"spec", std::move(spec)}});
}

void joinGroup(PodParts& parts) {
  const KubernetesRules& rules = parts.given.rules;
  const KubernetesOptions& options = kubernetesOf(parts.job);
  const PodGroup& group = *parts.given.group;
  const std::string name = gangNameOf(parts.given.home, parts.launch.key);
  const std::string& queue =
      rules.schedulerQueue.empty() ? options.schedulerQueue : rules.schedulerQueue;
  Json& labels = parts.pod["metadata"]["labels"];
  Json& annotations = parts.pod["metadata"]["annotations"];
  if (rules.placement == placement::kVolcano) {
    parts.spec().emplace("schedulerName", "volcano");
    Json spec{{"queue", queue.empty() ? "default" : queue}};
    annotations["scheduling.volcano.sh/queue-name"] = spec["queue"];
    if (parts.spec().contains("priorityClassName")) {
      spec["priorityClassName"] = parts.spec()["priorityClassName"];
    }
    if (!group.late) {
      annotations["scheduling.k8s.io/group-name"] = name;
      addPodGroup(parts, "scheduling.volcano.sh/v1beta1", std::move(spec));
    }
  } else if (rules.placement == placement::kSchedulerPlugins) {
    parts.spec().emplace("schedulerName", "scheduler-plugins-scheduler");
    Json spec = Json::object();
    if (options.scheduleTimeout) {
      spec["scheduleTimeoutSeconds"] = (*options.scheduleTimeout + kSecond - 1) / kSecond;
    }
    if (!group.late) {
      labels["scheduling.x-k8s.io/pod-group"] = name;
      addPodGroup(parts, "scheduling.x-k8s.io/v1alpha1", std::move(spec));
    }
  } else if (rules.placement == placement::kKueue) {
    labels["kueue.x-k8s.io/queue-name"] = queue;
    if (!group.late) {
      labels["kueue.x-k8s.io/pod-group-name"] = name;
      annotations["kueue.x-k8s.io/pod-group-total-count"] = concat(group.size);
      // The next attempt is another group, so this one's quota is free once its pods have ended.
      annotations["kueue.x-k8s.io/retriable-in-group"] = "false";
    }
  }
}

}  // namespace

void placePod(PodParts& parts) {
  const KubernetesRules& rules = parts.given.rules;
  Json& spec = parts.spec();
  spec.erase("schedulerName");
  if (!rules.schedulerName.empty()) {
    spec["schedulerName"] = rules.schedulerName;
  }
  if (const std::string& own = kubernetesOf(parts.job).priorityClass; !own.empty()) {
    spec["priorityClassName"] = own;
  } else if (!rules.priorityClass.empty()) {
    spec.emplace("priorityClassName", rules.priorityClass);
  }
  addTolerations(parts);
  if (parts.given.group) {
    describeFittingNodes(parts);
    joinGroup(parts);
  } else {
    // With nodeName, no scheduler would see the pod, and it could take room that one has promised.
    requireOfNode(parts, std::string(kNameLabel), "In", {parts.launch.booking.node});
  }
}

}  // namespace rota::kube
