#pragma once

// What arrives at a cluster, whoever schedules it.

#include "core/log.h"
#include "plugins/formats/traces/job_trace.h"

namespace rota::what_if {

struct Arrival {
  Micros time = 0;
  Shared<Submission> submission;     // `after` counts in the workload's ids.
  std::map<TaskId, Micros> lengths;  // How long each gang runs.
};

struct Machine {
  NodeInfo info;

  /// When it begins to take work, stops, begins again, and so on. Its jobs run on meanwhile.
  std::vector<Micros> turns{0};
};

struct Workload {
  std::vector<Machine> nodes{};
  SchedulerConfig scheduler{};
  std::map<std::string, Queue> queues{};
  std::vector<Arrival> jobs{};  // By time. Ids count from 1.
};

/// When one gang ran.
struct GangRun {
  Micros firstStart = 0;
  Micros lastStart = 0;  // Later, if it was preempted.
};
using GangRuns = std::map<std::pair<JobId, TaskId>, GangRun>;

/// Nodes whose names sort as their numbers do.
Machine numberedMachine(std::size_t number, const Resources& capacity);

/// One queue without rules, as a new controller has.
std::map<std::string, Queue> defaultQueues();

Shared<Submission> gangOfPods(const std::string& user, std::uint32_t pods, const Resources& each,
                              std::optional<Micros> timeLimit = {});

/// On one node of `nodeSize` GPUs or CPUs. A larger job takes as many whole nodes as it needs.
Workload workloadOf(const JobTrace& trace, std::int64_t nodeSize);

/// Drops the last nodes, or adds copies of the commonest kind, which always take work.
void resize(std::vector<Machine>& nodes, std::size_t count);

}  // namespace rota::what_if
