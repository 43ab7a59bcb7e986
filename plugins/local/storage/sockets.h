#pragma once

// Packets and descriptors between processes.

#include "plugins/local/common/posix.h"

namespace rota::local {

struct PacketSockets {
  PacketSockets();
  Fd near;
  Fd far;
};

/// One byte, with at most two descriptors. Returns false with errno set.
bool sendDescriptors(int socket, const std::vector<int>& descriptors);

/// Waits for what sendDescriptors() sent, and leaves it there for the next caller. Nothing, with
/// errno set, if the sender has gone without sending.
std::optional<std::vector<Fd>> peekDescriptors(int socket);

}  // namespace rota::local
