#pragma once

// Each check changes nothing, and goes by the code with which the daemons look at the same thing.

#include "rpc/client.h"
#include "tools/rota/doctor/schema/findings.h"

namespace rota::doctor {

using Findings = std::vector<Finding>;

/// For a controller, an API server or a trial mount.
inline constexpr std::chrono::seconds kPatience{15};

// node_checks.cpp
Findings checkPrograms();
Findings checkGpus();
Findings checkSsh();
Findings checkStorage();
Findings checkClock();

/// If a daemon runs here, its node among `nodes` says more than this process's own cgroups do.
Findings checkCgroups(const std::vector<NodeStatus>& nodes);

// disk_checks.cpp
Findings checkDisk(const std::filesystem::path& home);

// controller_checks.cpp
struct ControllerFindings {
  Findings findings{};
  std::vector<NodeStatus> nodes{};
};
ControllerFindings checkController(const Client::Options& options);
Findings checkCredential(const std::filesystem::path& file);

// kubeconfig_check.cpp
Findings checkKubeconfig(const std::string& file, const std::string& space);

}  // namespace rota::doctor
