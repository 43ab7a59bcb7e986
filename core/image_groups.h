#pragma once

// A runtime gives a container each group that its image lists for its uid, and an image is its
// user's own. Newer runtimes can be told not to, and older ones refuse a pod that tells them so.

#include "core/state.h"

namespace rota {

/// In NodeInfo::features, of a node that can leave those groups out.
inline constexpr std::string_view kStrictGroups = "strictGroups";

/// In a launch's KubernetesRules::allow, if its pod may come to a node that cannot.
inline constexpr std::string_view kImageGroups = "imageGroups";

bool canHaveStrictGroups(const Cluster& cluster, const Gang& gang);

}  // namespace rota
