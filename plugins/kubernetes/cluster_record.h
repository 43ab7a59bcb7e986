#pragma once

#include <filesystem>

#include "core/state.h"
#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

/// Notes in `folder` which cluster and namespace the home's pods are in. Throws std::runtime_error
/// if it has live pods in another, where they would seem to have vanished and be run again.
void recordCluster(const std::filesystem::path& folder, const Connection& connection,
                   const State& state);

}  // namespace rota::kube
