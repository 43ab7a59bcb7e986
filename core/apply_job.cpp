#include <algorithm>

#include "core/invariant.h"
#include "core/job.h"
#include "core/projection.h"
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

/// Brings the state and the conditions in line with the gangs.
void refresh(Job& job, Reason cause, Micros time) {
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
  Indexes& index = state_.index;
  const auto oldTurn = turnOf(job);
  --index.jobsByState.at(static_cast<std::size_t>(job.state));

  change(job);
  refresh(job, cause, event_.time);

  ++index.jobsByState.at(static_cast<std::size_t>(job.state));
  const auto newTurn = turnOf(job);
  if (oldTurn && oldTurn != newTurn) {
    index.waiting.remove(specOf(job), *oldTurn);
  }
  if (newTurn && oldTurn != newTurn) {
    index.waiting.add(specOf(job), *newTurn);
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
          .waitingTasks = tasksOf(spec)};
  if (spec.suspend) {
    hold(job, JobState::paused, Reason::submitted, submitted.submission->owner);
    refresh(job, Reason::submitted, event_.time);
  }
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
          .highestAttempt = old.highestAttempt};
  refresh(job, Reason::retried, event_.time);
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
  refresh(job, ended.reason, event_.time);
  departures_.jobs.emplace_back(std::move(job));
}

}  // namespace rota
