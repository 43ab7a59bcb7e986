#pragma once

#include <set>

#include "core/capacity.h"
#include "core/job_table.h"
#include "core/waiting.h"

namespace rota {

/// An attached job's client: its owner, and the name that the client gave itself.
using ClientId = std::pair<std::string, std::string>;

/// Ways to find jobs without a scan. They follow from the logged state, and are never stored.
struct Indexes {
  Capacity capacity;
  Waiting waiting;
  std::set<std::tuple<Micros, JobId, TaskId>> backoffs;  // By the log clock at which they end.
  std::set<std::pair<Micros, std::string>> unreachable;  // Nodes, by the log clock since when.
  std::set<std::pair<JobId, JobId>> dependents;          // A job, and one that waits for it.
  std::map<ClientId, std::set<JobId>> attached;
  std::array<std::uint64_t, kAllJobStates.size()> jobsByState{};
  bool operator==(const Indexes&) const = default;
};

/// The log's projection: nodes, queues and unfinished jobs. Only apply() changes it.
struct State {
  State() = default;
  explicit State(Snapshot snapshot);

  /// Cheap, and safe to read on another thread.
  Snapshot snapshot() const { return {cluster, jobs}; }

  /// Throw Corruption if there is none.
  const Job& job(JobId id) const;
  const Node& node(const std::string& name) const;

  /// Null unless that very attempt is starting or running.
  const Pod* livePod(const AttemptKey& key) const;

  /// Enters a whole job in the indexes, or takes out one that has no live pod.
  void indexJob(const Job& job);
  void unindexJob(const Job& job);

  Cluster cluster;
  JobTable jobs;
  Indexes index;
};

}  // namespace rota
