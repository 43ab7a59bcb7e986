#include "plugins/local/common/access_files.h"

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/ssh_config.h"

namespace rota::local {
namespace {

/// Each key's type and body alone, so that nothing in a comment can become a key or an option.
std::string authorizedKeys(const PodAccess& access) {
  std::string text = access.keys.userPublicKey + "\n";
  for (std::string key : access.sshKeys) {
    std::ranges::replace_if(key, [](unsigned char c) { return c < ' '; }, ' ');
    if (const auto words = split(key, ' '); words.size() >= 2) {
      text += concat(words[0], " ", words[1], "\n");
    }
  }
  return text;
}

/// One config cannot serve both cases: ssh reads every file that it includes, whatever the host.
/// The folder reaches the config as a variable, since a config cannot spell every path.
std::string sshScript(const std::vector<SshHost>& hosts, const Path& folder,
                      const std::string& client) {
  std::vector<std::string> patterns;
  for (const SshHost& host : hosts) {
    std::ranges::transform(host.names, std::back_inserter(patterns), asShellWord);
  }
  std::string script = R"(#!/bin/sh
# Reaches the job's pods by their names, and is plain ssh for any other host.
)";
  if (!patterns.empty()) {
    script += concat(R"(find_host() {
  while getopts :B:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w: rota_host; do :; done
  shift $((OPTIND - 1))
  rota_host=${1#ssh://}
}
find_host "$@"
case ${rota_host##*@} in
)",
                     joined(patterns, "|"), ")\n  export ROTA_SSH=", asShellWord(folder / "ssh"),
                     "\n  unset LD_LIBRARY_PATH # It may lead to another OpenSSL than ssh's.",
                     "\n  exec ", client, " -F \"$ROTA_SSH/config\" \"$@\"\nesac\n");
  }
  if (client != kSshClient) {
    script += concat("[ ! -x ", kSshClient, " ] || exec ", kSshClient, " \"$@\"\n");
  }
  return concat(script, "exec ", client, " \"$@\"\n");
}

std::string copierScript(const Path& program, const Path& folder) {
  return concat("#!/bin/sh\nexec ", program.string(), " -S ", asShellWord(folder / "bin/ssh"),
                " \"$@\"\n");
}

}  // namespace

std::vector<PodFile> accessFiles(const PodAccess& access, const Path& folder,
                                 const std::string& owner, const Path& client) {
  if (std::ranges::count(access.endpoints, EndpointKind::ssh, &EndpointSpec::kind) == 0) {
    return {};
  }
  const auto hosts = access.peers ? sshHostsOf(access.peers->peers) : std::vector<SshHost>();
  // A peer that is not up yet is tried once a second.
  const std::string config = "ConnectionAttempts 60\n" +
                             sshConfig(hosts, owner, "${ROTA_SSH}/id", "${ROTA_SSH}/known_hosts");
  return {{kHostKeyFile, access.keys.hostKey},
          {kAuthorizedKeysFile, authorizedKeys(access)},
          {"ssh/id", access.keys.userKey},
          {"ssh/known_hosts", knownHosts(access.keys.hostPublicKey)},
          {"ssh/config", config},
          {"bin/ssh", sshScript(hosts, folder, client), true},
          {"bin/scp", copierScript(client.parent_path() / "scp", folder), true},
          {"bin/sftp", copierScript(client.parent_path() / "sftp", folder), true}};
}

}  // namespace rota::local
