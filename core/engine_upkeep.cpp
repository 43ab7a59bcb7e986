// The engine's part in retention, and in what follows a restore.

#include "core/endpoints.h"
#include "core/engine.h"
#include "core/intake.h"
#include "core/workers.h"

namespace rota {
namespace {

constexpr std::size_t kJobsPerPruneEvent = 1000;

}  // namespace

void Engine::beginPruning(std::function<void(const Snapshot&)> plan) {
  newUses_.emplace();
  afterSync([plan = std::move(plan), snapshot = state_.snapshot()] { plan(snapshot); });
}

void Engine::prune(PrunePlan plan) {
  std::exchange(newUses_, std::nullopt).value().spare(plan);
  run([&](Transaction& txn) {
    if (plan.start > 0) {
      txn.emit({}, EventsPruned{plan.start});
      txn.pruneEvents(plan.start);
    }
    std::vector<JobId> ids;
    for (const auto& [id, job] : plan.jobs) {
      ids.push_back(id);
      archive_.remove(state_.cluster.position + 1, job.request);
      txn.prune(job);
      txn.pruneSecret(insightReference(id));
      txn.pruneSecret(keysReference(id));
      txn.pruneSecret(payloadReference(id));
      if (ids.size() == kJobsPerPruneEvent || id == plan.jobs.rbegin()->first) {
        txn.emit({}, JobsPruned{std::exchange(ids, {})});
      }
    }
    for (const std::string& environment : plan.environments) {
      txn.pruneSecret(environment);
    }
  });
  if (plan.wantsSnapshot) {
    nextSnapshot_ = 0;
    snapshotIfDue();
  }
  if (const KeepLimit& limit = state_.cluster.retention.output; limit != KeepLimit()) {
    afterSync([this, limit] {
      std::set<Launcher*> told{nullptr};
      for (const auto& [name, node] : state_.cluster.nodes) {
        if (Launcher* launcher = outputOf(name); told.insert(launcher).second) {
          launcher->pruneOutput(limit);
        }
      }
    });
  }
}

void Engine::stopUnknownPods(const std::function<bool(const UnknownPod&)>& isMeant) {
  for (const UnknownPod& pod : state_.cluster.unknownPods) {
    if (isMeant(pod)) {
      afterSync([this, pod] {
        if (Launcher* launcher = launcherOf(pod.node)) {
          launcher->stop(pod.key, Reason::restored);
        }
      });
    }
  }
}

void Engine::stopUnwantedPods() {
  stopUnknownPods([this](const UnknownPod& pod) {
    return !isLeftRunning(state_, archive_, pod.key, pod.node);
  });
}

}  // namespace rota
