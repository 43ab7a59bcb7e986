#pragma once

// The files behind a pod's ssh, in both directions.

#include "core/schema/launch.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

inline constexpr const char* kSshClient = "/usr/bin/ssh";
inline constexpr const char* kSshServer = "/usr/sbin/sshd";

// In the pod's folder.
inline constexpr const char* kHostKeyFile = "ssh/host_key";
inline constexpr const char* kAuthorizedKeysFile = "ssh/authorized_keys";

/// Keys, a config with the pod's peers, and bin/ssh, bin/scp and bin/sftp. None without an ssh
/// endpoint. `folder` is absolute. Replace each file by a rename: a login may be reading it.
std::vector<PodFile> accessFiles(const PodAccess& access, const Path& folder,
                                 const std::string& owner, const Path& client = kSshClient);

}  // namespace rota::local
