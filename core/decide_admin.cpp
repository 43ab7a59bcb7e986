#include "core/decide.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMaxNote = 256;

std::optional<NodeMode> modeAfter(NodeAction action) {
  switch (action) {
    case NodeAction::drain:
      return NodeMode::draining;
    case NodeAction::disable:
      return NodeMode::disabled;
    case NodeAction::enable:
      return NodeMode::enabled;
  }
  return std::nullopt;
}

void evict(Transaction& txn, const std::string& node) {
  for (const AttemptKey& key : txn.state().index.capacity.room(node).attempts) {
    if (gangOf(txn.state().job(key.job), key.task).phase == GangPhase::placed) {
      txn.emit(key.job, GangStopping{key.task, Reason::evicted});
    }
  }
}

}  // namespace

void decideConfigure(Transaction& txn, const Config& config, const std::vector<Queue>& queues) {
  const Cluster& cluster = txn.state().cluster;
  if (config.scheduler != cluster.scheduler || config.quarantine != cluster.quarantine ||
      config.kubernetes != cluster.kubernetes || config.retention != cluster.retention) {
    txn.emit({}, ClusterConfigured{config.scheduler, config.quarantine, config.kubernetes,
                                   config.retention});
  }
  std::map<std::string, Queue> wanted = cluster.queues;
  for (auto& [name, queue] : wanted) {
    queue.closed = true;
  }
  for (const Queue& queue : queues) {
    wanted[queue.name] = queue;
  }
  for (const auto& [name, queue] : wanted) {
    if (!cluster.queues.contains(name) || cluster.queues.at(name) != queue) {
      txn.emit({}, QueueConfigured{queue});
    }
  }
}

std::optional<Refusal> decideControlNodes(Transaction& txn, const Caller& caller,
                                          const NodeRequest& request) {
  if (auto refusal = refuseUser(caller, "change a node")) {
    return refusal;
  }
  const auto mode = modeAfter(request.action);
  if (!mode) {
    return Refusal{RefusalKind::invalid, "this controller does not know that action"};
  }
  if (request.note.size() > kMaxNote) {
    return Refusal{RefusalKind::invalid, concat("a note is at most ", kMaxNote, " bytes long")};
  }
  for (const std::string& name : request.nodes) {
    if (name == kUnbound || !txn.state().cluster.nodes.contains(name)) {
      return noSuchNode(name);
    }
  }
  for (const std::string& name : request.nodes) {
    const Node& node = txn.state().node(name);
    if (node.mode != *mode || (!request.note.empty() && request.note != node.note)) {
      txn.emit({}, NodeModeSet{name, *mode, caller.user, request.note});
    }
    if (mode == NodeMode::disabled) {
      evict(txn, name);
    }
  }
  return std::nullopt;
}

}  // namespace rota
