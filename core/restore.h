#pragma once

// Going on from a backup, when nodes have lived through events that the log lacks.

#include "core/archive.h"
#include "core/transaction.h"

namespace rota {

/// What is known, from outside the log, of the events that it lacks.
struct Restore {
  std::uint32_t lastEpoch = 0;
  JobId lastJob = 0;
};

/// Also above that of any earlier restore from the same backup, unless the clock has gone back.
std::uint32_t epochAfter(const Cluster& cluster, const Restore& restore, Micros now);

/// Skips ids ahead, turns retention off, and pauses every job that may have run.
void decideRestore(Transaction& txn, const Restore& restore);

const UnknownPod* findUnknownPod(const Cluster& cluster, const AttemptKey& key);
bool hasUnknownPod(const Cluster& cluster, JobId job);

/// Whether an attempt without a booking counts as an unknown pod.
bool predatesRestore(const Cluster& cluster, const AttemptKey& key, const std::string& node);

/// Whether it does, and nobody has decided against it since.
bool isLeftRunning(const State& state, const Archive& archive, const AttemptKey& key,
                   const std::string& node);

/// Follows a node's report: stops the gangs that it no longer has whole, resumes the jobs that are
/// as the backup has them, and logs which unknown pods there are.
void decideAdoption(Transaction& txn, const NodeReport& report,
                    const std::set<AttemptKey>& unknown);

/// Logs the unknown pods that ended before their node's report.
void decideUnknownExits(Transaction& txn, const Archive& archive, const NodeReport& report);

void decideUnknownPodEnded(Transaction& txn, const AttemptKey& key, const Exit& exit);

}  // namespace rota
