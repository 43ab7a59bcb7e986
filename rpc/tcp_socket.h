#pragma once

#include <kj/io.h>

#include <chrono>
#include <string>

namespace rota {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  /// HOST:PORT, with an IPv6 address in brackets. Throws std::invalid_argument.
  static Address parse(const std::string& text);
  std::string text() const;
};

// These throw std::runtime_error with the bare cause. Their sockets do not block.

/// Looks the host up, and waits up to `timeout` for each of its addresses.
kj::AutoCloseFd connectTo(const Address& address, std::chrono::milliseconds timeout);
kj::AutoCloseFd listenOn(const Address& address);

/// Numeric. The host is empty if the connection has broken.
Address localAddressOf(int socket);
Address peerAddressOf(int socket);

/// Sends without delay, and fails the connection once the peer's machine has been silent for
/// `limit`. Kernels answer the probes, so a peer that is only suspended is not silent.
void tuneConnection(int socket, std::chrono::seconds limit);

}  // namespace rota
