#pragma once

// The endpoints and ports that a spec asks for.

#include "core/checking.h"

namespace rota {

/// These stop at the first problem, through checking::reject().
void resolveEndpoint(EndpointSpec& endpoint, const JobSpec& spec, const checking::Path& field);
void resolveEndpoints(JobSpec& spec);

inline constexpr std::size_t kMaxEndpoints = 32;

/// What is wrong with these being the job's, if they make too many endpoints on its pods.
std::optional<std::string> problemWithCount(const std::vector<EndpointSpec>& endpoints,
                                            const JobSpec& spec);

/// Whether that pod has the endpoint.
bool isOn(const EndpointSpec& endpoint, const JobSpec& spec, const std::string& role,
          std::uint32_t index);

/// Whether the role's first pod in each gang books that very number.
inline bool fixesPortOf(const EndpointSpec& endpoint, const Role& role) {
  return endpoint.port && endpoint.role == role.name;
}

/// ROTA_PORT_NAME
std::string portVariable(const std::string& name);

}  // namespace rota
