#pragma once

#include "core/schema/launch.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

/// Does one of the launch's copies. Call it as the owner, in the pod's view. Pods that have the
/// same `turns` file open take turns at a destination on this node. Throws on failure.
void runCopy(const Launch& launch, const Copy& copy, const Path& scratch, const Fd& turns);

}  // namespace rota::local
