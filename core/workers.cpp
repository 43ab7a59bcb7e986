#include "core/workers.h"

#include <algorithm>

#include "core/job.h"
#include "core/node.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

template <typename Key>
std::optional<JobId> findUnkilled(const State& state, const std::set<std::pair<Key, JobId>>& index,
                                  const Key& key) {
  for (auto next = index.lower_bound({key, 0}); next != index.end() && next->first == key; ++next) {
    if (state.job(next->second).state != JobState::killing) {
      return next->second;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> refuseOnDemand(const Job& job, std::string_view deed) {
  if (!isOnDemand(job)) {
    return std::nullopt;
  }
  const char* kind = isActor(job) ? "an actor" : "an executor's calls";
  return Refusal{RefusalKind::wrongState,
                 concat("job ", job.id, " is ", isPool(job) ? "a pool of workers" : kind,
                        ", and cannot be ", deed)};
}

std::string payloadReference(JobId job) { return concat("payload-", job); }

std::optional<JobId> findPool(const State& state, const std::string& key) {
  return findUnkilled(state, state.index.pools, key);
}

std::optional<JobId> findActor(const State& state, const std::string& owner,
                               const std::string& name) {
  return findUnkilled(state, state.index.actors, {owner, name});
}

std::vector<JobId> callersOf(const State& state, JobId pool) {
  const auto& callers = state.index.callers;
  std::vector<JobId> ids;
  for (auto next = callers.lower_bound({pool, 0}); next != callers.end() && next->first == pool;
       ++next) {
    ids.push_back(next->second);
  }
  return ids;
}

bool goesOn(const State& state, const AttemptKey& key) {
  return state.livePod(key) != nullptr &&
         gangOf(state.job(key.job), key.task).phase == GangPhase::placed;
}

std::optional<TaskId> idleWorkerFor(const State& state, const Job& calls, const std::string& node) {
  const JobId pool = calls.submission->calls->pool;
  // One that has run calls may have started CUDA without a device, which cannot be undone.
  const bool needsUnused = resourcesOf(specOf(calls).roles.front()).gpu > 0;
  const auto& idle = state.index.idleWorkers;
  std::optional<TaskId> best;
  std::pair<bool, bool> bestMerit;
  for (auto next = idle.lower_bound({pool, node, 0});
       next != idle.end() && std::get<0>(*next) == pool && std::get<1>(*next) == node; ++next) {
    const Pod& worker = gangOf(state.job(pool), std::get<2>(*next)).pods.front();
    const std::pair merit(worker.ready, worker.used);
    if (!(needsUnused && worker.used) && (!best || merit > bestMerit)) {
      best = std::get<2>(*next);
      bestMerit = merit;
    }
  }
  return best;
}

std::vector<std::string> nodesWithIdleWorkers(const State& state, const Job& calls) {
  const JobId pool = calls.submission->calls->pool;
  const auto& idle = state.index.idleWorkers;
  std::vector<std::string> nodes;
  for (auto next = idle.lower_bound({pool, "", 0});
       next != idle.end() && std::get<0>(*next) == pool;
       next = idle.upper_bound({pool, std::get<1>(*next), UINT32_MAX})) {
    const std::string& node = std::get<1>(*next);
    if (state.index.capacity.room(node).open && idleWorkerFor(state, calls, node)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

std::uint32_t prestartSize(const State& state, const Job& pool, const std::string& node) {
  if (!std::ranges::binary_search(pool.submission->pool->prestarted, node) ||
      !isInService(state.node(node))) {
    return 0;
  }
  return static_cast<std::uint32_t>(state.node(node).info.capacity.cpu / kWhole);
}

bool othersWaitFor(const State& state, JobId job, const std::string& node) {
  const Room& room = state.index.capacity.room(node);
  if (std::ranges::any_of(room.reservedPods, [&](const ReservedPod& pod) {
        return state.reservation(pod.first).job != job;
      })) {
    return true;
  }
  for (const auto& [id, lane] : state.index.waiting.lanes()) {
    for (const auto& [shape, turns] : lane.groups()) {
      const JobId head = turns.begin()->job;
      if (head != job && holds(room.size, needOf(askedOf(state.job(head))).pod)) {
        return true;
      }
    }
  }
  return std::ranges::any_of(state.index.queues, [&](const auto& entry) {
    const auto& kept = entry.second.quotaReservation;
    return kept && entry.first == specOf(state.job(job)).queue &&
           state.reservation(*kept).job != job;
  });
}

}  // namespace rota
