#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "plugins/local/common/posix.h"

namespace rota::local {

/// A port that the kernel has chosen. It refuses connections until listen().
class LoopbackPort {
 public:
  LoopbackPort() {
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    if (bind(socket_.get(), generic, size) != 0 ||
        getsockname(socket_.get(), generic, &size) != 0) {
      throwErrno("bind a port");
    }
  }

  std::uint16_t number() const { return ntohs(address_.sin_port); }
  void listen() const { ::listen(socket_.get(), SOMAXCONN); }
  void close() { socket_.reset(); }

 private:
  Fd socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address_{};
};

}  // namespace rota::local
