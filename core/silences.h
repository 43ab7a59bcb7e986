#pragma once

#include "core/job.h"
#include "core/transaction.h"

namespace rota {

/// The live attempts that have been silent for their stall limit. Output is not logged, and neither
/// is this: each node says it again when it joins.
class Silences {
 public:
  void set(const State& state, const AttemptKey& key, bool silent);

  /// Nothing is known of the node's pods until it joins again.
  void forget(const State& state, const std::string& node);
  void observe(const State& state, const Event& event);

  /// Stops or marks the gangs that have become silent in every pod, and unmarks those that write.
  void judge(Transaction& txn);

  /// The log clock at which wake() gives judge() work though nothing has happened.
  std::optional<Micros> nextDeadline() const;
  void wake(Micros now);

 private:
  /// Returns whether the pod was silent.
  bool erase(const GangId& gang, const std::string& role, std::uint32_t index);

  std::map<GangId, std::set<std::pair<std::string, std::uint32_t>>> silentPods_;
  std::set<GangId> quieter_;  // Since the last judge().
  std::set<GangId> heard_;

  // A pod that was not silent as it ended may have been its gang's only writer, so its end counts
  // as output. After a restart, it may have ended just before.
  std::map<GangId, Micros> lastEnd_;
  Micros startClock_ = 0;
  std::set<std::pair<Micros, GangId>> postponed_;
};

}  // namespace rota
