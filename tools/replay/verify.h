#pragma once

#include "tools/replay/source.h"

namespace rota {

/// How much verify() found to be in order.
struct Verified {
  Position events = 0;
  std::size_t snapshots = 0;
  std::size_t archivedJobs = 0;
  std::size_t archivedTasks = 0;
  std::string digest;
};

/// Replays the whole log, audits the state on the way, and compares all else that is stored with
/// what the log implies. Throws Corruption, naming a position, at the first thing that is wrong.
Verified verify(const Source& source);

}  // namespace rota
