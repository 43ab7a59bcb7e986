#include "core/permissions.h"

#include "core/job.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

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
    case JobAction::approve:
      return "approve it";
  }
  return "change it";
}

std::optional<Refusal> refusePausing(const Job& job) {
  if (job.state == JobState::killing) {
    return wrongState(job, "it can no longer be paused");
  }
  if (isPool(job) || isActor(job)) {
    return refuseOnDemand(job, "paused");
  }
  if (isManagedElsewhere(job)) {
    return wrongState(job, concat("it is managed by ", specOf(job).managedBy));
  }
  if (job.state == JobState::paused) {
    return wrongState(job, "it cannot be paused again");
  }
  return std::nullopt;
}

std::optional<Refusal> refuseApproving(const Caller& caller, const Job& job) {
  if (job.state != JobState::unapproved) {
    return wrongState(job, "only an unapproved job can be approved");
  }
  if (caller.user == job.submission->owner) {
    return Refusal{RefusalKind::forbidden,
                   concat("job ", job.id, " is your own: another admin must approve it")};
  }
  return std::nullopt;
}

std::optional<Refusal> refuseRetrying(const Job& job) {
  if (job.state != JobState::failed && job.state != JobState::killed) {
    return wrongState(job, "only a failed or killed job can be retried");
  }
  return refuseOnDemand(job, "retried");
}

}  // namespace

std::uint32_t highestPriorityFor(const Caller& caller, const Queue& queue) {
  return administers(caller, queue) ? kMaxPriority : kMaxOwnerPriority;
}

std::optional<Refusal> refuseAction(const Caller& caller, const Queue& queue, const Job& job,
                                    JobAction action) {
  if (action == JobAction::approve && !administers(caller, queue)) {
    return Refusal{RefusalKind::forbidden,
                   concat("only an admin of queue \"", queue.name, "\" may approve job ", job.id)};
  }
  if (auto refusal = refuseOutsider(caller, queue, job, deedOf(action))) {
    return refusal;
  }
  if (action == JobAction::retry) {
    return refuseRetrying(job);
  }
  if (hasEnded(job.state)) {
    return wrongState(job, concat("it is too late to ", deedOf(action)),
                      job.state == JobState::finished || isOnDemand(job)
                          ? ""
                          : concat("`rota retry ", job.id, "` runs it again."));
  }
  if (action == JobAction::resume && job.state != JobState::paused &&
      job.state != JobState::pausing) {
    return wrongState(job, "only a paused job can be resumed");
  }
  if (action == JobAction::setPriority && isPool(job)) {
    return refuseOnDemand(job, "given a priority");
  }
  if (action == JobAction::pause) {
    return refusePausing(job);
  }
  return action == JobAction::approve ? refuseApproving(caller, job) : std::nullopt;
}

std::optional<Refusal> refuseScaling(const Caller& caller, const Queue& queue, const Job& job) {
  if (auto refusal = refuseOutsider(caller, queue, job, "scale it")) {
    return refusal;
  }
  if (auto refusal = refuseOnDemand(job, "scaled")) {
    return refusal;
  }
  if (!isService(specOf(job))) {
    return Refusal{RefusalKind::wrongState,
                   concat("job ", job.id, " is no service, so it cannot be scaled"),
                   "A job file with `kind: service` makes one."};
  }
  if (hasEnded(job.state) || job.state == JobState::killing) {
    return wrongState(job, "it is too late to scale it");
  }
  return std::nullopt;
}

}  // namespace rota
