#pragma once

// What retention removes. docs/retention.md has the rules.

#include <set>

#include "core/log.h"

namespace rota {

/// Nothing that ended more recently is removed, so a client can still resend, or read the output.
inline constexpr Micros kAlwaysKept = 60 * kSecond;

struct EndedItem {
  Micros endedAt = 0;
  std::int64_t bytes = 0;
};

/// What ended before the result is beyond the limit. `otherBytes` count, and cannot be removed.
Micros cutoffFor(const KeepLimit& limit, Micros now, std::vector<EndedItem> items,
                 std::int64_t otherBytes = 0);

/// What a store holds, by size.
class Inventory {
 public:
  /// A position at which the log could begin.
  struct Cut {
    Position position = 0;
    Micros time = 0;
    std::int64_t bytesKept = 0;
  };

  virtual ~Inventory() = default;

  /// The log's start, and then each later snapshot.
  virtual std::vector<Cut> cuts() const = 0;
  virtual std::int64_t bytesOfTasks(JobId job) const = 0;
};

struct PrunePlan {
  Position start = 0;          // The log's new start, if above 0.
  bool wantsSnapshot = false;  // So that recent events can go in their turn.
  std::map<JobId, PrunedJob> jobs{};
  std::set<std::string> environments{};  // That only those jobs use.
  bool leavesMore = false;
};

/// Reads the whole archive, so call it on another thread than the engine's. `state` must be synced.
PrunePlan planPruning(const History& history, const Inventory& inventory, const Snapshot& state,
                      Micros now);

/// The jobs and environments that have come into use since a plan's snapshot.
class NewUses {
 public:
  void observe(const Event& event);

  /// Takes them out of the plan.
  void spare(PrunePlan& plan) const;

 private:
  std::set<JobId> jobs_;
  std::set<std::string> environments_;
};

}  // namespace rota
