#include "core/restore.h"

#include <algorithm>

#include "core/checking.h"
#include "core/job.h"
#include "core/lifecycle.h"
#include "core/node.h"
#include "core/task_ranges.h"
#include "core/workers.h"

namespace rota {
namespace {

constexpr JobId kIdsSkipped = 1'000'000;
constexpr Micros kStartOf2026 = 1'767'225'600 * kSecond;

/// An agent's word goes into the log, and may move the ids.
bool isPlausible(const Cluster& cluster, const AttemptKey& key) {
  constexpr JobId kLargestId = JobId{1} << 40U;
  constexpr std::size_t kMostUnknownPods = 100'000;
  return key.job <= kLargestId && key.role.size() <= checking::kMaxName &&
         checking::isWord(key.role, "-_") && cluster.unknownPods.size() <= kMostUnknownPods;
}

/// An attempt of an earlier epoch may have run and been forgotten, and so must never be started.
void stopMissing(Transaction& txn, const NodeReport& report) {
  const State& state = txn.state();
  std::set<AttemptKey> missing = state.index.capacity.room(report.node.name).attempts;
  for (const FoundAttempt& found : report.attempts) {
    missing.erase(found.key);
  }
  for (const AttemptKey& key : missing) {
    const Job& job = state.job(key.job);
    if (key.epoch != state.cluster.epoch && gangOf(job, key.task).phase == GangPhase::placed &&
        (isPausedByRestore(job) || state.livePod(key)->state == PodState::starting)) {
      txn.emit(key.job, GangStopping{key.task, Reason::restored});
    }
  }
}

void listUnknown(Transaction& txn, const std::string& node, const std::set<AttemptKey>& unknown) {
  const Cluster& cluster = txn.state().cluster;
  for (const UnknownPod& pod : std::vector(cluster.unknownPods)) {
    if (pod.node == node && !unknown.contains(pod.key)) {
      txn.emit({}, UnknownPodEnded{node, pod.key});
    }
  }
  for (const AttemptKey& key : unknown) {
    if (findUnknownPod(cluster, key) == nullptr) {
      txn.emit({}, UnknownPodFound{node, key});
    }
  }
}

/// All that is left of it runs, on nodes that have reported it. So nothing else of it has run.
bool isAdoptedWhole(const State& state, const Job& job) {
  const auto isReported = [&state](const Pod& pod) {
    return !isLive(pod) || state.node(pod.booking.node).state == NodeState::ready;
  };
  const auto isAsItWas = [&](const auto& entry) {
    const Gang& gang = entry.second;
    return gang.phase == GangPhase::ended ||
           (gang.phase == GangPhase::placed && gang.unstartedPods == 0 &&
            std::ranges::all_of(gang.pods, isReported));
  };
  return job.waitingTasks.empty() && std::ranges::all_of(job.gangs, isAsItWas) &&
         !hasUnknownPod(state.cluster, job.id);
}

std::vector<JobId> jobsWhere(const State& state, bool (*matches)(const Job&)) {
  std::vector<JobId> ids;
  state.jobs.scan(0, [&](const Job& job) {
    if (matches(job)) {
      ids.push_back(job.id);
    }
    return true;
  });
  return ids;
}

}  // namespace

std::uint32_t epochAfter(const Cluster& cluster, const Restore& restore, Micros now) {
  const auto byClock = std::clamp<Micros>((now - kStartOf2026) / kSecond, 0, INT32_MAX);
  return std::max({cluster.epoch + 1, restore.lastEpoch + 1, static_cast<std::uint32_t>(byClock)});
}

void decideRestore(Transaction& txn, const Restore& restore) {
  const State& state = txn.state();
  const JobId used = std::max(state.cluster.lastJob, restore.lastJob);
  txn.emit({}, HomeRestored{(used / kIdsSkipped + 2) * kIdsSkipped});
  // The limits may have been raised since, and no backup holds the output that they would remove.
  if (const Cluster& cluster = state.cluster; cluster.retention != Retention()) {
    txn.emit({}, ClusterConfigured{cluster.scheduler, cluster.quarantine, cluster.kubernetes});
  }
  // Their clients and workers have moved on. This comes first, since their ends end and make jobs.
  for (const JobId id : jobsWhere(state, isOnDemand)) {
    if (state.jobs.find(id) != nullptr) {
      killJob(txn, id, Reason::killed, "a restore");
    }
  }
  const auto isActive = [](const Job& job) {
    return !isHeld(job.state) && !isManagedElsewhere(job);
  };
  for (const JobId id : jobsWhere(state, isActive)) {
    dropReservations(txn, id);
    txn.emit(id, JobPausing{.restored = true});
    if (state.job(id).placedGangs == 0) {
      txn.emit(id, JobPaused{});
    }
  }
}

const UnknownPod* findUnknownPod(const Cluster& cluster, const AttemptKey& key) {
  const auto found = std::ranges::lower_bound(cluster.unknownPods, key, {}, &UnknownPod::key);
  return found != cluster.unknownPods.end() && found->key == key ? &*found : nullptr;
}

bool hasUnknownPod(const Cluster& cluster, JobId job) {
  return std::ranges::any_of(cluster.unknownPods,
                             [job](const UnknownPod& pod) { return pod.key.job == job; });
}

bool predatesRestore(const Cluster& cluster, const AttemptKey& key, const std::string& node) {
  return cluster.restoredAt && key.epoch < cluster.epoch && node != kUnbound &&
         isPlausible(cluster, key);
}

bool isLeftRunning(const State& state, const Archive& archive, const AttemptKey& key,
                   const std::string& node) {
  const Cluster& cluster = state.cluster;
  if (!predatesRestore(cluster, key, node) ||
      (cluster.nodes.contains(node) && state.node(node).mode == NodeMode::disabled)) {
    return false;
  }
  const FoundJob job(state, archive, key.job);
  if (!job) {
    return true;
  }
  // One that had ended by the backup may have been retried.
  return hasEnded(job->state) ? job->endedAt < cluster.restoredAt
                              : job->state == JobState::pausing || job->state == JobState::paused;
}

void decideAdoption(Transaction& txn, const NodeReport& report,
                    const std::set<AttemptKey>& unknown) {
  const State& state = txn.state();
  const std::string& node = report.node.name;
  if (!state.cluster.restoredAt || !state.cluster.nodes.contains(node)) {
    return;
  }
  stopMissing(txn, report);
  listUnknown(txn, node, unknown);
  std::set<JobId> jobs;
  for (const AttemptKey& key : state.index.capacity.room(node).attempts) {
    jobs.insert(key.job);
  }
  for (const JobId id : jobs) {
    if (isPausedByRestore(state.job(id)) && isAdoptedWhole(state, state.job(id))) {
      txn.emit(id, JobResumed{});
    }
  }
}

void decideUnknownExits(Transaction& txn, const Archive& archive, const NodeReport& report) {
  const State& state = txn.state();
  const std::string& node = report.node.name;
  if (!state.cluster.restoredAt || !state.cluster.nodes.contains(node)) {
    return;
  }
  for (const FoundAttempt& found : report.attempts) {
    const AttemptKey& key = found.key;
    const Job* job = state.jobs.find(key.job);
    const bool wasPlaced = job != nullptr && (key.attempt < nextAttempt(*job, key.task) ||
                                              contains(job->finishedTasks, key.task) ||
                                              contains(job->failedTasks, key.task));
    if (found.exit && !wasPlaced && findUnknownPod(state.cluster, key) == nullptr &&
        isLeftRunning(state, archive, key, node)) {
      txn.emit({}, UnknownPodFound{node, key});
      txn.emit({}, UnknownPodEnded{node, key, found.exit->code});
    }
  }
}

void decideUnknownPodEnded(Transaction& txn, const AttemptKey& key, const Exit& exit) {
  if (const UnknownPod* pod = findUnknownPod(txn.state().cluster, key)) {
    txn.emit({}, UnknownPodEnded{pod->node, key, exit.code});
  }
}

}  // namespace rota
