#pragma once

#include "core/engine.h"
#include "test/sim/world/sim_log.h"
#include "test/sim/world/sim_node.h"

namespace rota::sim {

inline constexpr std::uint16_t kFirstPort = 20'000;

/// Begins every key and credential, so that a leak shows.
inline const std::string kCanary = "canary-";

/// A node with one GPU for each of `gpuTypes`. `size.gpu` follows from them.
NodeInfo machine(const std::string& name, Resources size,
                 const std::vector<std::string>& gpuTypes = {});

/// The same as a node of Kubernetes, whose GPUs are all like the first.
NodeInfo asKubernetesNode(const NodeInfo& machine);

/// The real engine between a simulated clock, log and nodes, in the place of rotad.
class World {
 public:
  World() = default;
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() = default;

  bool isUp() const { return engine_ != nullptr; }
  Engine& engine() const { return *engine_; }
  const State& state() const { return engine_->state(); }

  void start();

  /// The oldest `keptBatches` unsynced batches reach the disk, and the rest are lost.
  void crash(std::size_t keptBatches);

  /// Ends the controller if it runs, and starts one on the backup.
  void restore(const SimLog& backup, const Restore& known);

  /// The first node of Kubernetes brings kUnbound with it.
  SimNode& addNode(const NodeInfo& info);

  /// The link of kUnbound is that to the API server, and so to every node of Kubernetes.
  void cut(SimNode& node);
  void heal(SimNode& node);
  bool hasKubernetes() const { return nodes.contains(kUnbound); }
  bool isApiAway() const { return hasKubernetes() && nodes.at(kUnbound).isCut(); }

  /// The reply goes to the witnesses, when the engine lets it.
  void ask(const Request& request);

  /// As on SIGHUP. A later start finds the same file.
  void configure(Config config);

  void attach(const ClientId& client);

  /// The client ends, which a controller that it is not attached to never learns.
  void detach(const ClientId& client);

  /// Its connection falls silent.
  void loseContact(const ClientId& client);

  /// Since when the running controller has been without it.
  Micros awaySince(const ClientId& client) const;
  bool isAttached(const ClientId& client) const { return clients_.contains(client); }

  /// Whether the running controller saw the client end.
  bool sawClose(const ClientId& client) const { return closed_.contains(client); }

  void sync(std::size_t batches);

  /// How long it is until a node or the engine has something to do.
  std::optional<Micros> untilDeadline() const;

  /// Nodes act on their deadlines at once. The engine waits for wakeIfDue().
  void advance(Micros duration);
  bool wakeIfDue();

  /// Syncs, delivers and heeds signals, in order and without faults, until nothing is left to do.
  void drain();

  /// Lets time pass from one deadline to the next, and drains at each.
  void wait(Micros duration);

  Witnesses witnesses;
  Engine::Options options{.version = "sim", .newHomeId = "home"};
  SimClock clock;
  SimLog log{witnesses};
  std::map<std::string, SimNode> nodes;

 private:
  bool drainOnce();
  std::vector<JobResult> answer(const Request& request);

  std::unique_ptr<Engine> engine_;
  std::set<ClientId> clients_;
  std::set<ClientId> closed_;
  std::map<ClientId, Micros> silentSince_;
  Micros upSince_ = 0;
  int keysMade_ = 0;
};

}  // namespace rota::sim
