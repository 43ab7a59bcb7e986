#pragma once

// From requests, reports and the fate of pods to the events of endpoints.

#include "core/caller.h"
#include "core/transaction.h"

namespace rota {

std::optional<Refusal> decideAddEndpoint(Transaction& txn, const Caller& caller, const Job& job,
                                         EndpointSpec endpoint);

void decideEndpointsChanged(Transaction& txn, const AttemptKey& key,
                            const std::vector<EndpointReport>& reports);

/// Last in a command: brings endpoints in line with what it has done to their jobs and pods, and
/// stores the keys of jobs that need them from now on.
void settleEndpoints(Transaction& txn, const std::function<JobKeys()>& makeKeys);

/// Just before the job ends.
void closeEndpoints(Transaction& txn, JobId id);

}  // namespace rota
