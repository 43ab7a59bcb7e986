#pragma once

// From commands to events, for pools and the jobs that book their workers. A command about a job or
// pod that has ended or is being stopped emits nothing.

#include "core/caller.h"
#include "core/transaction.h"

namespace rota {

/// The job waits for so many more bookings, as far as its replicas allow.
void decideBookingsWanted(Transaction& txn, JobId id, std::uint32_t count);

/// For a booking whose worker runs no call. One with a GPU ends once its worker has exited.
void decideRelease(Transaction& txn, const AttemptKey& booking);

void decideStartWorker(Transaction& txn, JobId id, const std::string& node);
void decideWorkerReady(Transaction& txn, const AttemptKey& worker);
void decideStopWorker(Transaction& txn, const AttemptKey& worker, Reason reason);

/// `calls` names the pool. Without `nodes`, it prestarts on all that it can use.
std::optional<Refusal> decidePrestart(Transaction& txn, const Caller& caller, const Job& calls,
                                      const std::optional<std::vector<std::string>>& nodes);

/// Ends a job of calls as finished.
void decideClose(Transaction& txn, JobId job);

/// Lends a booking that has just been placed to an idle worker on its node, or to a new one.
void bookWorker(Transaction& txn, JobId id, TaskId task);

/// What follows for its partner, once a worker's or a booking's attempt has ended.
void endPartnership(Transaction& txn, const Pod& pod);

void endPoolIfUnused(Transaction& txn, JobId id);

/// A worker and its booking stop together, and a pool's callers end with it. Safe to repeat.
void settleWorkers(Transaction& txn);

}  // namespace rota
