#pragma once

// Where in a log a user points.

#include "tools/replay/source.h"

namespace rota {

/// A position, or a time.
struct Moment {
  std::optional<Position> position{};

  /// The first and last microsecond that the time's digits cover.
  Micros earliest = 0;
  Micros latest = 0;
};

/// 340, 2026-03-01T09:30:00Z, "2026-03-01 09:30" in local time, or "10m ago". Throws
/// std::invalid_argument.
Moment parseMoment(const std::string& text, Micros now);

/// Of the last event at or before the moment; without one, the log's last. Where the wall clock
/// went back and passed a time twice, it is either. Throws ProgramError outside the log.
Position positionAt(const Source& source, const std::optional<Moment>& moment);

/// Of the last event before the moment; without one, or if it is pruned, the log's start.
Position positionBefore(const Source& source, const std::optional<Moment>& moment);

/// The position must be in the log.
Event eventAt(const History& history, Position position);

/// Of the command that wrote the event. The state's invariants hold only there.
Position lastEventOfCommand(const History& history, Position position);

}  // namespace rota
