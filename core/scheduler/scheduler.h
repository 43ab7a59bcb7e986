#pragma once

#include "core/transaction.h"

namespace rota {

/// Ends each command with the approvals, reservations, preemptions and placements that it allows.
/// docs/scheduling.md has the rules.
class Scheduler {
 public:
  void run(Transaction& txn);

 private:
  /// Whether the open nodes, if idle, could hold a job that waits. It only saves time.
  std::map<JobId, bool> feasible_;
};

}  // namespace rota
