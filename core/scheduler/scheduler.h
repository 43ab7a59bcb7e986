#pragma once

#include "core/scheduler/news.h"
#include "core/transaction.h"

namespace rota {

/// Ends each command with the approvals, reservations, preemptions and placements that it allows.
/// docs/scheduling.md has the rules.
class Scheduler {
 public:
  /// Must see every event as it is applied, its own too.
  void observe(const State& state, const Event& event) { news_.observe(state, event); }
  void run(Transaction& txn);

 private:
  News news_;
  bool heldBack_ = false;  // A policy ended the last pass before all were stuck.

  /// Whether the open nodes, if idle, could hold a job that waits. It only saves time.
  std::map<JobId, bool> feasible_;
};

}  // namespace rota
