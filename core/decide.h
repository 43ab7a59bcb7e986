#pragma once

// From commands to events. Nothing here reads anything but its arguments.

#include "core/caller.h"
#include "core/framework.h"
#include "core/schema/commands.h"
#include "core/transaction.h"

namespace rota {

/// The state of each job in `after` that exists, as the engine looked it up.
using Dependencies = std::map<JobId, JobState>;

// decide_user.cpp. After a refusal nothing has changed.

/// What its queue has against a job. decideSubmit() asks this too.
std::optional<Refusal> refuseAdmission(const Cluster& cluster, const Caller& caller,
                                       const JobSpec& spec);

JobResult decideSubmit(Transaction& txn, const Caller& caller, Submission submission,
                       const std::string& client, const Dependencies& dependencies);

/// Every action but retry. `job` is in the state, or else from the archive.
std::optional<Refusal> decideControl(Transaction& txn, const Caller& caller, const Job& job,
                                     const ControlRequest& request);

std::optional<Refusal> decideRetry(Transaction& txn, const Caller& caller, const Job& job,
                                   const Dependencies& dependencies);

std::optional<Refusal> decideUpdate(Transaction& txn, const Caller& caller, const Job& job,
                                    const UpdateRequest& request);

void decideClientGone(Transaction& txn, const ClientId& client);

// decide_scale.cpp

std::optional<Refusal> decideScale(Transaction& txn, const Caller& caller, const Job& job,
                                   const ScaleRequest& request, const Frameworks& frameworks);

// decide_admin.cpp

/// Logs what differs. `queues` stand for those of `config`.
void decideConfigure(Transaction& txn, const Config& config, const std::vector<Queue>& queues);

std::optional<Refusal> decideControlNodes(Transaction& txn, const Caller& caller,
                                          const NodeRequest& request);

// decide_kubernetes.cpp

void decideKubernetesAway(Transaction& txn, const std::string& problem);
void decideAttemptBound(Transaction& txn, const AttemptKey& key, const std::string& node);
void decideAttemptWaits(Transaction& txn, const AttemptKey& key, PodWait wait);

/// Logs what differs, of a node that is ready.
void decideNodeChanged(Transaction& txn, const NodeInfo& info);

// decide_node.cpp. Reports that are stale or repeated emit nothing.

void decideAttemptStarted(Transaction& txn, const AttemptKey& key, Micros startedAt);
void decideAttemptEnded(Transaction& txn, const AttemptKey& key, const Exit& exit);
void decideNodeUnreachable(Transaction& txn, const std::string& node);

/// Returns the attempts that run there without a booking. While there are any, the node does not
/// join, since they may be using what it would offer. Unknown pods are not among them.
std::set<AttemptKey> decideNodeFound(Transaction& txn, const NodeReport& report);

/// Acts on the node timeouts, deadlines and backoffs that are due.
void decideDeadlines(Transaction& txn);
std::optional<Micros> nextDeadline(const State& state);

}  // namespace rota
