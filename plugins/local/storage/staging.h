#pragma once

// File systems that the host has not mounted. They are mounted first in a namespace of the pod's
// keeper, on folders of the daemon's, so the host never has them and they end with the pod.
// These calls come before the keeper takes on the owner's account. All throw on failure.

#include "plugins/local/common/posix.h"
#include "plugins/local/shim/account.h"

namespace rota::local {

/// From here on, no other process sees what this one mounts.
void leaveHostMounts();

/// Throws if mountNfs() cannot work on this machine.
void checkNfs();

/// `source` is SERVER:/EXPORT.
void mountNfs(const std::string& source, const Path& point, bool readOnly);

/// Mounts a FUSE file system that only `owner` can enter, and returns the end that serves it.
Fd mountFuse(const Path& point, const Account& owner, bool readOnly);

}  // namespace rota::local
