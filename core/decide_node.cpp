#include "core/decide.h"
#include "core/decide_endpoints.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/lifecycle.h"
#include "core/restore.h"
#include "core/workers.h"

namespace rota {
namespace {

std::pair<PodState, Reason> classify(const Exit& exit, const Gang& gang) {
  switch (exit.cause) {
    case ExitCause::exited:
      return exit.code == 0 ? std::pair(PodState::finished, Reason::completed)
                            : std::pair(PodState::failed, Reason::nonZeroExit);
    case ExitCause::signaled:
      return {PodState::failed, Reason::signaled};
    case ExitCause::outOfMemory:
      return {PodState::failed, Reason::outOfMemory};
    case ExitCause::timeLimit:
      return {PodState::failed, Reason::timeLimit};
    case ExitCause::startFailed:
      return {PodState::failed, gang.stopReason == Reason::startDeadline ? Reason::startDeadline
                                                                         : Reason::startFailed};
    case ExitCause::unhealthy:
      return {PodState::lost, Reason::nodeUnhealthy};
    case ExitCause::disrupted:
      return {PodState::lost, Reason::disrupted};
    case ExitCause::outraced:
      return {PodState::lost, Reason::outraced};
    case ExitCause::stopped:
      if (gang.phase == GangPhase::stopping) {
        return {PodState::stopped, gang.stopReason};
      }
      break;
    case ExitCause::lost:
      break;
  }
  return {PodState::lost, Reason::supervisorLost};
}

/// Loses the node's attempts, except those of the boot to keep.
void loseAttempts(Transaction& txn, const std::string& node, Reason reason,
                  std::optional<std::string_view> keptBoot) {
  const std::set<AttemptKey> attempts = txn.state().index.capacity.room(node).attempts;
  for (const AttemptKey& key : attempts) {
    // A booking ends with its worker.
    const Pod* pod = txn.state().livePod(key);
    if (pod != nullptr && !isBooking(*pod) && pod->booking.boot != keptBoot) {
      endAttempt(txn, key, PodState::lost, reason, {.cause = ExitCause::lost});
    }
  }
}

Micros firstOf(const Deadlines& deadlines) {
  return deadlines.empty() ? kNever : std::get<Micros>(*deadlines.begin());
}

}  // namespace

void decideAttemptStarted(Transaction& txn, const AttemptKey& key, Micros startedAt) {
  const Pod* pod = txn.state().livePod(key);
  if (pod != nullptr && pod->state == PodState::starting) {
    txn.emit(key.job, AttemptStarted{key.task, key.role, key.index, key.attempt, startedAt});
  }
}

void decideAttemptEnded(Transaction& txn, const AttemptKey& key, const Exit& exit) {
  if (txn.state().livePod(key) == nullptr) {
    decideUnknownPodEnded(txn, key, exit);
    return;
  }
  if (exit.startedAt) {
    decideAttemptStarted(txn, key, *exit.startedAt);
  }
  const auto [state, reason] = classify(exit, gangOf(txn.state().job(key.job), key.task));
  endAttempt(txn, key, state, reason, exit);
}

void decideNodeUnreachable(Transaction& txn, const std::string& node) {
  const auto& nodes = txn.state().cluster.nodes;
  if (nodes.contains(node) && nodes.at(node).state == NodeState::ready) {
    txn.emit({}, NodeUnreachable{node});
  }
}

std::set<AttemptKey> decideNodeFound(Transaction& txn, const NodeReport& report) {
  const std::string& name = report.node.name;
  std::set<AttemptKey> strays;
  std::set<AttemptKey> unknown;
  for (const FoundAttempt& found : report.attempts) {
    if (found.startedAt) {
      decideAttemptStarted(txn, found.key, *found.startedAt);
    }
    if (!found.exit && found.startedAt) {
      decideEndpointsChanged(txn, found.key, found.endpoints);
    }
    if (!found.exit && txn.state().livePod(found.key) == nullptr) {
      (predatesRestore(txn.state().cluster, found.key, name) ? unknown : strays).insert(found.key);
    }
  }
  for (const FoundAttempt& found : report.attempts) {
    if (found.exit) {
      decideAttemptEnded(txn, found.key, *found.exit);
    }
  }
  const bool known = txn.state().cluster.nodes.contains(name);
  if (known) {
    loseAttempts(txn, name, Reason::nodeRebooted, report.node.boot);
  }
  // Kubernetes itself keeps a stray's room from others.
  if (!strays.empty() && !report.node.kubernetes) {
    decideNodeUnreachable(txn, name);
  } else if (!known || txn.state().node(name).state != NodeState::ready) {
    txn.emit({}, NodeJoined{name, report.node});
  } else {
    decideNodeChanged(txn, report.node);
  }
  for (const FoundAttempt& found : report.attempts) {
    decideAttemptBound(txn, found.key, name);
  }
  decideAdoption(txn, report, unknown);
  return strays;
}

void decideDeadlines(Transaction& txn) {
  const Indexes& index = txn.state().index;
  while (!index.unreachable.empty() && index.unreachable.begin()->first <= txn.clock()) {
    const std::string node = index.unreachable.begin()->second;
    txn.emit({}, NodeLost{node});
    loseAttempts(txn, node, Reason::nodeLost, std::nullopt);
  }
  while (firstOf(index.startDeadlines) <= txn.clock()) {
    const auto [clock, job, task] = *index.startDeadlines.begin();
    // Its pods may have started long since.
    if (!txn.state().cluster.kubernetesProblem.empty() && hasImage(specOf(txn.state().job(job)))) {
      txn.emit(job, StartDeferred{task});
    } else {
      txn.emit(job, GangStopping{task, Reason::startDeadline});
    }
  }
  while (firstOf(index.lingering) <= txn.clock()) {
    const auto [clock, job, task] = *index.lingering.begin();
    txn.emit(job, GangStopping{task, Reason::peersFinished});
  }
  while (firstOf(index.jobDeadlines) <= txn.clock()) {
    killJob(txn, std::get<1>(*index.jobDeadlines.begin()), Reason::deadlineExceeded, "");
  }
  while (firstOf(index.backoffs) <= txn.clock()) {
    const auto [clock, job, task] = *index.backoffs.begin();
    txn.emit(job, BackoffEnded{task});
  }
}

std::optional<Micros> nextDeadline(const State& state) {
  const Indexes& index = state.index;
  Micros next = std::min({firstOf(index.backoffs), firstOf(index.startDeadlines),
                          firstOf(index.lingering), firstOf(index.jobDeadlines)});
  if (!index.unreachable.empty()) {
    next = std::min(next, index.unreachable.begin()->first);
  }
  return next == kNever ? std::nullopt : std::optional(next);
}

}  // namespace rota
