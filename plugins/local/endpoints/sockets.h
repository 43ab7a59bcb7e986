#pragma once

// TCP on this machine. Addresses are numeric, but for the node's own.

#include <cstdint>

#include "core/wording.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

/// IPv4 first. Throws if there is none.
std::vector<std::string> addressesOf(const std::string& host);

/// Where to listen so as to be reached under the node's address.
std::string listeningAddress(const std::string& host);

/// It never blocks. Port 0 picks a free one. Throws on failure.
Fd listenAt(const std::string& address, std::uint16_t port);
std::uint16_t portOf(const Fd& socket);

/// None if no connection waits.
Fd acceptFrom(const Fd& listener);

/// `wanted`, or for 0 any, for a program that listens by itself. Throws if it is in use.
std::uint16_t freePort(const std::string& address, std::uint16_t wanted);

/// None, with errno set, if that fails.
Fd connectTo(const std::string& address, std::uint16_t port);

/// Whether something listens, even if it is too busy to take the connection.
bool isListening(const std::string& address, std::uint16_t port, bool wasListening);

/// Whether this account listens at exactly this address and port, which keeps every other off it.
bool isOwnListener(const std::string& address, std::uint16_t port);

}  // namespace rota::local
