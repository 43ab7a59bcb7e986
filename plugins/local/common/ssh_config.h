#pragma once

// What an OpenSSH client needs to reach the pods of one job, from inside them or from outside.

#include "core/schema/launch.h"

namespace rota::local {

struct SshHost {
  std::vector<std::string> names;  // Without spaces or wildcards.
  std::string address;
  std::uint16_t port = 0;
  std::vector<std::string> proxy{};  // A command that connects in ssh's place.

  /// The account to log in to, if the server is not Rota's. Its host key is then unknown, so only
  /// the proxy vouches for it.
  std::string foreignUser{};
};

/// Each peer under its name, and under its role's where that has no other pod, after `prefix`.
std::vector<SshHost> sshHostsOf(const std::vector<Peer>& peers, const std::string& prefix = "");

/// Says nothing of other hosts. ssh expands % and ${VARIABLE} in the two paths. Throws
/// std::invalid_argument for a line break, which a config cannot hold.
std::string sshConfig(const std::vector<SshHost>& hosts, const std::string& user,
                      const std::string& keyFile, const std::string& knownHostsFile);

/// With each % kept from ssh's expansion.
std::string unexpanded(const std::string& text);

std::string asShellWord(const std::string& text);

std::string knownHosts(const std::string& hostPublicKey);

}  // namespace rota::local
