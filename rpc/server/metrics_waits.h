#pragma once

#include <unordered_map>

#include "core/engine.h"

namespace rota {

/// How long jobs have waited for room. It keeps nothing for a wait that began with a submission or
/// a change of condition, since the job's record has that time.
///
/// A job waits while a gang of it would be placed if there were room. Each placement ends one wait,
/// so an array's next task waits from when the last was placed.
class WaitTimes {
 public:
  explicit WaitTimes(const Engine& engine) : engine_(engine), began_(engine.logClock()) {}

  /// Give it every event, as an Engine::Observer gets it. Returns the wait that a placement ends.
  std::optional<Micros> observe(const Event& event, const Job* job);

  /// By queue, among the jobs that are first in line with their owner, shape and priority.
  std::map<std::string, Micros> longest() const;

 private:
  Micros waitOf(const Job& job) const;

  const Engine& engine_;
  Micros began_;
  std::unordered_map<JobId, Micros> starts_;  // On the log clock.
};

}  // namespace rota
