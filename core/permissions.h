#pragma once

// Who may do what to a job, as it now is. The decisions and the dashboard's buttons ask the same.

#include "core/caller.h"
#include "core/schema/commands.h"

namespace rota {

std::uint32_t highestPriorityFor(const Caller& caller, const Queue& queue);

/// `queue` is the job's. A request that passes may still be refused for its figures, and a retry
/// for what has changed around the job.
std::optional<Refusal> refuseAction(const Caller& caller, const Queue& queue, const Job& job,
                                    JobAction action);
std::optional<Refusal> refuseScaling(const Caller& caller, const Queue& queue, const Job& job);

}  // namespace rota
