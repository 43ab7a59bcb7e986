#include <algorithm>

#include "core/decide.h"
#include "core/decide_workers.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/leave.h"
#include "core/lifecycle.h"
#include "core/mounts.h"
#include "core/permissions.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

std::optional<Refusal> refusePriority(const Caller& caller, const Queue& queue,
                                      std::uint32_t priority) {
  if (priority == 0 || priority > kMaxPriority) {
    return Refusal{RefusalKind::invalid, concat("a priority is from 1 to ", kMaxPriority)};
  }
  if (priority > highestPriorityFor(caller, queue)) {
    return Refusal{RefusalKind::forbidden,
                   concat("only an admin may set a priority above ", kMaxOwnerPriority)};
  }
  return std::nullopt;
}

const Queue& queueOf(const Transaction& txn, const Job& job) {
  return txn.state().queue(specOf(job).queue);
}

/// Whether the caller may put a job of `owner` into the queue.
std::optional<Refusal> refuseQueue(const Cluster& cluster, const Caller& caller,
                                   const std::string& owner, const std::string& name) {
  const auto admits = [&](const Queue& queue) {
    const auto& members = queue.rules.members;
    return !queue.closed && (members.empty() || std::ranges::binary_search(members, owner) ||
                             administers(caller, queue));
  };
  const auto found = cluster.queues.find(name);
  if (found != cluster.queues.end() && admits(found->second)) {
    return std::nullopt;
  }
  std::vector<std::string> others;
  for (const auto& [other, queue] : cluster.queues) {
    if (admits(queue)) {
      others.push_back(other);
    }
  }
  const std::string hint = others.empty()
                               ? concat("Ask an admin to add ", owner, " to a queue.")
                               : concat("Name one of these queues: ", joined(others), ".");
  if (found == cluster.queues.end() || found->second.closed) {
    return Refusal{RefusalKind::notFound, concat("there is no queue \"", name, "\""), hint};
  }
  return Refusal{RefusalKind::forbidden, concat(owner, " is not a member of queue \"", name, "\""),
                 hint};
}

std::optional<Refusal> refuseContents(const JobSpec& spec, const Queue& queue, bool admin) {
  auto refusal = refuseMounts(spec, queue, admin);
  return refusal ? refusal : refuseWithoutLeave(spec, queue, admin);
}

void updateGroup(JobSpec& spec, const UpdateRequest& request) {
  if (request.minMember) {
    spec.kubernetes.edit().minMember = request.minMember == 0U ? std::nullopt : request.minMember;
  }
  if (request.minResources || request.removeMinResources) {
    spec.kubernetes.edit().minResources = request.minResources;
  }
}

std::vector<JobId> unfinished(const Dependencies& dependencies) {
  std::vector<JobId> ids;
  for (const auto& [id, state] : dependencies) {
    if (!hasEnded(state)) {
      ids.push_back(id);
    }
  }
  return ids;
}

std::optional<JobId> firstFailed(const Dependencies& dependencies) {
  for (const auto& [id, state] : dependencies) {
    if (hasEnded(state) && state != JobState::finished) {
      return id;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> refuseAdmission(const Cluster& cluster, const Caller& caller,
                                       const JobSpec& spec) {
  if (auto refusal = refuseQueue(cluster, caller, caller.user, spec.queue)) {
    return refusal;
  }
  const Queue& queue = cluster.queues.at(spec.queue);
  auto refusal = refusePriority(caller, queue, spec.priority);
  return refusal ? refusal : refuseContents(spec, queue, caller.admin);
}

JobResult decideSubmit(Transaction& txn, const Caller& caller, Submission submission,
                       const std::string& client, const Dependencies& dependencies) {
  const JobSpec& spec = submission.spec;
  const Cluster& cluster = txn.state().cluster;
  if (auto refusal = refuseAdmission(cluster, caller, spec)) {
    return {0, std::move(refusal)};
  }
  for (const JobId dependency : spec.after) {
    if (!dependencies.contains(dependency)) {
      Refusal refusal = noSuchJob(dependency);
      refusal.message = "after: " + refusal.message;
      return {0, std::move(refusal)};
    }
  }
  const JobId id = cluster.lastJob + 1;
  txn.emit(id, JobSubmitted{Shared(std::move(submission)), client, unfinished(dependencies)});
  if (const auto failed = firstFailed(dependencies)) {
    endJob(txn, id, {JobState::failed, Reason::dependencyFailed, {}, failed});
  }
  return {id};
}

std::optional<Refusal> decideControl(Transaction& txn, const Caller& caller, const Job& job,
                                     const ControlRequest& request) {
  if (auto refusal = refuseAction(caller, queueOf(txn, job), job, request.action)) {
    return refusal;
  }
  const JobId id = job.id;
  switch (request.action) {
    case JobAction::kill:
      killJob(txn, id, Reason::killed, caller.user);
      return std::nullopt;
    case JobAction::pause:
      if (job.state != JobState::pausing || isPausedByRestore(job)) {
        txn.emit(id, JobPausing{caller.user});
        stopJob(txn, id);
      }
      return std::nullopt;
    case JobAction::resume:
      txn.emit(id, JobResumed{caller.user});
      return std::nullopt;
    case JobAction::setPriority:
      if (auto refusal = refusePriority(caller, queueOf(txn, job), request.priority)) {
        return refusal;
      }
      if (request.priority != job.priority) {
        txn.emit(id, PriorityChanged{request.priority, caller.user});
      }
      return std::nullopt;
    case JobAction::approve:
      txn.emit(id, JobApproved{caller.user});
      return std::nullopt;
    default:
      return Refusal{RefusalKind::invalid, "this controller does not know that action"};
  }
}

std::optional<Refusal> decideRetry(Transaction& txn, const Caller& caller, const Job& job,
                                   const Dependencies& dependencies) {
  if (auto refusal = refuseAction(caller, queueOf(txn, job), job, JobAction::retry)) {
    return refusal;
  }
  // Retention keeps these, and a repair may not.
  for (const JobId id : unmetDependenciesOf(job)) {
    if (!dependencies.contains(id)) {
      return Refusal{RefusalKind::wrongState,
                     concat("job ", job.id, " runs after job ", id, ", whose record is lost"),
                     "Submit it anew."};
    }
  }
  if (const auto failed = firstFailed(dependencies)) {
    return Refusal{RefusalKind::wrongState,
                   concat("job ", job.id, " runs after job ", *failed, ", which is ",
                          nameOf(dependencies.at(*failed))),
                   concat("Try `rota retry ", *failed, " ", job.id, "`.")};
  }
  if (auto refusal =
          refuseQueue(txn.state().cluster, caller, job.submission->owner, specOf(job).queue)) {
    return refusal;
  }
  if (auto refusal = refuseContents(specOf(job), queueOf(txn, job), caller.admin)) {
    return refusal;
  }
  txn.emit(job.id, JobRetried{caller.user, Shared(keptByRetry(job)), unfinished(dependencies)});
  return std::nullopt;
}

std::optional<Refusal> decideUpdate(Transaction& txn, const Caller& caller, const Job& job,
                                    const UpdateRequest& request) {
  if (auto refusal = refuseOutsider(caller, queueOf(txn, job), job, "update it")) {
    return refusal;
  }
  if (auto refusal = refuseOnDemand(job, "updated")) {
    return refusal;
  }
  const bool ofGroup = request.minMember || request.minResources || request.removeMinResources;
  if (ofGroup && !hasImage(specOf(job))) {
    return Refusal{RefusalKind::invalid,
                   concat("job ", job.id, " has no image, and so no pod group on Kubernetes")};
  }
  const bool onlyOfGroup = ofGroup && request.queue.empty() && !request.timeLimit;
  if (hasEnded(job.state) || (onlyOfGroup ? job.runningGangs : job.placedGangs) > 0) {
    return wrongState(job, "only a job that waits can be updated",
                      hasEnded(job.state) || isHeld(job.state)
                          ? ""
                          : concat("`rota pause ", job.id, "` stops its pods first."));
  }
  JobSpec spec = specOf(job);
  if (!request.queue.empty() && request.queue != spec.queue) {
    spec.queue = request.queue;
    const Cluster& cluster = txn.state().cluster;
    if (auto refusal = refuseQueue(cluster, caller, job.submission->owner, spec.queue)) {
      return refusal;
    }
    if (auto refusal = refusePriority(caller, cluster.queues.at(spec.queue), job.priority)) {
      return refusal;
    }
    if (auto refusal = refuseContents(spec, cluster.queues.at(spec.queue), caller.admin)) {
      return refusal;
    }
  }
  if (request.timeLimit) {
    spec.timeLimit = request.timeLimit == 0 ? std::nullopt : request.timeLimit;
  }
  updateGroup(spec, request);
  if (const auto problem = resolve(spec)) {
    return Refusal{RefusalKind::invalid, textOf(*problem)};
  }
  const JobId id = job.id;
  const KubernetesOptions& group = kubernetesOf(spec);
  const bool regrouped = group != kubernetesOf(specOf(job));
  if (spec.queue != specOf(job).queue || spec.timeLimit != specOf(job).timeLimit) {
    dropReservations(txn, id);
    txn.emit(id, JobUpdated{caller.user, spec.queue, spec.timeLimit});
  }
  if (regrouped) {
    txn.emit(id, GroupUpdated{caller.user, group.minMember, group.minResources});
  }
  return std::nullopt;
}

void decideClientGone(Transaction& txn, const ClientId& client) {
  const auto& attached = txn.state().index.attached;
  const auto found = attached.find(client);
  if (found == attached.end()) {
    return;
  }
  // The newest first, so that each ends as killed and none through its dependency.
  const std::vector<JobId> ids(found->second.rbegin(), found->second.rend());
  for (const JobId id : ids) {
    killJob(txn, id, Reason::clientGone, client.first);
  }
}

}  // namespace rota
