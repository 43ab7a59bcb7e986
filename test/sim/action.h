#pragma once

#include "test/sim/random.h"
#include "test/sim/world/world.h"

namespace rota::sim {

/// One thing that can happen in a step.
struct Action {
  std::string name;
  std::uint32_t weight = 1;

  /// False, with nothing changed, if it cannot happen now.
  std::function<bool()> happen;
};

using Actions = std::vector<Action>;

/// What makes work advance: syncs, deliveries, time, and processes that end.
Actions progressActions(World& world, Random& random);

/// What users do.
Actions workloadActions(World& world, Random& random);

/// What admins do.
Actions adminActions(World& world, Random& random);

/// Backups, restores and retention.
Actions upkeepActions(World& world, Random& random);

/// What executors, actors and the broker ask.
Actions workerActions(World& world, Random& random);

inline const std::string kMend = "a fault ends";

/// What goes wrong, and kMend.
Actions faultActions(World& world, Random& random);

/// Ends every fault that is in force.
void repair(World& world);

/// Some nodes have it, and some queues allow it.
inline const std::string kSharedFolder = "/sets";

NodeInfo drawMachine(const std::string& name, Random& random);
NodeInfo drawKubernetesNode(const NodeInfo& machine, Random& random);
JobSpec drawSpec(Random& random, JobId lastJob);
void drawImage(JobSpec& spec, Random& random);
EndpointSpec drawEndpoint(Random& random);
Config drawConfig(Random& random);

/// Bob is an admin of some queues, and root of the cluster.
inline Caller drawCaller(Random& random) {
  return random.among<Caller>({{"ann"}, {"ann"}, {"bob"}, {"root", true}});
}

inline SimNode& drawNode(World& world, Random& random) { return random.pick(world.nodes).second; }

}  // namespace rota::sim
