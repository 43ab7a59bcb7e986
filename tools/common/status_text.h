#pragma once

// Status records as printable text. Functions that take a Palette return whole lines.

#include "core/schema/status.h"
#include "tools/common/terminal.h"

namespace rota {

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

/// HOST:PORT, with an IPv6 address in brackets.
std::string addressText(const std::string& host, std::uint16_t port);

/// ssh, or api:8000 on web
std::string endpointText(const EndpointSpec& endpoint);

/// Those that are set, with semicolons between them. Without the quota.
std::string rulesText(const QueueRules& rules);

/// An empty table for jobRow().
Table jobTable();
std::vector<Cell> jobRow(const JobSummary& job, Micros now);

std::string jobText(const JobStatus& job, const Palette& palette);
std::string explanationText(const Explanation& why, const Palette& palette,
                            std::optional<TaskId> task = {});
/// worker-0 of job 12, task 3, attempt 2
std::string attemptText(const AttemptKey& key);

std::string nodesText(const std::vector<NodeStatus>& nodes, const Palette& palette);
std::string stateText(const StateStatus& state, const Palette& palette);

}  // namespace rota
