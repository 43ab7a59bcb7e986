#include "tools/replay/what_if/question.h"

#include <algorithm>

#include "core/scheduler/policy.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "tools/common/program.h"

namespace rota::what_if {

QuotaChange parseQuotaChange(const std::string& text) {
  const std::size_t colon = text.find(':');
  QuotaChange change{text, colon == std::string::npos ? JobSpec().queue : text.substr(0, colon)};
  const std::string limits = text.substr(colon + 1);
  if (limits == "none") {
    return change;
  }
  for (const std::string_view limit : split(limits, ',')) {
    const auto parts = split(limit, '=');
    if (parts.size() != 2) {
      throw std::invalid_argument(inQuotes(text) + " is no quota; write gpu=16 or research:none");
    }
    if (parts[0] == "gpu") {
      change.quota.gpu = parseThousandths(parts[1]);
    } else if (parts[0] == "cpu") {
      change.quota.cpu = parseThousandths(parts[1]);
    } else if (parts[0] == "memory") {
      change.quota.memory = parseBytes(parts[1]);
    } else {
      change.quota.custom.push_back(parseAmount(limit));
    }
  }
  std::ranges::sort(change.quota.custom);
  return change;
}

std::pair<std::uint64_t, std::uint64_t> parseSeeds(const std::string& text) {
  const auto ends = split(text, '-');
  const std::pair seeds(parseCount(ends.front()), parseCount(ends.back()));
  if (ends.size() > 2 || seeds.first > seeds.second) {
    throw std::invalid_argument(inQuotes(text) + " is no range; write 42-51");
  }
  return seeds;
}

std::vector<std::string> policiesNamed(const std::string& text, std::string_view baselines) {
  std::vector<std::string> names;
  if (text != "default") {
    for (const std::string_view name : split(text, ',')) {
      names.emplace_back(trimmed(name));
    }
  }
  if (const auto problem = problemWithPolicies(names)) {
    throw ProgramError(kExitUsage, "--policy: " + *problem,
                       concat("Give a list of Rota's policies, or default, or one baseline: ",
                              baselines, ".\nRepeat --policy to compare several."));
  }
  return names;
}

}  // namespace rota::what_if
