#pragma once

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

/// Without the closed queues that have no jobs left.
std::vector<QueueStatus> queuesOf(const State& state);

/// At the wall time `now`.
std::vector<UsageStatus> usageOf(const State& state, Micros now);

/// `calls` counts those that wait, by job. They are not logged.
std::vector<Demand> demandOf(const State& state, const std::map<JobId, std::uint64_t>& calls = {});

}  // namespace rota
