#include "core/scheduler/ask.h"

#include <algorithm>

#include "core/job.h"
#include "core/kubernetes.h"
#include "core/node.h"
#include "core/workers.h"

namespace rota {
namespace {

/// " nvidia a100 sxm4 "
std::string wordsOf(std::string_view text) {
  std::string words = " ";
  for (const char c : text) {
    if (std::string_view(" -_").find(c) == std::string_view::npos) {
      words += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words.back() == ' ' ? words : words + ' ';
}

}  // namespace

Ask askOf(const Cluster& cluster, const Job& job) {
  const QueueRules& rules = cluster.queues.at(specOf(job).queue).rules;
  Needs needs = needsOf(askedOf(job), rules.storage);
  if (isOnDemand(job)) {
    needs.emplace_back(feature::kWorkers);
  }
  return {askedOf(job), job.submission->owner, rules.gpuType, std::move(needs),
          tolerationsOf(cluster, specOf(job))};
}

bool isGpuOfType(std::string_view name, std::string_view wanted) {
  return wanted.empty() || wordsOf(name).find(wordsOf(wanted)) != std::string::npos;
}

bool mayUse(const Ask& ask, const Node& node) {
  const JobSpec& spec = ask.spec;
  return (node.info.onlyFor.empty() || node.info.onlyFor == ask.owner) &&
         (!node.info.kubernetes || (hasImage(spec) && node.name != kUnbound &&
                                    firstUntolerated(node.info, ask.tolerations) == nullptr)) &&
         firstUnmet(ask.needs, node.info) == nullptr &&
         !std::ranges::binary_search(spec.excludeNodes, node.name) &&
         (spec.within.empty() || labelOf(node, spec.within) != nullptr) &&
         std::ranges::all_of(spec.nodeSelector, [&node](const Variable& wanted) {
           const std::string* value = labelOf(node, wanted.name);
           return value != nullptr && *value == wanted.value;
         });
}

}  // namespace rota
