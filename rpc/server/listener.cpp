#include "rpc/server/listener.h"

#include <spdlog/spdlog.h>

#include <fstream>

namespace rota {

kj::AutoCloseFd listenAsBefore(const Address& address, const std::filesystem::path& portFile) {
  if (address.port != 0) {
    return listenOn(address);
  }
  if (std::uint16_t last = 0; std::ifstream(portFile) >> last) {
    try {
      return listenOn({address.host, last});
    } catch (const std::runtime_error& error) {
      spdlog::warn("cannot listen on port {} again: {}; picking another", last, error.what());
    }
  }
  kj::AutoCloseFd socket = listenOn(address);
  std::ofstream(portFile) << localAddressOf(socket.get()).port << '\n';
  return socket;
}

bool listensOnLoopback(int socket) {
  const std::string host = localAddressOf(socket).host;
  return host.starts_with("127.") || host == "::1";
}

}  // namespace rota
