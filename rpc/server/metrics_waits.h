#pragma once

#include <unordered_map>

#include "core/engine.h"

namespace rota {

/// Since when each job has waited for room, on the log clock. The state does not keep that.
///
/// A job waits while a gang of it would be placed if there were room. Each placement ends one wait,
/// so an array's next task waits from when the last was placed.
class WaitTimes {
 public:
  /// Estimates the waits that began before this start of the controller.
  explicit WaitTimes(const Engine& engine);

  /// Give it every event, as an Engine::Observer gets it. Returns the wait that a placement ends.
  std::optional<Micros> observe(const Event& event, const Job* job);

  std::optional<Micros> earliestIn(const std::string& queue) const;

 private:
  using Starts = std::multiset<Micros>;

  struct Wait {
    Starts* ofQueue;
    Starts::iterator start;
  };

  void begin(const Job& job, Micros start);

  std::map<std::string, Starts> byQueue_;
  std::unordered_map<JobId, Wait> byJob_;
};

}  // namespace rota
