#pragma once

// How the launcher talks to the zygote, and to shims.

#include <csignal>
#include <cstdint>

namespace rota::local {

/// The zygote runs as `rota-shim PROTOCOL DIRECTORY`, with a stream socket at kZygoteSocket.
inline constexpr const char* kZygoteProtocol = "zygote-1";
inline constexpr int kZygoteSocket = 3;

/// Precedes each packed ShimRequest. If the request's shim fails, is killed or cannot be forked,
/// the zygote sends the serial back.
struct RequestHeader {
  std::uint64_t serial;
  std::uint64_t size;
};

/// Queued to a shim with a Reason as its value. It needs no room on disk.
inline int stopRequestSignal() { return SIGRTMIN; }

}  // namespace rota::local
