#pragma once

#include "core/transaction.h"

namespace rota {

/// Ends each command with the approvals, reservations, preemptions and placements that it allows.
/// docs/scheduling.md has the rules.
class Scheduler {
 public:
  void run(Transaction& txn);

 private:
  /// Waiting jobs that the open nodes could not hold if idle. It saves time, and changes no result.
  std::set<JobId> infeasible_;
};

}  // namespace rota
