#pragma once

#include "plugins/local/local_launcher.h"
#include "tools/common/command_line.h"

namespace rota {

/// The flags that describe a machine as a node. They write to `node`, which must outlive them.
std::vector<Flag> nodeFlags(LocalLauncher::Options& node);

}  // namespace rota
