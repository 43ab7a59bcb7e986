#pragma once

#include "core/transaction.h"

namespace rota {

/// The live attempts that have been silent for their stall limit. Output is not logged, and neither
/// is this: each node says it again when it joins.
class Silences {
 public:
  void set(const State& state, const AttemptKey& key, bool silent);
  void observe(const Event& event);

  /// Stops or marks the gangs that have become silent in every pod, and unmarks those that write.
  void judge(Transaction& txn);

 private:
  using GangId = std::pair<JobId, TaskId>;

  std::map<GangId, std::set<std::pair<std::string, std::uint32_t>>> silentPods_;
  std::set<GangId> changed_;
};

}  // namespace rota
