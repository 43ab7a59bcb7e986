#pragma once

#include <memory>

#include "plugins/local/endpoints/sockets.h"

namespace rota::local {

/// Passes the HTTP requests that show a token to a backend, one for each connection. The token
/// comes as ?token=, which earns a cookie, or as "Authorization: token ..." or "Bearer ...".
class TokenGate {
 public:
  static constexpr const char* kBackendAddress = "127.0.0.1";

  TokenGate(Fd listener, std::string token, std::uint16_t backendPort);

  const Fd& listener() const { return listener_; }

  /// Gives each connection that waits a thread, which may outlive this object.
  void acceptAll();

  /// A secret, which it puts before the path of each request.
  const std::string& backendPath() const;

 private:
  struct Rules;

  Fd listener_;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace rota::local
