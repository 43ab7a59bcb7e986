#pragma once

#include <algorithm>

#include "plugins/local/endpoints/sockets.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {

/// Follows whether another program listens on a port, at any of some addresses.
class Probe {
 public:
  Probe(std::vector<std::string> addresses, std::uint16_t port)
      : addresses_(std::move(addresses)), port_(port) {}

  /// Looks again if that is due: seldom once it listens, since the program sees each connection.
  bool listens() {
    if (isDue(due_)) {
      listens_ = std::ranges::any_of(addresses_, [this](const std::string& address) {
        return isListening(address, port_, listens_);
      });
      due_ = instantIn(listens_ ? kSecond : kSecond / 10);
    }
    return listens_;
  }

  std::uint16_t port() const { return port_; }
  Instant due() const { return due_; }

 private:
  std::vector<std::string> addresses_;
  std::uint16_t port_;
  bool listens_ = false;
  Instant due_;
};

}  // namespace rota::local
