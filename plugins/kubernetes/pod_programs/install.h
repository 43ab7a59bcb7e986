#pragma once

#include <sys/types.h>

namespace rota::kube {

/// In the tools image: copies the tools that the pod needs into its volume. Only root can add sudo.
void installTools(bool withSudo);

/// Takes on the pod's account for good, and writes the files that its ssh needs from the start.
void installAccess(uid_t uid, gid_t gid);

}  // namespace rota::kube
