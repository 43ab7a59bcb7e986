#pragma once

#include "plugins/local/common/layout.h"
#include "plugins/local/local_launcher.h"
#include "plugins/local/schema/shim.h"

namespace rota::local {

struct PreparedNode {
  Layout layout;
  NodeInfo info;
  std::vector<CgroupPlace> cgroups;
  std::vector<Fd> portLocks;
};

/// Makes the node's directory if it is new, and finds out what the machine offers.
PreparedNode prepareNode(const LocalLauncher::Options& options);

}  // namespace rota::local
