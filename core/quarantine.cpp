#include "core/quarantine.h"

#include <algorithm>

#include "core/node.h"
#include "core/wording.h"

namespace rota {
namespace {

/// Faulty jobs can look like faulty nodes, and must not be able to close the cluster.
bool mayQuarantineAnother(const Cluster& cluster) {
  constexpr std::size_t kNodesForEach = 10;
  std::size_t quarantined = 0;
  std::size_t inService = 0;
  for (const auto& [name, node] : cluster.nodes) {
    quarantined += node.mode == NodeMode::quarantined ? 1 : 0;
    inService += isInService(node) ? 1 : 0;
  }
  const std::size_t byDefault = std::max<std::size_t>((inService + quarantined) / kNodesForEach, 1);
  return inService > 1 && quarantined < cluster.quarantine.most.value_or(byDefault);
}

}  // namespace

std::vector<std::string> nodesAtFault(const Gang& gang) {
  if (gang.unfinishedPods > 0) {
    return {};
  }
  std::vector<std::string> nodes = gang.failedOn;
  for (const Pod& pod : gang.pods) {
    std::erase(nodes, pod.booking.node);
  }
  return nodes;
}

void suspect(Transaction& txn, const std::string& name, JobId job) {
  const Cluster& cluster = txn.state().cluster;
  const Node& node = txn.state().node(name);
  const std::uint32_t enough = cluster.quarantine.after;
  if (enough == 0 || node.mode != NodeMode::enabled) {
    return;
  }
  if (node.suspicions.size() < enough && std::ranges::count(node.suspicions, job) == 0) {
    txn.emit(job, NodeSuspected{name});
  }
  if (node.suspicions.size() >= enough && mayQuarantineAnother(cluster)) {
    txn.emit({},
             NodeModeSet{name, NodeMode::quarantined, "",
                         concat(node.suspicions.size() == 1 ? "job " : "jobs ",
                                joined(node.suspicions), " failed there and finished elsewhere")});
  }
}

}  // namespace rota
