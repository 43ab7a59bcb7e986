#include "plugins/kubernetes/nodes/node_facts.h"

#include <algorithm>

#include "core/image_groups.h"
#include "core/kubernetes.h"
#include "core/resources.h"
#include "plugins/formats/kubernetes_quantity.h"

namespace rota::kube {
namespace {

Resources amountsIn(JsonView list) {
  Resources amounts{.cpu = amountIn(list["cpu"], kWhole), .memory = amountIn(list["memory"])};
  for (const auto& [name, quantity] : list.members()) {
    if (name != "cpu" && name != "memory" && name != "pods" && amountIn(quantity) > 0) {
      amounts.custom.push_back({name, amountIn(quantity)});
    }
  }
  return amounts;
}

Resources withGpusApart(Resources amounts, const std::string& gpuResource) {
  amounts.gpu = customCount(amounts, gpuResource) * kWhole;
  std::erase_if(amounts.custom, [&](const Amount& amount) { return amount.name == gpuResource; });
  return amounts;
}

}  // namespace

std::int64_t amountIn(JsonView quantity, std::int64_t scale) {
  constexpr double kLargest = 0x1p50;  // So that no sum overflows.
  const auto amount = parseKubernetesQuantity(quantity.text(), static_cast<double>(scale));
  return static_cast<std::int64_t>(std::min(amount.value_or(0), kLargest));
}

NodeFacts readNodeFacts(JsonView node) {
  const JsonView status = node["status"];
  NodeFacts facts{
      .ready = status["conditions"].itemWith("type", "Ready")["status"].text() == "True",
      .cordoned = node["spec"]["unschedulable"].isTrue(),
      .strictGroups = status["features"]["supplementalGroupsPolicy"].isTrue(),
      .allocatable = amountsIn(status["allocatable"]),
      .pods = amountIn(status["allocatable"]["pods"])};
  for (const auto& [name, value] : node["metadata"]["labels"].members()) {
    if (name != kNameLabel) {
      facts.labels.push_back({name, value.text()});
    }
  }
  for (const JsonView& taint : node["spec"]["taints"].items()) {
    // The second one only repeats the cordon.
    if (taint["effect"].text() != "PreferNoSchedule" &&
        taint["key"].text() != "node.kubernetes.io/unschedulable") {
      facts.taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
    }
  }
  std::ranges::sort(facts.taints);
  return facts;
}

Resources requestsOfPod(JsonView pod) {
  const JsonView spec = pod["spec"];
  Resources running;
  Resources peak;
  for (const JsonView& container : spec["initContainers"].items()) {
    const Resources asked = amountsIn(container["resources"]["requests"]);
    if (container["restartPolicy"].text() == "Always") {
      add(running, asked, 1);
    } else {
      raiseTo(peak, sumOf(running, asked, 1));
    }
  }
  for (const JsonView& container : spec["containers"].items()) {
    add(running, amountsIn(container["resources"]["requests"]), 1);
  }
  raiseTo(peak, running);
  const JsonView ofPod = spec["resources"]["requests"];
  peak.cpu = ofPod["cpu"] ? amountIn(ofPod["cpu"], kWhole) : peak.cpu;
  peak.memory = ofPod["memory"] ? amountIn(ofPod["memory"]) : peak.memory;
  return sumOf(std::move(peak), amountsIn(spec["overhead"]), 1);
}

bool isSelected(const NodeFacts& node, const KubernetesConfig& config) {
  return std::ranges::all_of(config.nodeSelector, [&node](const Variable& label) {
    return std::ranges::binary_search(node.labels, label);
  });
}

NodeInfo nodeInfoOf(const std::string& name, const NodeFacts& node, const Load& load,
                    const KubernetesConfig& config) {
  constexpr std::int64_t kMostListedGpus = 1024;
  NodeInfo info = kubernetesNode(name, config);
  const Resources whole = withGpusApart(node.allocatable, config.gpuResource);
  info.capacity = atLeastZero(sumOf(whole, withGpusApart(load.amounts, config.gpuResource), -1));
  info.labels = node.labels;
  if (node.strictGroups) {
    info.features.emplace_back(kStrictGroups);
  }
  const auto type = std::ranges::find(node.labels, config.gpuTypeLabel, &Variable::name);
  for (std::uint32_t gpu = 0; gpu < std::min(whole.gpu / kWhole, kMostListedGpus); ++gpu) {
    info.gpus.push_back({gpu, type == node.labels.end() ? "" : type->value});
  }
  if (!isSelected(node, config)) {
    info.healthProblem = "it no longer matches the config's kubernetes.nodeSelector";
  }
  info.kubernetes = KubernetesNode{
      .heldByOthers = sumOf(whole, info.capacity, -1),
      .pods = static_cast<std::uint32_t>(std::max<std::int64_t>(node.pods - load.pods, 0)),
      .taints = node.taints,
      .cordoned = node.cordoned};
  return info;
}

}  // namespace rota::kube
