#pragma once

#include "rpc/server/http_server.h"
#include "tools/common/command_line.h"
#include "tools/dashboard/server/site.h"

namespace rota::dashboard {

/// How browsers reach the dashboard, as far as flags say. Both may be empty.
struct Naming {
  std::string host{};
  std::filesystem::path certificate{};
};

std::vector<Flag> flagsOf(Naming& naming);

struct Entrance {
  Site::Options site;

  /// Absent on loopback, unless a certificate was given.
  std::optional<HttpServer::Identity> identity{};
};

/// For a socket that listens on `host`. Logins, and a certificate that had to be made, are kept in
/// `folder` unless it is empty. Throws ProgramError.
Entrance entranceAt(int socket, const std::string& host, const Naming& naming,
                    const std::filesystem::path& folder);

}  // namespace rota::dashboard
