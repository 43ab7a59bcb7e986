#include "core/describe_cluster.h"

#include <set>
#include <tuple>

#include "core/job.h"
#include "core/scheduler/vacancy.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/usage.h"

namespace rota {
namespace {

/// Adds up waiting gangs by the shapes of their pods.
class DemandTally {
 public:
  explicit DemandTally(const State& state) : state_(state) {}

  /// `gangs` that are shaped as the job's.
  void add(const Job& job, std::uint64_t gangs) {
    const JobSpec& spec = askedOf(job);
    const std::uint64_t allowed = takeQuota(spec, gangs);
    const bool feasible = fitOnIdleNodes(state_, job).has_value();
    const Ask ask = askOf(state_.cluster, job);
    for (const Role& role : spec.roles) {
      Demand& demand = rowOf(ask, role);
      (feasible ? demand.pending : demand.infeasible) += allowed * role.replicas;
      demand.overQuota += (gangs - allowed) * role.replicas;
    }
  }

  void addCalls(const Job& job, std::uint64_t calls) {
    rowOf(askOf(state_.cluster, job), specOf(job).roles.front()).calls += calls;
  }

  /// A service's pods that wait behind those of its next role.
  void addLaterRoles(const Job& job) {
    Job later = job;
    for (const Role& role : specOf(job).roles) {
      if (role.name != askedOf(job).roles.front().name) {
        later.nextPod = Shared(specOfOnePod(specOf(job), role));
        if (wantsRoom(later)) {
          add(later, gangsWanted(later, kMaxTasks));
        }
      }
    }
  }

  std::vector<Demand> result() && {
    std::vector<Demand> all;
    all.reserve(shapes_.size());
    for (auto& [shape, demand] : shapes_) {
      all.push_back(std::move(demand));
    }
    return all;
  }

 private:
  Demand& rowOf(const Ask& ask, const Role& role) {
    const Resources& need = resourcesOf(role);
    const std::string type(need.gpu > 0 ? ask.gpuTypeOf(role) : "");
    const std::vector<Variable>& selector = ask.spec.nodeSelector;
    return shapes_.try_emplace({need, type, selector}, Demand{need, type, selector}).first->second;
  }

  /// How many of the gangs the rest of their quota would let start.
  std::uint64_t takeQuota(const JobSpec& spec, std::uint64_t gangs) {
    const Quota& quota = state_.queue(spec.queue).rules.quota;
    if (spec.preemptible || quota == Quota()) {
      return gangs;
    }
    Resources& used =
        used_.try_emplace(spec.queue, state_.index.queues.at(spec.queue).used).first->second;
    const Resources need = gangResources(spec);
    Resources unlimited{INT64_MAX, INT64_MAX, INT64_MAX, need.custom};
    for (Amount& amount : unlimited.custom) {
      amount.count = INT64_MAX;
    }
    const std::int64_t allowed =
        timesFitting(withinQuota(unlimited, quota, used), need, static_cast<std::int64_t>(gangs));
    // Only what the quota names is added up, so that the sum stays within it.
    Resources limited = sumOf(unlimited, withinQuota(unlimited, quota, {}), -1);
    lowerTo(limited, need);
    rota::add(used, limited, allowed);
    return allowed;
  }

  const State& state_;
  std::map<std::string, Resources> used_;
  std::map<std::tuple<Resources, std::string, std::vector<Variable>>, Demand> shapes_;
};

}  // namespace

std::vector<QueueStatus> queuesOf(const State& state) {
  std::vector<QueueStatus> queues;
  for (const auto& [name, queue] : state.cluster.queues) {
    const QueueTally& tally = state.index.queues.at(name);
    const auto jobs = [&tally](JobState in) {
      return tally.jobsByState.at(static_cast<std::size_t>(in));
    };
    if (!queue.closed || tally.jobsByState != JobCounts()) {
      queues.push_back({name, queue.rules, queue.closed, tally.used, tally.borrowed,
                        jobs(JobState::unapproved), jobs(JobState::queued),
                        jobs(JobState::scheduling) + jobs(JobState::running)});
    }
  }
  return queues;
}

std::vector<UsageStatus> usageOf(const State& state, Micros now) {
  constexpr double kSecondsInHour = 3600;
  std::map<Account, UsageStatus> rows;
  const auto count = [&rows](const std::string& user, const std::string& queue,
                             const QueueUsage& usage) {
    UsageStatus& row = rows.try_emplace({queue, user}, UsageStatus{user, queue}).first->second;
    row.gpuHours += usage.gpuSeconds / kSecondsInHour;
    row.cpuHours += usage.cpuSeconds / kSecondsInHour;
  };
  for (const auto& [user, usage] : state.cluster.usage) {
    for (const auto& [queue, ofQueue] : usage.queues) {
      count(user, queue, ofQueue);
    }
  }
  for (const auto& [name, node] : state.cluster.nodes) {
    for (const AttemptKey& key : state.index.capacity.room(name).attempts) {
      const Job& job = state.job(key.job);
      count(job.submission->owner, specOf(job).queue, usageOf(*findLivePod(job, key), now));
    }
  }
  std::vector<UsageStatus> all;
  all.reserve(rows.size());
  for (auto& [account, row] : rows) {
    all.push_back(std::move(row));
  }
  return all;
}

std::vector<Demand> demandOf(const State& state, const std::map<JobId, std::uint64_t>& calls) {
  DemandTally tally(state);
  std::set<JobId> services;
  for (const auto& [id, held] : state.cluster.reservations) {
    if (state.job(held.job).nextPod) {
      services.insert(held.job);
    }
    if (awaitsTurn(held)) {
      tally.add(state.job(held.job), 1);
    }
  }
  for (const auto& [id, lane] : state.index.waiting.lanes()) {
    for (const auto& [shape, turns] : lane.groups()) {
      std::uint64_t gangs = turns.size();
      if (const auto many = lane.ofManyGangs().find(shape); many != lane.ofManyGangs().end()) {
        for (const JobId ofMany : many->second) {
          const Job& job = state.job(ofMany);
          gangs += gangsWanted(job, kMaxTasks) - job.reservations - 1;
          if (job.nextPod) {
            services.insert(job.id);
          }
        }
      }
      tally.add(state.job(turns.begin()->job), gangs);
    }
  }
  for (const JobId id : services) {
    tally.addLaterRoles(state.job(id));
  }
  for (const auto& [id, count] : calls) {
    if (const Job* job = state.jobs.find(id)) {
      tally.addCalls(*job, count);
    }
  }
  return std::move(tally).result();
}

}  // namespace rota
