#pragma once

// What a program inside a pod says of its endpoints. The owner can make it say anything.

#include "core/schema/launch.h"

namespace rota::local {

inline constexpr std::size_t kLongestReports = std::size_t{256} << 10;

/// Of a packed FoundAttempt. Throws if it is damaged or too large.
std::vector<EndpointReport> reportsIn(std::string_view record);

/// At most one short report for each endpoint, since all of a node's pods share one message.
std::vector<EndpointReport> reportsFor(const PodAccess& access,
                                       const std::vector<EndpointReport>& told);

}  // namespace rota::local
