#pragma once

// What an OpenSSH client needs to reach the pods of one job, from inside them or from outside.

#include "core/schema/launch.h"

namespace rota::local {

// The files that a config names, in its folder.
inline constexpr const char* kUserKeyName = "id";
inline constexpr const char* kKnownHostsName = "known_hosts";

struct SshHost {
  std::vector<std::string> names;  // Without spaces or wildcards.
  std::string address;
  std::uint16_t port = 0;
};

/// Each peer under its name, and under its role's where that has no other pod, after `prefix`.
std::vector<SshHost> sshHostsOf(const std::vector<Peer>& peers, const std::string& prefix = "");

/// Says nothing of other hosts. `folder` is as ssh expands it: with %% for %, and any ${VARIABLE}.
/// Throws std::invalid_argument for a line break, which a config cannot hold.
std::string sshConfig(const std::vector<SshHost>& hosts, const std::string& user,
                      const std::string& folder);

std::string knownHosts(const std::string& hostPublicKey);

}  // namespace rota::local
