#pragma once

// The engine's answers as lines of text, with every sentence that a user would be shown.

#include "core/schema/status.h"

namespace rota::sim {

std::string textOf(const JobStatus& status);
std::string textOf(const Explanation& why, Micros now);
std::string textOf(const std::vector<Demand>& demand);
std::string textOf(const std::vector<QueueStatus>& queues, const std::vector<UsageStatus>& usage);
std::string textOf(const NodeStatus& node);

}  // namespace rota::sim
