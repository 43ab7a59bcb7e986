#include <algorithm>

#include "core/invariant.h"
#include "core/job.h"
#include "core/projection.h"
#include "core/spec.h"
#include "core/task_ranges.h"

namespace rota {
namespace {

void setCondition(Job& job, const Condition& condition) {
  if (conditionOf(job, condition.type).status == condition.status) {
    return;
  }
  std::erase_if(job.conditions, [&](const Condition& old) { return old.type == condition.type; });
  job.conditions.push_back(condition);
}

/// The GPUs that the job could hold at once.
std::int64_t claimOf(const Job& job) {
  // Far past any allowance, and small enough to add up.
  constexpr std::int64_t kMost = std::int64_t{1} << 38;
  const JobSpec& spec = specOf(job);
  const std::int64_t gang = spec.preemptible ? 0 : std::min(gangResources(spec).gpu, kMost);
  if (gang == 0 || !spec.array) {
    return gang;
  }
  const auto left = static_cast<std::int64_t>(countOf(tasksOf(spec)) - countOf(job.finishedTasks) -
                                              countOf(job.failedTasks));
  return std::min(gang * std::min<std::int64_t>(left, spec.array->parallel.value_or(kMaxTasks)),
                  kMost);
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

void hold(Job& job, JobState state, Reason reason, const std::string& actor) {
  job.state = state;
  job.reason = reason;
  job.actor = actor;
}

}  // namespace

void Projection::editJob(Reason cause, const std::function<void(Job&)>& change) {
  Job& job = state_.jobs.edit(jobId());
  const Shared<Submission> oldSubmission = job.submission;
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
  const bool moved = oldTurn != newTurn || oldSubmission != job.submission;
  if (oldTurn && moved) {
    state_.index.waiting.remove(*oldSubmission, *oldTurn);
  }
  if (newTurn && moved) {
    state_.index.waiting.add(*job.submission, *newTurn);
  }
}

void Projection::operator()(const JobSubmitted& submitted) {
  invariant(jobId() > state_.cluster.lastJob, "the job's id was used before");
  invariant(static_cast<bool>(submitted.submission), "it has no spec");
  state_.cluster.lastJob = jobId();
  const JobSpec& spec = submitted.submission->spec;
  Job job{.id = jobId(),
          .submission = submitted.submission,
          .client = submitted.client,
          .priority = spec.priority,
          .age = event_.position,
          .submittedAt = event_.time,
          .waitingFor = submitted.waitingFor,
          .waitingTasks = tasksOf(spec),
          .waitsSince = state_.cluster.placements};
  if (spec.suspend) {
    hold(job, JobState::paused, Reason::submitted, submitted.submission->owner);
  }
  refresh(state_, job, Reason::submitted, event_.time);
  state_.indexJob(state_.jobs.insert(std::move(job)));
}

void Projection::operator()(const JobRetried& retried) {
  invariant(retried.archived && retried.archived->id == jobId(), "it holds another job");
  const Job& old = *retried.archived;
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
          .waitsSince = state_.cluster.placements};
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
    job.original = job.original ? job.original : job.submission;
    job.submission = Shared(std::move(submission));
  });
}

void Projection::operator()(const InsightStored& /*stored*/) {
  invariant(jobId() > 0 && jobId() <= state_.cluster.lastJob, "the job was never submitted");
}

void Projection::operator()(const JobPausing& pausing) {
  editJob(Reason::paused, [&](Job& job) {
    invariant(!isHeld(job.state), "the job is paused or being killed");
    hold(job, JobState::pausing, Reason::paused, pausing.by);
  });
}

void Projection::operator()(const JobPaused& /*paused*/) {
  editJob(Reason::paused, [](Job& job) {
    invariant(job.state == JobState::pausing && job.placedGangs == 0, "the job cannot be paused");
    job.state = JobState::paused;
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
  refresh(state_, job, ended.reason, event_.time);
  departures_.jobs.emplace_back(std::move(job));
}

}  // namespace rota
