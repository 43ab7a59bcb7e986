// The engine's commands that only the Kubernetes launcher gives.

#include "core/decide.h"
#include "core/engine.h"
#include "core/kubernetes.h"

namespace rota {

Launcher* Engine::outputOf(const std::string& node) const {
  return node.empty() || isKubernetesNode(state_.cluster, node) ? kubernetes_ : launcherOf(node);
}

void Engine::kubernetesAway(const std::string& problem) {
  for (const auto& [name, node] : state_.cluster.nodes) {
    if (node.info.kubernetes) {
      disconnect(name);
    }
  }
  run([&](Transaction& txn) { decideKubernetesAway(txn, problem); });
}

void Engine::nodeChanged(const NodeInfo& node) {
  if (isKubernetesNode(state_.cluster, node.name) &&
      state_.node(node.name).state == NodeState::ready) {
    run([&](Transaction& txn) { decideNodeChanged(txn, node); });
  }
}

void Engine::attemptBound(const AttemptKey& key, const std::string& node) {
  run([&](Transaction& txn) { decideAttemptBound(txn, key, node); });
}

void Engine::attemptWaits(const AttemptKey& key, const PodWait& wait) {
  run([&](Transaction& txn) { decideAttemptWaits(txn, key, wait); });
}

}  // namespace rota
