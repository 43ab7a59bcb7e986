#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct mg_connection;
struct mg_context;

namespace rota::local {

/// Serves HTTP, on threads of its own, and passes the requests that show a token to a backend. The
/// token comes as ?token=, which earns a cookie, or as "Authorization: token ..." or "Bearer ...".
class TokenGate {
 public:
  static constexpr const char* kBackendAddress = "127.0.0.1";

  /// Port 0 picks a free one. Throws if it cannot listen.
  TokenGate(const std::string& address, std::uint16_t port, std::string token,
            std::uint16_t backendPort);
  TokenGate(const TokenGate&) = delete;
  TokenGate& operator=(const TokenGate&) = delete;

  std::uint16_t port() const { return port_; }

  /// A secret, which it puts before the path of each request.
  const std::string& backendPath() const { return backendPath_; }

 private:
  int answer(mg_connection* connection) const;
  int forward(mg_connection* connection, const std::string& extraHeader) const;

  std::uint16_t port_;
  std::uint16_t backendPort_;
  std::string token_;
  std::string backendPath_;
  std::string cookieName_;
  std::string cookie_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace rota::local
