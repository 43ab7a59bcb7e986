#pragma once

#include "tools/replay/what_if/workload.h"

namespace rota::what_if {

/// What a log says arrived, and what its controller made of that. Times are on the log clock.
struct Recording {
  Workload workload;
  GangRuns runs;

  /// Jobs that were never placed, since nothing tells how long they would have run.
  std::size_t leftOut = 0;
};

/// docs/what-if.md says what is kept. Throws Corruption.
Recording recordingOf(const History& history);

}  // namespace rota::what_if
