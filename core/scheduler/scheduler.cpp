#include "core/scheduler/scheduler.h"

#include <algorithm>

#include "core/events.h"
#include "core/kubernetes.h"
#include "core/lifecycle.h"
#include "core/node.h"
#include "core/scheduler/pass.h"
#include "core/scheduler/restart.h"
#include "core/service.h"

namespace rota {
namespace {

/// What a command has changed, as far as the scheduler cares.
struct Changes {
  explicit Changes(const std::vector<Event>& events) {
    for (const Event& event : events) {
      if (isA<JobSubmitted>(event)) {
        submitted.push_back(event.job.value_or(0));
      } else if (!isA<AttemptStarted, InsightStored, GangStalled, CredentialIssued,
                      CredentialRevoked, AuthorityCreated, EndpointAdded, EndpointChanged,
                      SecretStored, SecretDeleted, AttemptWaiting, StartDeferred, WorkerReady,
                      PoolPrestarted>(event)) {
        anyOther = true;
        note(event);
      }
    }
  }

  void note(const Event& event) {
    if (const std::string* node = nodeOf(event)) {
      nodes.insert(*node);
    }
    config = config || isA<QueueConfigured, ClusterConfigured>(event);
    restarted = restarted || isA<ControllerStarted, KubernetesAway>(event);
    const JobId job = event.job.value_or(0);
    if (isA<JobPausing, JobKilling, JobUpdated, JobScaled, JobEnded>(event)) {
      withdrawn.insert(job);
    }
    if (isA<GangRequeued, BackoffEnded>(event)) {
      requeuedJobs.insert(job);
    }
    const auto* requeued = std::get_if<GangRequeued>(&event.body);
    const auto* stopping = std::get_if<GangStopping>(&event.body);
    if ((requeued != nullptr && requeued->failedRank) ||
        (stopping != nullptr &&
         (stopping->reason == Reason::peerFailed || stopping->reason == Reason::stalled))) {
      failed.insert(job);
    }
  }

  std::vector<JobId> submitted;
  bool anyOther = false;
  bool config = false;
  bool restarted = false;
  std::set<std::string> nodes;
  std::set<JobId> withdrawn;
  std::set<JobId> failed;
  std::set<JobId> requeuedJobs;
};

/// The first of a user's unapproved jobs whose claim is at most `room`.
std::optional<JobId> firstWithin(const std::set<std::pair<std::int64_t, Turn>>& claims,
                                 std::int64_t room) {
  const Turn beforeAll{.minusPriority = INT64_MIN};
  std::optional<Turn> first;
  for (auto claim = claims.begin(); claim != claims.end() && claim->first <= room;
       claim = claims.lower_bound({claim->first + 1, beforeAll})) {
    first = std::min(first.value_or(claim->second), claim->second);
  }
  return first ? std::optional(first->job) : std::nullopt;
}

void approveWithinAllowances(Transaction& txn) {
  const Indexes& index = txn.state().index;
  for (auto next = index.unapproved.begin(); next != index.unapproved.end();) {
    const auto claimed = index.claimedGpus.find(next->first);
    const auto allowance = txn.state().queue(next->first.first).rules.gpusPerUser;
    const auto job =
        firstWithin(next->second, allowance.value_or(INT64_MAX) -
                                      (claimed == index.claimedGpus.end() ? 0 : claimed->second));
    if (job) {
      const Account account = next->first;
      txn.emit(job, JobApproved{});
      next = index.unapproved.lower_bound(account);
    } else {
      ++next;
    }
  }
}

/// A node that does not answer may yet, as all do after a restart of the controller.
bool isStillPossible(const State& state, const Reservation& held) {
  return !isDelegated(state.cluster, specOf(state.job(held.job))) &&
         fitsAsPlaced(
             askOf(state.cluster, state.job(held.job)), state.cluster, held.pods,
             [](const Node& node) { return isInService(node) ? idleSpace(node) : noSpace(); });
}

/// Drops the reservations that the command has made pointless, and plans restarts.
void reviseReservations(Transaction& txn, const Changes& changes) {
  const State& state = txn.state();
  std::set<ReservationId> doubtful;
  for (const std::string& node : changes.nodes) {
    for (const auto& [id, rank] : state.index.capacity.room(node).reservedPods) {
      doubtful.insert(id);
    }
  }
  if (changes.config) {
    for (const auto& [id, held] : state.cluster.reservations) {
      doubtful.insert(id);
    }
  }
  std::set<JobId> restarts = changes.failed;
  for (const ReservationId id : doubtful) {
    const Reservation& held = state.reservation(id);
    if ((changes.config && awaitsTurn(held)) || !isStillPossible(state, held)) {
      if (held.kind == ReservationKind::restart) {
        restarts.insert(held.job);
      }
      txn.emit(held.job, ReservationDropped{id});
    }
  }
  for (const JobId id : changes.withdrawn) {
    dropReservations(txn, id);
  }
  for (const JobId id : restarts) {
    if (const Job* job = state.jobs.find(id); job != nullptr && !job->gangs.empty()) {
      keepRoomForRestart(txn, id, Policies(state).nodeOrder());
    }
  }
}

}  // namespace

void Scheduler::run(Transaction& txn) {
  const Changes changes(txn.events());
  if (changes.config || changes.restarted || !changes.nodes.empty()) {
    feasible_.clear();
  }
  for (const JobId id : changes.withdrawn) {
    feasible_.erase(id);
  }
  for (const JobId id : changes.requeuedJobs) {
    if (const Job* job = txn.state().jobs.find(id); job != nullptr && job->nextPod) {
      feasible_.erase(id);
      // The room was kept for a pod that is no longer the next.
      if (const Role* next = nextRoleOf(*job);
          next != nullptr && next->name != job->nextPod->roles.front().name) {
        dropReservations(txn, id);
      }
    }
  }
  approveWithinAllowances(txn);
  reviseReservations(txn, changes);

  // After mere submissions, whatever waited before them is still stuck.
  Pass pass(txn, news_, feasible_);
  if (changes.anyOther || std::ranges::any_of(changes.submitted, [&](JobId id) {
        return pass.mayHelp(txn.state().job(id));
      })) {
    heldBack_ = !pass.run();
  }
  if (!heldBack_) {
    news_.clear();
  }
}

}  // namespace rota
