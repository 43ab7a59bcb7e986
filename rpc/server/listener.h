#pragma once

#include <filesystem>

#include "rpc/tcp_socket.h"

namespace rota {

/// Others know a server by its port, so port 0 is the one in `portFile` if that is free, and else
/// one that is picked and written there. Throws as listenOn() does.
kj::AutoCloseFd listenAsBefore(const Address& address, const std::filesystem::path& portFile);

bool listensOnLoopback(int socket);

}  // namespace rota
