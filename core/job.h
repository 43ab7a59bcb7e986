#pragma once

// Questions about job records.

#include "core/schema/records.h"

namespace rota {

using GangId = std::pair<JobId, TaskId>;

inline const JobSpec& specOf(const Job& job) { return job.submission->spec; }

/// What its next gang asks of the scheduler.
inline const JobSpec& askedOf(const Job& job) { return job.nextPod ? *job.nextPod : specOf(job); }

inline bool isManagedElsewhere(const Job& job) { return !specOf(job).managedBy.empty(); }

/// Whether Rota itself stops the job, which then ends as failed.
inline bool isFailure(Reason killed) {
  return killed == Reason::tasksFailed || killed == Reason::deadlineExceeded;
}

inline bool hasEnded(JobState state) {
  return state == JobState::finished || state == JobState::failed || state == JobState::killed;
}

/// Paused, or on its way there or to being killed: nothing of it may be placed.
inline bool isHeld(JobState state) {
  return state == JobState::pausing || state == JobState::paused || state == JobState::killing;
}

/// Nothing of it is placed until someone resumes it, and the pods that it has go on.
inline bool isPausedByRestore(const Job& job) { return job.reason == Reason::restored; }

inline bool isLive(const Pod& pod) {
  return pod.state == PodState::starting || pod.state == PodState::running;
}

inline bool holdsBookings(const Gang& gang) {
  return gang.phase == GangPhase::placed || gang.phase == GangPhase::stopping;
}

inline bool isRunning(const Gang& gang) { return holdsBookings(gang) && gang.unstartedPods == 0; }

/// The state of a job that is neither held nor ended.
inline JobState activeStateOf(const Job& job) {
  if (job.approval == Approval::pending) {
    return JobState::unapproved;
  }
  if (job.runningGangs > 0) {
    return JobState::running;
  }
  return job.placedGangs > 0 ? JobState::scheduling : JobState::queued;
}

inline bool isAtParallelLimit(const Job& job) {
  const auto& array = specOf(job).array;
  return array && array->parallel && job.placedGangs >= *array->parallel;
}

/// How many of its gangs would be placed if there were room, counted up to `limit`.
std::uint64_t gangsWanted(const Job& job, std::uint64_t limit);
inline bool wantsRoom(const Job& job) { return gangsWanted(job, 1) > 0; }

/// The task that is placed next. The job must want room.
TaskId nextTaskOf(const Job& job);

/// The GPUs that a job of this spec could hold at once, with so many tasks left.
std::int64_t claimOf(const JobSpec& spec, std::uint64_t tasksLeft = 1);

/// How many of a gang's pods must finish, and whether that pod is among those that count.
std::uint32_t podsToFinish(const JobSpec& spec);
bool decides(const JobSpec& spec, const Pod& pod);

/// By when its time limit ends it. Nobody knows when another scheduler starts one.
Micros endOfRun(const Job& job, const Gang& gang);

/// Why the pod ended, or else why it is being stopped.
inline Reason reasonOf(const Gang& gang, const Pod& pod) {
  return isLive(pod) ? gang.stopReason : pod.reason;
}

/// Whether it is for a job that waits its turn, and not for a moment.
inline bool awaitsTurn(const Reservation& reservation) {
  return reservation.kind == ReservationKind::nodes || reservation.kind == ReservationKind::quota;
}

AttemptKey keyOf(JobId job, const Gang& gang, const Pod& pod);
Failure failureOf(JobId job, const Gang& gang, std::uint32_t rank);
const Gang* findGang(const Job& job, TaskId task);

/// A plain job's, once it has been placed. Null for an array or a service.
const Gang* onlyGangOf(const Job& job);

/// Throws Corruption if there is none.
const Gang& gangOf(const Job& job, TaskId task);

/// Null unless that very attempt is starting or running.
const Pod* findLivePod(const Job& job, const AttemptKey& key);

/// The number that the task's next attempt gets.
std::uint32_t nextAttempt(const Job& job, TaskId task);

/// Whether a task is placed, or will be unless the job is killed.
bool hasTasksLeft(const Job& job);

Condition conditionOf(const Job& job, ConditionType type);

std::optional<JobState> jobStateNamed(std::string_view name);
std::optional<ConditionType> conditionNamed(std::string_view name);

/// Those of `after` that it has not seen finish.
std::vector<JobId> unmetDependenciesOf(const Job& job);

/// What of an ended job its next run begins from.
Job keptByRetry(Job job);

}  // namespace rota
