#pragma once

// How the launcher talks to the zygote, to shims and to the health checker.

#include <csignal>
#include <cstdint>

#include "core/schema/launch.h"

namespace rota::local {

inline constexpr int kHelperSocket = 3;

/// The zygote runs as `rota-shim PROTOCOL DIRECTORY`, with a stream socket at kHelperSocket.
inline constexpr const char* kZygoteProtocol = "zygote-2";

/// That of a daemon whose programs have been upgraded under it. Its requests name no owner.
inline constexpr const char* kOlderZygoteProtocol = "zygote-1";

/// Precedes each packed ShimRequest. If the request's shim fails, is killed or cannot be forked,
/// the zygote sends the serial back.
struct RequestHeader {
  std::uint64_t serial;
  std::uint32_t size;

  /// The same for all requests of one account. With 0, the shim is new.
  std::uint32_t owner;
};

/// The checker runs as `rota-shim PROTOCOL TIMEOUT COMMAND`, with a packet socket at kHelperSocket.
/// A request is kCheckMark. So is the reply, followed by the problem if there is one.
inline constexpr const char* kCheckerProtocol = "health-1";
inline constexpr char kCheckMark = '?';

/// The probe runs as `rota-shim PROTOCOL`, with a packet socket at kHelperSocket. It sends the name
/// of each storage feature, followed by a space and the cause if that does not work, and ends.
inline constexpr const char* kProbeProtocol = "probe-1";

/// The survey runs as `rota-shim PROTOCOL PATH...`, with the same socket. It sends each path that
/// exists, and ends, having given up on any that takes this long.
inline constexpr const char* kSurveyProtocol = "survey-1";
inline constexpr unsigned kSurveyPatienceSeconds = 20;

/// Queued to a shim with a Reason as its value. It needs no room on disk.
inline int stopRequestSignal() { return SIGRTMIN; }

/// In that signal's `si_errno`, since the shim may have gone on to another attempt. Older daemons
/// leave 0, which names whichever it has.
inline int addresseeOf(std::uint64_t tag) { return static_cast<int>(tag | 1U); }

/// The reports of a pod that can open none of its endpoints.
inline std::vector<EndpointReport> refuseAll(const PodAccess& access, const std::string& problem) {
  std::vector<EndpointReport> reports;
  reports.reserve(access.endpoints.size());
  for (const EndpointSpec& endpoint : access.endpoints) {
    reports.push_back({.name = endpoint.name, .problem = problem});
  }
  return reports;
}

}  // namespace rota::local
