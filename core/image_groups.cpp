#include "core/image_groups.h"

#include <algorithm>

#include "core/node.h"

namespace rota {

bool canHaveStrictGroups(const Cluster& cluster, const Gang& gang) {
  const auto isStrict = [](const Node& node) {
    return std::ranges::count(node.info.features, kStrictGroups) > 0;
  };
  if (!gang.delegated) {
    return std::ranges::all_of(
        gang.pods, [&](const Pod& pod) { return isStrict(cluster.nodes.at(pod.booking.node)); });
  }
  bool knowsNodes = false;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.info.kubernetes && name != kUnbound && node.state != NodeState::lost) {
      if (!isStrict(node)) {
        return false;
      }
      knowsNodes = true;
    }
  }
  return knowsNodes;
}

}  // namespace rota
