#include "plugins/local/common/ssh_config.h"

#include <set>
#include <stdexcept>

#include "core/wording.h"

namespace rota::local {
namespace {

/// All pods of a job have one host key, whatever their address and port.
constexpr std::string_view kHostKeyAlias = "rota-pod";

std::string configWord(const std::string& text) {
  std::string word = "\"";
  for (const char c : text) {
    if (c == '\n' || c == '\r') {
      throw std::invalid_argument(concat("an ssh config cannot hold the line break in ", text));
    }
    if (c == '"' || c == '\\') {
      word += '\\';
    }
    word += c;
  }
  return word + '"';
}

std::string roleOfPeer(const Peer& peer) { return peer.name.substr(0, peer.name.rfind('-')); }

}  // namespace

std::vector<SshHost> sshHostsOf(const std::vector<Peer>& peers, const std::string& prefix) {
  std::multiset<std::string> claimed;
  for (const Peer& peer : peers) {
    claimed.insert({peer.name, roleOfPeer(peer)});
  }
  std::vector<SshHost> hosts;
  for (const Peer& peer : peers) {
    hosts.push_back({{prefix + peer.name}, peer.host, peer.port});
    const std::string role = roleOfPeer(peer);
    if (std::next(claimed.lower_bound(role)) == claimed.upper_bound(role)) {
      hosts.back().names.push_back(prefix + role);
    }
  }
  return hosts;
}

std::string sshConfig(const std::vector<SshHost>& hosts, const std::string& user,
                      const std::string& folder) {
  // The default key exchange takes several times as long as all the rest of a login.
  const std::string settings =
      concat("  User ", configWord(user),                                         //
             "\n  IdentityFile ", configWord(concat(folder, "/", kUserKeyName)),  //
             "\n  UserKnownHostsFile ", configWord(concat(folder, "/", kKnownHostsName)),
             "\n  HostKeyAlias ", kHostKeyAlias, R"(
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  UpdateHostKeys no
  IdentitiesOnly yes
  PreferredAuthentications publickey
  KexAlgorithms curve25519-sha256
  LogLevel ERROR
)");
  std::string config;
  for (const SshHost& host : hosts) {
    config += concat("Host ", joined(host.names, " "), "\n  HostName ", configWord(host.address),
                     "\n  Port ", host.port, "\n", settings);
  }
  return config;
}

std::string knownHosts(const std::string& hostPublicKey) {
  return concat(kHostKeyAlias, " ", hostPublicKey, "\n");
}

}  // namespace rota::local
