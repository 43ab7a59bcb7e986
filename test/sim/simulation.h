#pragma once

#include "test/sim/coverage.h"

namespace rota::sim {

struct Outcome {
  std::string violation;  // Empty if every check held.
  std::string trace;
  std::uint64_t steps = 0;
  std::vector<std::string> events;  // The log, packed.
};

enum class Tracing : std::uint8_t { off, on };

/// Draws a cluster, and then steps of work and faults. When those stop, lets all work end.
/// Every fifth seed adds backups, restores and retention, and every fourth warm workers.
Outcome simulate(std::uint64_t seed, Coverage& coverage, Tracing tracing = Tracing::off);

}  // namespace rota::sim
