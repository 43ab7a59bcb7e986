#pragma once

#include "core/transaction.h"

namespace rota {

/// Submits the job's and its queue's `onEnd` commands, as jobs. That is in the command that ends
/// the job, so no crash can come between the two.
void submitOnEnd(Transaction& txn, JobId id, const Submission& job, const JobEnded& ended);

}  // namespace rota
