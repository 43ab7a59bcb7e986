#pragma once

#include <set>

#include "core/capacity.h"
#include "core/job_table.h"
#include "core/waiting.h"

namespace rota {

/// An attached job's client: its owner, and the name that the client gave itself.
using ClientId = std::pair<std::string, std::string>;

/// A queue, and a user in it.
using Account = std::pair<std::string, std::string>;

using JobCounts = std::array<std::uint64_t, kAllJobStates.size()>;

/// Gangs, by the log clock at which something is due.
using Deadlines = std::set<std::tuple<Micros, JobId, TaskId>>;

/// How long the other pods of a gang that has succeeded get to end by themselves.
inline constexpr Micros kPeersWait = 10 * kSecond;

struct QueueTally {
  Resources used;      // Booked against its quota.
  Resources borrowed;  // Booked by preemptible jobs.
  Resources reserved;
  std::optional<ReservationId> quotaReservation;
  JobCounts jobsByState{};
  bool operator==(const QueueTally&) const = default;
};

/// Ways to find jobs without a scan. They follow from the logged state, and are never stored.
struct Indexes {
  Capacity capacity;
  Waiting waiting;
  Deadlines backoffs;
  Deadlines startDeadlines;
  Deadlines lingering;     // Gangs that have succeeded, and still have pods.
  Deadlines jobDeadlines;  // Under task 0.
  std::set<std::pair<Micros, std::string>> unreachable;  // Nodes, by when they are lost.
  std::set<std::pair<JobId, JobId>> dependents;          // A job, and one that waits for it.
  std::map<ClientId, std::set<JobId>> attached;
  JobCounts jobsByState{};

  std::map<std::string, QueueTally> queues;
  std::map<std::string, Resources> bookedByUser;
  std::map<std::int64_t, Resources> bookedByGpuPart;  // By the part of each device that pods hold.
  std::map<Account, std::int64_t> claimedGpus;
  std::map<Account, std::int64_t> unboundPods;
  std::map<Account, std::set<std::pair<std::int64_t, Turn>>> unapproved;  // By their claims.

  std::set<std::pair<JobId, ReservationId>> reservations;
  std::optional<ReservationId> nodeReservation;

  std::set<std::pair<std::string, JobId>> pools;                           // By key.
  std::set<std::pair<JobId, JobId>> callers;                               // By pool.
  std::set<std::pair<std::pair<std::string, std::string>, JobId>> actors;  // By owner and name.
  std::set<std::tuple<JobId, std::string, TaskId>> idleWorkers;            // By pool and node.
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
  const Queue& queue(const std::string& name) const;
  const Reservation& reservation(ReservationId id) const;

  std::vector<ReservationId> reservationsOf(JobId job) const;
  bool hasReservation(JobId job) const;

  /// Null unless that very attempt is starting or running.
  const Pod* livePod(const AttemptKey& key) const;

  /// Enters a whole job in the indexes, or takes out one that has no live pod.
  void indexJob(const Job& job);
  void unindexJob(const Job& job);

  /// Parts of that. `sign` is 1 to enter the record as it is, and -1 to take it out.
  void indexCounts(const Job& job, int sign);
  void indexWorkerJob(const Job& job, int sign);
  void indexGang(const Job& job, const Gang& gang, int sign);
  void indexBooking(const Job& job, const Gang& gang, const Pod& pod, int sign);
  void indexReservation(const Reservation& reservation, int sign);
  void indexNode(const Node& node, int sign);

  Cluster cluster;
  JobTable jobs;
  Indexes index;
};

}  // namespace rota
