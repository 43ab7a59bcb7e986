#include "core/decide.h"
#include "core/job.h"
#include "core/lifecycle.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

std::optional<Refusal> refusePriority(const Caller& caller, std::uint32_t priority) {
  if (priority == 0 || priority > kMaxPriority) {
    return Refusal{RefusalKind::invalid, concat("a priority is from 1 to ", kMaxPriority)};
  }
  if (priority > kMaxOwnerPriority && !caller.admin) {
    return Refusal{RefusalKind::forbidden,
                   concat("only an admin may set a priority above ", kMaxOwnerPriority)};
  }
  return std::nullopt;
}

Refusal wrongState(const Job& job, std::string_view rule, std::string hint = "") {
  return {RefusalKind::wrongState, concat("job ", job.id, " is ", nameOf(job.state), ": ", rule),
          std::move(hint)};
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

void kill(Transaction& txn, JobId id, Reason reason, const std::string& by) {
  if (txn.state().job(id).state != JobState::killing) {
    txn.emit(id, JobKilling{reason, by});
    stopJob(txn, id);
  }
}

std::optional<Refusal> pause(Transaction& txn, const Caller& caller, const Job& job) {
  if (job.state == JobState::killing) {
    return wrongState(job, "it can no longer be paused");
  }
  if (job.state == JobState::paused) {
    return wrongState(job, "it cannot be paused again");
  }
  if (job.state != JobState::pausing) {
    const JobId id = job.id;
    txn.emit(id, JobPausing{caller.user});
    stopJob(txn, id);
  }
  return std::nullopt;
}

std::string_view deedOf(JobAction action) {
  switch (action) {
    case JobAction::kill:
      return "kill it";
    case JobAction::pause:
      return "pause it";
    case JobAction::resume:
      return "resume it";
    case JobAction::retry:
      return "retry it";
    case JobAction::setPriority:
      return "change its priority";
  }
  return "change it";
}

}  // namespace

JobResult decideSubmit(Transaction& txn, const Caller& caller, Submission submission,
                       const std::string& client, const Dependencies& dependencies) {
  const JobSpec& spec = submission.spec;
  const Cluster& cluster = txn.state().cluster;
  if (!cluster.queues.contains(spec.queue)) {
    std::string names;
    for (const auto& [name, queue] : cluster.queues) {
      names += concat(names.empty() ? "" : ", ", name);
    }
    return {0, Refusal{RefusalKind::notFound, concat("there is no queue \"", spec.queue, "\""),
                       concat("The queues are: ", names, ".")}};
  }
  if (auto refusal = refusePriority(caller, spec.priority)) {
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
  if (auto refusal = refuseStranger(caller, job, deedOf(request.action))) {
    return refusal;
  }
  if (hasEnded(job.state)) {
    return wrongState(
        job, concat("it is too late to ", deedOf(request.action)),
        job.state == JobState::finished ? "" : concat("`rota retry ", job.id, "` runs it again."));
  }
  switch (request.action) {
    case JobAction::kill:
      kill(txn, job.id, Reason::killed, caller.user);
      return std::nullopt;
    case JobAction::pause:
      return pause(txn, caller, job);
    case JobAction::resume:
      if (job.state != JobState::paused && job.state != JobState::pausing) {
        return wrongState(job, "only a paused job can be resumed");
      }
      txn.emit(job.id, JobResumed{caller.user});
      return std::nullopt;
    case JobAction::setPriority:
      if (auto refusal = refusePriority(caller, request.priority)) {
        return refusal;
      }
      if (request.priority != job.priority) {
        txn.emit(job.id, PriorityChanged{request.priority, caller.user});
      }
      return std::nullopt;
    default:
      return Refusal{RefusalKind::invalid, "this controller does not know that action"};
  }
}

std::optional<Refusal> decideRetry(Transaction& txn, const Caller& caller, const Job& job,
                                   const Dependencies& dependencies) {
  if (auto refusal = refuseStranger(caller, job, deedOf(JobAction::retry))) {
    return refusal;
  }
  if (job.state != JobState::failed && job.state != JobState::killed) {
    return wrongState(job, "only a failed or killed job can be retried");
  }
  if (const auto failed = firstFailed(dependencies)) {
    return Refusal{RefusalKind::wrongState,
                   concat("job ", job.id, " runs after job ", *failed, ", which is ",
                          nameOf(dependencies.at(*failed))),
                   concat("Try `rota retry ", *failed, " ", job.id, "`.")};
  }
  Job archived = job;
  archived.gangs.clear();
  txn.emit(job.id, JobRetried{caller.user, Shared(std::move(archived)), unfinished(dependencies)});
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
    kill(txn, id, Reason::clientGone, client.first);
  }
}

}  // namespace rota
