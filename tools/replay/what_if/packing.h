#pragma once

// The placement experiment of Weng et al., "Beware of Fragmentation", USENIX ATC 2023: how much of
// a cluster's GPUs can be booked by pods that arrive in random order and never leave.

#include "tools/replay/what_if/packers.h"
#include "tools/replay/what_if/schema/results.h"

namespace rota::what_if {

/// Some node must have a GPU, and some pod must want one.
PackingRun runPacking(std::vector<Resources> nodes, const std::vector<Resources>& pods,
                      std::uint64_t seed, const MakePacker& makePacker);

/// There must be a run.
PackingResult summaryOf(const std::string& policy, std::vector<PackingRun> runs);

}  // namespace rota::what_if
