#pragma once

#include <filesystem>
#include <mutex>

#include "rpc/server/server.h"
#include "tools/dashboard/server/schema/dashboard.h"

namespace rota::dashboard {

inline constexpr Micros kLinkLifetime = 300 * kSecond;
inline constexpr Micros kLoginLifetime = kSecond * 3600 * 24 * 7;

/// One-time links, and the logins that they open. Any thread may call.
class Logins {
 public:
  /// Browsers send a host's cookies to all its ports, and so to any job that listens there. A call
  /// therefore also needs the key, which only the dashboard's own origin can read.
  struct Secrets {
    std::string cookie;
    std::string key;
  };

  /// Logins, but no links, outlast the process in `file`, unless it is empty. They end
  /// when the port changes, since open pages have shown their secrets to whoever took the old one.
  Logins(std::filesystem::path file, std::uint16_t port);

  /// Returns the link's token.
  std::string issue(const Principal& principal, Micros expiresAt);
  std::optional<Secrets> redeem(const std::string& token, Micros now);

  bool knows(const std::string& cookie, Micros now) const;
  std::optional<Principal> principalOf(const Secrets& secrets, Micros now) const;
  void end(const std::string& cookie);

 private:
  const Login* find(const std::string& cookie, Micros now) const;
  void save() const;

  std::filesystem::path file_;
  std::uint16_t port_;
  mutable std::mutex mutex_;
  std::vector<Login> links_;  // With the token's hash in place of the cookie's.
  std::vector<Login> logins_;
};

}  // namespace rota::dashboard
