#pragma once

// Questions about a job's endpoints.

#include "core/schema/records.h"

namespace rota {

bool hasEndpoints(const Job& job);

/// The spec's, and those that were added up to that position.
std::vector<EndpointSpec> endpointSpecsOf(const Job& job, Position upTo = UINT64_MAX);

const std::map<std::string, Endpoint>& endpointsOf(const Job& job);

/// The endpoint of that pod, as it is before any event. The pod must be one that has it.
Endpoint endpointFor(const Job& job, const EndpointSpec& spec, TaskId task, const std::string& role,
                     std::uint32_t index);

/// Its latest attempt, or null.
const Pod* podOf(const Job& job, const Endpoint& endpoint);

/// Null unless the pod has an ssh endpoint.
const Endpoint* sshEndpointOf(const Job& job, const Gang& gang, const Pod& pod);

/// A live pod of the gang that takes no logins yet, and is not itself waiting for that. Or null.
const Pod* firstWithoutSsh(const Job& job, const Gang& gang);

/// Where the job's JobKeys are among the secrets.
std::string keysReference(JobId job);

}  // namespace rota
