#include <algorithm>

#include "core/decide.h"
#include "core/kubernetes.h"
#include "core/lifecycle.h"

namespace rota {
namespace {

std::string cutForLog(const std::string& text) {
  constexpr std::size_t kLongest = 2000;
  std::size_t end = std::min(text.size(), kLongest);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) {
    --end;
  }
  return text.substr(0, end);
}

}  // namespace

void decideKubernetesAway(Transaction& txn, const std::string& problem) {
  const Cluster& cluster = txn.state().cluster;
  const std::string told = problem.empty() ? "it does not answer" : cutForLog(problem);
  if (told != cluster.kubernetesProblem ||
      std::ranges::any_of(cluster.nodes, [](const auto& entry) {
        return entry.second.info.kubernetes && entry.second.state == NodeState::ready;
      })) {
    txn.emit({}, KubernetesAway{told});
  }
}

void decideAttemptBound(Transaction& txn, const AttemptKey& key, const std::string& node) {
  const Pod* pod = txn.state().livePod(key);
  if (pod == nullptr || pod->booking.node != kUnbound || node == kUnbound ||
      !isKubernetesNode(txn.state().cluster, node)) {
    return;
  }
  if (txn.state().node(node).state == NodeState::lost) {
    endAttempt(txn, key, PodState::lost, Reason::nodeLost, {.cause = ExitCause::lost});
    return;
  }
  txn.emit(key.job, AttemptBound{key.task, key.role, key.index, key.attempt, node});
  // The other scheduler does not know that an admin has disabled it here.
  if (txn.state().node(node).mode == NodeMode::disabled &&
      gangOf(txn.state().job(key.job), key.task).phase == GangPhase::placed) {
    txn.emit(key.job, GangStopping{key.task, Reason::evicted});
  }
}

void decideAttemptWaits(Transaction& txn, const AttemptKey& key, PodWait wait) {
  const Pod* pod = txn.state().livePod(key);
  wait = wait.reason.empty() ? PodWait() : PodWait{cutForLog(wait.reason), cutForLog(wait.message)};
  if (pod != nullptr && pod->state == PodState::starting &&
      wait != (pod->wait ? *pod->wait : PodWait())) {
    txn.emit(key.job, AttemptWaiting{key.task, key.role, key.index, key.attempt, std::move(wait)});
  }
}

void decideNodeChanged(Transaction& txn, const NodeInfo& info) {
  NodeInfo resized = txn.state().node(info.name).info;
  if (resized == info) {
    return;
  }
  if (resized.kubernetes && info.kubernetes) {
    resized.capacity = info.capacity;
    resized.kubernetes->heldByOthers = info.kubernetes->heldByOthers;
    resized.kubernetes->pods = info.kubernetes->pods;
    if (resized == info) {
      txn.emit({}, NodeResized{info.name, info.capacity, info.kubernetes->heldByOthers,
                               info.kubernetes->pods});
      return;
    }
  }
  txn.emit({}, NodeJoined{info.name, info});
}

}  // namespace rota
