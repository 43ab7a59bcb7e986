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
  void observe(const Event& event);

  /// Stops or marks the gangs that have become silent in every pod, and unmarks those that write.
  void judge(Transaction& txn);

 private:
  void erase(const GangId& gang, const std::string& role, std::uint32_t index);

  std::map<GangId, std::set<std::pair<std::string, std::uint32_t>>> silentPods_;
  std::set<GangId> quieter_;  // Since the last judge().
  std::set<GangId> heard_;
};

}  // namespace rota
