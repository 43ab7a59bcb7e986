#pragma once

// The parts of status records as phrases, for tables and messages.

#include <algorithm>

#include "core/schema/status.h"
#include "core/wording.h"
#include "tools/common/terminal.h"

namespace rota {

/// Of a job's, pod's, endpoint's or node's state.
Colour colourOf(const std::string& state);
inline Cell stateCell(const std::string& state) { return {state, colourOf(state)}; }

/// Each value after its label, without those that are empty.
std::string phrasesText(std::initializer_list<std::pair<const char*, std::string>> phrases);

template <typename Record>
std::string listText(const std::vector<Record>& records, std::string (*textOf)(const Record&)) {
  std::vector<std::string> parts(records.size());
  std::ranges::transform(records, parts.begin(), textOf);
  return joined(parts, ", ");
}

/// Local time, to the second.
std::string timeText(Micros time);

/// 0,1,4
template <typename Number>
std::string numbersText(const std::vector<Number>& numbers) {
  std::string text;
  for (const Number number : numbers) {
    text += (text.empty() ? "" : ",") + std::to_string(number);
  }
  return text;
}

/// As a shell would take it.
std::string commandText(const std::vector<std::string>& command);

inline std::string orDash(const std::string& text) { return text.empty() ? "-" : text; }

/// rack=a1, zone=west
std::string labelsText(const std::vector<Variable>& labels);

/// cpu 4, gpu 2 (A100)
std::string shapeText(const Resources& resources, const std::string& gpuType);

/// ssh, or api:8000 on web
std::string endpointText(const EndpointSpec& endpoint);

/// /data from volume sets (read-only)
std::string mountText(const Mount& mount);

/// gpu=a100:NoSchedule
std::string taintText(const Taint& taint);

/// Those that are set, with semicolons between them. Without the quota.
std::string rulesText(const QueueRules& rules);

/// worker-0 of job 12, task 3, attempt 2
std::string attemptText(const AttemptKey& key);

}  // namespace rota
