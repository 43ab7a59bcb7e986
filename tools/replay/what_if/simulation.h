#pragma once

#include "tools/replay/what_if/baseline.h"

namespace rota::what_if {

/// Runs until nothing more can start, under the workload's own scheduler or else a baseline. Pods
/// start and stop at once, and none fails.
GangRuns simulate(const Workload& workload, std::optional<Baseline> baseline = {});

}  // namespace rota::what_if
