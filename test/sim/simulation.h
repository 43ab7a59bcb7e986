#pragma once

#include "test/sim/coverage.h"

namespace rota::sim {

struct Outcome {
  std::string violation;  // Empty if every check held.
  std::string trace;
  std::uint64_t steps = 0;
  std::vector<std::string> events;  // The log, packed.
};

/// Draws a cluster, and then steps of work and faults. When those stop, lets all work end.
Outcome simulate(std::uint64_t seed, Coverage& coverage);

}  // namespace rota::sim
