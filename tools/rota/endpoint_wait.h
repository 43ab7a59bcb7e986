#pragma once

#include "rpc/client.h"

namespace rota {

using EndpointFilter = std::function<bool(const EndpointStatus&)>;

/// Shows the job after each of its events, until `ready` says so. Throws ProgramError if the job
/// ends first. `ready` may throw too.
JobStatus awaitJob(Client& client, const JobRequest& request,
                   const std::function<bool(const JobStatus&)>& ready);

/// Whether the job has endpoints that `filter` picks, and all of them run. Throws ProgramError if
/// one has stopped, or if the node cannot open it.
bool endpointsRun(const JobStatus& job, const EndpointFilter& filter);

/// The role to enter if none is named: the lead, or if that is scaled to 0, the first with pods.
const Role& roleToEnter(const JobSpec& spec);

/// Throws ProgramError if the job is an array and the request names no task.
void requireTask(const JobStatus& job, const JobRequest& request);

}  // namespace rota
