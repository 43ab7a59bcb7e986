#include <algorithm>

#include "core/invariant.h"
#include "core/job.h"
#include "core/projection.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/workers.h"

namespace rota {
namespace {

void setCondition(Job& job, const Condition& condition) {
  if (conditionOf(job, condition.type).status == condition.status) {
    return;
  }
  std::erase_if(job.conditions, [&](const Condition& old) { return old.type == condition.type; });
  job.conditions.push_back(condition);
}

std::int64_t claimOf(const Job& job) {
  const JobSpec& spec = specOf(job);
  return spec.array && gangResources(spec).gpu > 0
             ? claimOf(spec, countOf(tasksOf(spec)) - countOf(job.finishedTasks) -
                                 countOf(job.failedTasks))
             : claimOf(spec);
}

void revise(Job& job, Submission submission) {
  job.original = job.original ? job.original : job.submission;
  job.submission = Shared(std::move(submission));
}

/// A job that cannot run for now claims nothing, or it could shut out the one that it waits for.
void refreshClaim(const State& state, Job& job) {
  if (job.state == JobState::paused || !job.waitingFor.empty()) {
    job.claimedGpus = 0;
    job.approval = job.approval == Approval::approved ? Approval::approved : Approval::unchecked;
  } else if (job.claimedGpus == 0 && !isHeld(job.state) && !hasEnded(job.state)) {
    job.claimedGpus = claimOf(job);
    if (job.claimedGpus > 0 && job.approval == Approval::unchecked) {
      job.approval =
          state.queue(specOf(job).queue).rules.gpusPerUser ? Approval::pending : Approval::allowed;
    }
  }
}

/// Brings the state and the conditions in line with the gangs.
void refresh(const State& state, Job& job, Reason cause, Micros time) {
  refreshClaim(state, job);
  refreshNextPod(job);
  const bool active = !isHeld(job.state) && !hasEnded(job.state);
  if (active) {
    job.state = activeStateOf(job);
  }
  const auto set = [&](ConditionType type, bool status) {
    setCondition(job, {type, status, cause, time});
  };
  set(ConditionType::running, job.runningGangs > 0);
  set(ConditionType::restarting, active && job.restartingGangs > 0);
  set(ConditionType::suspended, job.state == JobState::paused);
  set(ConditionType::succeeded, job.state == JobState::finished);
  set(ConditionType::failed, job.state == JobState::failed || job.state == JobState::killed);
}

void expectSpec(const Shared<Submission>& submission) {
  invariant(submission && !submission->spec.roles.empty(), "it has no spec with a role");
}

void hold(Job& job, JobState state, Reason reason, const std::string& actor) {
  job.state = state;
  job.reason = reason;
  job.actor = actor;
}

}  // namespace

void Projection::editJob(Reason cause, const std::function<void(Job&)>& change) {
  Job& job = state_.jobs.edit(jobId());
  const Shared<Submission> oldSubmission = job.submission;
  const Shared<JobSpec> oldPod = job.nextPod;
  const auto oldTurn = turnOf(job);
  const bool waited = wantsRoom(job);
  state_.indexCounts(job, -1);

  change(job);
  refresh(state_, job, cause, event_.time);
  if (!waited && wantsRoom(job)) {
    job.waitsSince = state_.cluster.placements;
  }

  state_.indexCounts(job, 1);
  const auto newTurn = turnOf(job);
  const bool moved = oldTurn != newTurn || oldSubmission != job.submission || oldPod != job.nextPod;
  if (oldTurn && moved) {
    state_.index.waiting.remove(*oldSubmission, oldPod ? *oldPod : oldSubmission->spec, *oldTurn);
  }
  if (newTurn && moved) {
    state_.index.waiting.add(*job.submission, askedOf(job), *newTurn);
  }
}

void Projection::operator()(const JobSubmitted& submitted) {
  invariant(jobId() > state_.cluster.lastJob, "the job's id was used before");
  expectSpec(submitted.submission);
  state_.cluster.lastJob = jobId();
  const JobSpec& spec = submitted.submission->spec;
  Job job{.id = jobId(),
          .submission = submitted.submission,
          .client = submitted.client,
          .priority = spec.priority,
          .age = event_.position,
          .submittedAt = event_.time,
          .waitingFor = submitted.waitingFor,
          .waitsSince = state_.cluster.placements};
  if (isOnDemand(job)) {
    invariant(isService(spec) && spec.roles.size() == 1, "it is no service of one role");
  } else {
    job.waitingTasks = tasksOf(spec);
  }
  if (spec.suspend && !isManagedElsewhere(job)) {
    hold(job, JobState::paused, Reason::submitted, submitted.submission->owner);
  }
  refresh(state_, job, Reason::submitted, event_.time);
  state_.indexJob(state_.jobs.insert(std::move(job)));
}

void Projection::operator()(const JobRetried& retried) {
  invariant(retried.archived && retried.archived->id == jobId(), "it holds another job");
  const Job& old = *retried.archived;
  expectSpec(old.submission);
  Job job{.id = old.id,
          .submission = old.submission,
          .priority = old.priority,
          .age = event_.position,
          .submittedAt = old.submittedAt,
          .conditions = old.conditions,
          .waitingFor = retried.waitingFor,
          .waitingTasks = without(tasksOf(specOf(old)), old.finishedTasks),
          .finishedTasks = old.finishedTasks,
          .attemptBase = old.highestAttempt,
          .highestAttempt = old.highestAttempt,
          .original = old.original,
          .waitsSince = state_.cluster.placements,
          .access = old.access};
  refresh(state_, job, Reason::retried, event_.time);
  state_.indexJob(state_.jobs.insert(std::move(job)));
}

void Projection::operator()(const DependencyFinished& finished) {
  editJob(Reason::none, [&](Job& job) {
    invariant(std::erase(job.waitingFor, finished.dependency) == 1, "the job did not wait for it");
    state_.index.dependents.erase({finished.dependency, job.id});
  });
}

void Projection::operator()(const PriorityChanged& changed) {
  editJob(Reason::none, [&](Job& job) { job.priority = changed.priority; });
}

void Projection::operator()(const JobApproved& approved) {
  editJob(Reason::none, [&](Job& job) {
    invariant(job.approval == Approval::pending, "the job needs no approval");
    job.approval = approved.by.empty() ? Approval::allowed : Approval::approved;
  });
}

void Projection::operator()(const JobUpdated& updated) {
  editJob(Reason::none, [&](Job& job) {
    invariant(job.placedGangs == 0 && job.reservations == 0, "the job holds room");
    if (updated.queue != specOf(job).queue) {
      job.approval = Approval::unchecked;
      job.claimedGpus = 0;
    }
    Submission submission = *job.submission;
    submission.spec.queue = state_.queue(updated.queue).name;
    submission.spec.timeLimit = updated.timeLimit;
    revise(job, std::move(submission));
    job.nextPod = {};
  });
}

void Projection::operator()(const GroupUpdated& updated) {
  editJob(Reason::none, [&](Job& job) {
    Submission submission = *job.submission;
    KubernetesOptions& options = submission.spec.kubernetes.edit();
    options.minMember = updated.minMember;
    options.minResources = updated.minResources;
    revise(job, std::move(submission));
  });
}

void Projection::operator()(const JobScaled& scaled) {
  editJob(Reason::scaledDown, [&](Job& job) {
    Submission submission = *job.submission;
    std::vector<Role>& roles = submission.spec.roles;
    const auto role = std::ranges::find(roles, scaled.role, &Role::name);
    invariant(isService(submission.spec) && role != roles.end(), "no service has that role");
    const std::uint32_t before = std::exchange(role->replicas, scaled.replicas);
    const auto [low, high] = std::minmax(before, scaled.replicas);
    for (std::uint32_t index = low; index < high; ++index) {
      setWanted(job, taskOfPod(role - roles.begin(), index), index >= before);
    }
    revise(job, std::move(submission));

    // The decision has checked the allowance of a job that claims its GPUs now.
    const bool claims = job.state != JobState::paused && job.waitingFor.empty();
    if (job.approval == Approval::pending || (!claims && scaled.replicas > before)) {
      job.approval = Approval::unchecked;
    } else if (claims && job.approval == Approval::unchecked) {
      job.approval = Approval::allowed;
    }
    job.claimedGpus = job.approval == Approval::unchecked ? 0 : claimOf(job);
  });
}

void Projection::operator()(const EndpointAdded& added) {
  state_.jobs.edit(state_.job(jobId()).id)
      .access.edit()
      .added.push_back({added.endpoint, event_.position});
}

void Projection::operator()(const EndpointChanged& changed) {
  invariant(static_cast<bool>(changed.endpoint), "it holds no endpoint");
  const Endpoint& endpoint = *changed.endpoint;
  Job& job = state_.jobs.edit(state_.job(jobId()).id);
  auto& endpoints = job.access.edit().endpoints;
  if (endpoint.state == EndpointState::stopped &&
      (specOf(job).array || !isWanted(specOf(job), endpoint.task))) {
    endpoints.erase(endpoint.id);
  } else {
    endpoints[endpoint.id] = endpoint;
  }
}

void Projection::operator()(const InsightStored& /*stored*/) {
  invariant(jobId() > 0 && jobId() <= state_.cluster.lastJob, "the job was never submitted");
}

void Projection::operator()(const JobPausing& pausing) {
  editJob(Reason::paused, [&](Job& job) {
    invariant(!isHeld(job.state) || isPausedByRestore(job), "the job is paused or being killed");
    hold(job, JobState::pausing, pausing.restored ? Reason::restored : Reason::paused, pausing.by);
    if (!pausing.restored) {
      job.activeClock.reset();
    }
  });
}

void Projection::operator()(const JobPaused& /*paused*/) {
  editJob(state_.job(jobId()).reason, [](Job& job) {
    invariant(job.state == JobState::pausing && job.placedGangs == 0, "the job cannot be paused");
    job.state = JobState::paused;
    job.activeClock.reset();
  });
}

void Projection::operator()(const JobResumed& /*resumed*/) {
  editJob(Reason::resumed, [](Job& job) {
    invariant(job.state == JobState::pausing || job.state == JobState::paused, "it is not paused");
    hold(job, JobState::queued, Reason::none, "");
  });
}

void Projection::operator()(const JobKilling& killing) {
  editJob(killing.reason,
          [&](Job& job) { hold(job, JobState::killing, killing.reason, killing.by); });
}

void Projection::operator()(const JobEnded& ended) {
  invariant(hasEnded(ended.state), "that state is not an end");
  state_.unindexJob(state_.job(jobId()));
  Job job = state_.jobs.take(jobId());
  job.state = ended.state;
  job.reason = ended.reason;
  job.exitCode = ended.exitCode;
  job.failedDependency = ended.dependency;
  job.endedAt = event_.time;
  job.activeClock.reset();
  refresh(state_, job, ended.reason, event_.time);
  departures_.jobs.emplace_back(std::move(job));
}

}  // namespace rota
