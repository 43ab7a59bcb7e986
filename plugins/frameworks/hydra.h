#pragma once

// Hydra is the launcher of MPICH and of Intel MPI.

#include "plugins/frameworks/ssh_launch.h"

namespace rota::frameworks {

/// The script on each pod's PATH that Hydra is to run in place of ssh.
inline const std::string kHydraSsh = "rota-hydra-ssh";

/// Hydra has its proxies call back to the host's name, which other nodes may not know. This script
/// gives them the pod's address instead.
void addHydraSsh(const PlacedJob& job, std::uint32_t rank, PodSetup& pod);

/// Hydra lays its own environment over each rank's. These lines of shell take from it what is true
/// of the launcher alone, such as its GPUs.
std::string forgetLauncher(const PlacedJob& job, const PodSetup& pod);

}  // namespace rota::frameworks
