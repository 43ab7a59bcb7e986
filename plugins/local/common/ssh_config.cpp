#include "plugins/local/common/ssh_config.h"

#include <set>
#include <stdexcept>

#include "core/wording.h"

namespace rota::local {
namespace {

/// All pods of a job have one host key, whatever their address and port.
constexpr std::string_view kHostKeyAlias = "rota-pod";

std::string replacing(const std::string& text, char special, std::string_view with) {
  std::string result;
  for (const char& c : text) {
    result += c == special ? with : std::string_view(&c, 1);
  }
  return result;
}

void refuseLineBreak(const std::string& text) {
  if (text.find_first_of("\r\n") != std::string::npos) {
    throw std::invalid_argument("an ssh config cannot hold the line break in " + text);
  }
}

std::string proxyLine(const std::vector<std::string>& command) {
  std::string words;
  for (const std::string& word : command) {
    refuseLineBreak(word);
    words += " " + unexpanded(asShellWord(word));
  }
  return command.empty() ? "" : concat("  ProxyCommand", words, "\n");
}

std::string configWord(const std::string& text) {
  refuseLineBreak(text);
  return concat("\"", replacing(replacing(text, '\\', "\\\\"), '"', "\\\""), "\"");
}

/// Of two settings, ssh takes the first.
std::string foreignLines(const SshHost& host) {
  return host.foreignUser.empty() || host.proxy.empty()
             ? ""
             : concat("  User ", configWord(host.foreignUser),
                      "\n  UserKnownHostsFile /dev/null\n  StrictHostKeyChecking no\n");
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
                      const std::string& keyFile, const std::string& knownHostsFile) {
  // The default key exchange takes several times as long as all the rest of a login.
  const std::string settings = concat(
      "  User ", configWord(user), "\n  IdentityFile ", configWord(keyFile),
      "\n  UserKnownHostsFile ", configWord(knownHostsFile), "\n  HostKeyAlias ", kHostKeyAlias, R"(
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
    config += concat("Host ", joined(host.names, " "), "\n  HostName ",
                     configWord(unexpanded(host.address)), "\n  Port ", host.port, "\n",
                     proxyLine(host.proxy), foreignLines(host), settings);
  }
  return config;
}

std::string unexpanded(const std::string& text) { return replacing(text, '%', "%%"); }

std::string asShellWord(const std::string& text) {
  return concat("'", replacing(text, '\'', "'\\''"), "'");
}

std::string knownHosts(const std::string& hostPublicKey) {
  return concat(kHostKeyAlias, " ", hostPublicKey, "\n");
}

}  // namespace rota::local
