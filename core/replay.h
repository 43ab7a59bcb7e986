#pragma once

#include <limits>

#include "core/log.h"
#include "core/state.h"

namespace rota {

inline constexpr Position kEndOfLog = std::numeric_limits<Position>::max();

struct Replayed {
  State state;
  Position snapshotPosition = 0;
};

/// The state at `position`, or at the log's end if that comes first: the nearest snapshot, and the
/// events after it. Throws Corruption, naming the position, at a gap or an event that cannot apply,
/// and std::out_of_range before the log's start.
Replayed replay(const History& history, Position position = kEndOfLog);

}  // namespace rota
