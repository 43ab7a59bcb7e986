#include "tools/common/cluster_text.h"

#include <algorithm>

#include "core/wording.h"
#include "tools/common/job_text.h"
#include "tools/common/status_text.h"

namespace rota {
namespace {

std::string customText(const NodeStatus& node) {
  std::vector<std::string> parts;
  for (const Amount& amount : node.capacity.custom) {
    const auto free = std::ranges::find(node.free.custom, amount.name, &Amount::name);
    const auto text = [&amount](std::int64_t count) {
      const bool isSize =
          amount.name == "ephemeral-storage" || amount.name.starts_with("hugepages-");
      return isSize ? formatBytes(count) : concat(count);
    };
    parts.push_back(concat(amount.name, " ", text(free == node.free.custom.end() ? 0 : free->count),
                           "/", text(amount.count)));
  }
  return orDash(joined(parts, ", "));
}

std::string gpuTypesText(const NodeStatus& node) {
  std::vector<std::string> types;
  for (const Gpu& gpu : node.gpus) {
    if (!gpu.type.empty() && std::ranges::find(types, gpu.type) == types.end()) {
      types.push_back(gpu.type);
    }
  }
  return types.empty() ? "" : " " + joined(types, ", ");
}

// Kubernetes and its add-ons give a node dozens, all with a domain.
std::string nodeLabelsText(const NodeStatus& node) {
  std::vector<Variable> labels = node.labels;
  const std::size_t hidden = std::erase_if(labels, [&node](const Variable& label) {
    return node.kubernetes && label.name.find('/') != std::string::npos;
  });
  return phrasesText(
      {{"", labelsText(labels)}, {"", hidden == 0 ? "" : concat(hidden, " more in --json")}});
}

std::string kubernetesNodeText(const KubernetesNode& node) {
  const Resources& held = node.heldByOthers;
  return phrasesText({{"tainted ", listText(node.taints, taintText)},
                      {"others' pods hold ", held == Resources() ? "" : formatResources(held)}});
}

}  // namespace

std::string nodesText(const std::vector<NodeStatus>& nodes, const Palette& palette) {
  Table table({"NAME", "STATE", "PODS", "FREE CPU", "FREE MEMORY", "FREE GPU", "OTHER", "LIMITS",
               "FEATURES", "LABELS"});
  std::string problems;
  for (const NodeStatus& node : nodes) {
    table.add({node.name, stateCell(node.state), concat(node.pods),
               formatThousandths(node.free.cpu) + "/" + formatThousandths(node.capacity.cpu),
               formatBytes(node.free.memory) + "/" + formatBytes(node.capacity.memory),
               concat(formatThousandths(node.free.gpu), "/", formatThousandths(node.capacity.gpu),
                      gpuTypesText(node)),
               customText(node), node.limits.empty() ? "none" : node.limits,
               orDash(joined(node.features, ",")), orDash(nodeLabelsText(node))});
    for (const std::string& problem :
         {node.message, node.limitsProblem,
          kubernetesNodeText(node.kubernetes.value_or(KubernetesNode()))}) {
      if (!problem.empty()) {
        problems += printable(concat(node.name, ": ", problem)) + "\n";
      }
    }
    for (const AttemptKey& pod : node.unknownPods) {
      problems += printable(concat(node.name, ": ", attemptText(pod),
                                   " began after the backup; `rota kill ", pod.job, "` stops it")) +
                  "\n";
    }
  }
  return table.text(palette) + (problems.empty() ? "" : "\n" + problems);
}

std::string stateText(const StateStatus& state, const Palette& palette) {
  Table facts;
  facts.add({"Position", concat(state.position)});
  facts.add({"Time", timeText(state.time)});
  facts.add({"Digest", state.digest});
  Table jobs = jobTable();
  for (const JobStatus& job : state.jobs) {
    jobs.add(jobRow(job.summary, state.time));
  }
  return facts.text(palette) + "\n" + nodesText(state.nodes, palette) + "\n" + jobs.text(palette);
}

}  // namespace rota
