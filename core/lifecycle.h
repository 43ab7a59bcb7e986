#pragma once

// The steps that follow from each other once a pod ends or a user intervenes.

#include "core/transaction.h"

namespace rota {

/// Records the end of a live attempt, and all that follows for its gang and job.
void endAttempt(Transaction& txn, const AttemptKey& key, PodState state, Reason reason,
                const Exit& exit);

void dropReservations(Transaction& txn, JobId id);

/// Stops the job's gangs, once it is pausing or killing.
void stopJob(Transaction& txn, JobId id);

/// Does nothing to a job that is being killed already.
void killJob(Transaction& txn, JobId id, Reason reason, const std::string& by);

/// Archives the job, and releases or fails the jobs that wait for it.
void endJob(Transaction& txn, JobId id, const JobEnded& ended);

}  // namespace rota
