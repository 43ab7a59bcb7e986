#include "core/lifecycle.h"

#include <algorithm>

#include "core/decide_endpoints.h"
#include "core/decide_workers.h"
#include "core/job.h"
#include "core/on_end.h"
#include "core/quarantine.h"
#include "core/retry_policy.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/workers.h"

namespace rota {
namespace {

JobEnded killedEnd(const Job& job) {
  if (job.reason == Reason::completed) {
    return {JobState::finished, job.reason, 0};
  }
  if (job.reason == Reason::tasksFailed) {
    return {JobState::failed, job.reason, job.failure->exit.code};
  }
  JobEnded ended{isFailure(job.reason) ? JobState::failed : JobState::killed, job.reason};
  const Gang* gang = onlyGangOf(job);
  if (gang != nullptr && gang->phase == GangPhase::ended) {
    for (const Pod& pod : gang->pods) {
      if (!ended.exitCode && pod.exit && pod.state != PodState::finished) {
        ended.exitCode = pod.exit->code;
      }
    }
  }
  return ended;
}

void archiveJob(Transaction& txn, JobId id, const JobEnded& ended) {
  const Shared<Submission> submission = txn.state().job(id).submission;
  dropReservations(txn, id);
  closeEndpoints(txn, id);
  txn.emit(id, ended);
  submitOnEnd(txn, id, *submission, ended);
  if (submission->pool || (submission->calls && submission->calls->actor)) {
    txn.store(Secret{payloadReference(id), "", true});
  }
  if (submission->calls) {
    endPoolIfUnused(txn, submission->calls->pool);
  }
}

bool hasWorkingPod(const JobSpec& spec, const Gang& gang) {
  return std::ranges::any_of(gang.pods, [&spec](const Pod& pod) {
    return isLive(pod) && !roleNamed(spec, pod.role).daemon;
  });
}

/// Ends or pauses the job, if it was only waiting for its last gang.
void settleJob(Transaction& txn, JobId id) {
  const Job& job = txn.state().job(id);
  if (job.placedGangs > 0) {
    return;
  }
  const bool tasksLeft = hasTasksLeft(job);
  if (!tasksLeft && job.finishedTasks == tasksOf(specOf(job))) {
    endJob(txn, id, {JobState::finished, Reason::completed, 0});
  } else if (job.state == JobState::killing) {
    endJob(txn, id, killedEnd(job));
  } else if (!tasksLeft) {
    endJob(txn, id,
           {JobState::failed, specOf(job).array ? Reason::tasksFailed : job.failure->reason,
            job.failure->exit.code});
  } else if (job.state == JobState::pausing) {
    txn.emit(id, JobPaused{});
  }
}

/// For a worker or a booking whose attempt has just ended.
void endOnDemand(Transaction& txn, const AttemptKey& key) {
  const Job& job = txn.state().job(key.job);
  const Gang& gang = gangOf(job, key.task);
  const Pod pod = gang.pods.front();
  const bool endsActor = isActor(job) && job.state != JobState::killing;
  const bool failed = pod.state == PodState::failed || pod.state == PodState::lost || endsActor;
  const JobState unfailed = pod.state == PodState::finished ? JobState::finished : JobState::killed;
  txn.emit(key.job,
           failed ? GangEnded{key.task, JobState::failed, 0} : GangEnded{key.task, unfailed});
  // A worker is free before its pool may end with this job.
  if (isBooking(pod)) {
    endPartnership(txn, pod);
  }
  if (endsActor) {
    endJob(txn, key.job, {JobState::failed, pod.reason, pod.exit.value_or(Exit()).code});
  } else {
    settleJob(txn, key.job);
  }
  if (!isBooking(pod)) {
    endPartnership(txn, pod);
  }
}

}  // namespace

void endAttempt(Transaction& txn, const AttemptKey& key, PodState state, Reason reason,
                const Exit& exit) {
  txn.emit(key.job,
           AttemptEnded{key.task, key.role, key.index, key.attempt, state, reason, Shared(exit)});
  const Job& job = txn.state().job(key.job);
  const Gang& gang = gangOf(job, key.task);
  if (isOnDemand(job)) {
    endOnDemand(txn, key);
  } else if (gang.livePods == 0) {
    const std::vector<std::string> suspects = nodesAtFault(gang);
    const Event::Body fate = fateOf(job, gang, txn.clock());
    const auto* ended = std::get_if<GangEnded>(&fate);
    const bool stopsOthers = ended != nullptr && stopsItsArray(job, gang, *ended);
    txn.emit(key.job, fate);
    for (const std::string& node : suspects) {
      suspect(txn, node, key.job);
    }
    if (stopsOthers && hasTasksLeft(txn.state().job(key.job))) {
      killJob(txn, key.job, Reason::tasksFailed, "");
    } else {
      settleJob(txn, key.job);
    }
  } else if (gang.phase == GangPhase::placed) {
    const Pod& pod = gang.pods.at(rankOf(specOf(job), key.role, key.index).value_or(0));
    if (gang.unfinishedPods == 0 && !hasWorkingPod(specOf(job), gang)) {
      txn.emit(key.job, GangStopping{key.task, Reason::peersFinished});
    } else if (gang.unfinishedPods > 0 && bringsGangDown(specOf(job), pod)) {
      txn.emit(key.job, GangStopping{key.task, Reason::peerFailed});
    }
  }
}

void dropReservations(Transaction& txn, JobId id) {
  for (const ReservationId reservation : txn.state().reservationsOf(id)) {
    txn.emit(id, ReservationDropped{reservation});
  }
}

void stopJob(Transaction& txn, JobId id) {
  const Job& job = txn.state().job(id);
  std::vector<GangStopping> stops;
  for (const auto& [task, gang] : job.gangs) {
    if (gang.phase == GangPhase::placed) {
      stops.push_back({task, job.reason});
    }
  }
  for (const GangStopping& stop : stops) {
    txn.emit(id, stop);
  }
  settleJob(txn, id);
}

void killJob(Transaction& txn, JobId id, Reason reason, const std::string& by) {
  if (txn.state().job(id).state != JobState::killing) {
    txn.emit(id, JobKilling{reason, by});
    stopJob(txn, id);
  }
}

void endJob(Transaction& txn, JobId id, const JobEnded& ended) {
  archiveJob(txn, id, ended);
  // A list and no recursion, since a chain of dependencies may be very long.
  std::vector<JobId> gone{id};
  const auto& dependents = txn.state().index.dependents;
  while (!gone.empty()) {
    const auto next = dependents.lower_bound({gone.back(), 0});
    if (next == dependents.end() || next->first != gone.back()) {
      gone.pop_back();
      continue;
    }
    const auto [dependency, dependent] = *next;
    if (ended.state == JobState::finished) {
      txn.emit(dependent, DependencyFinished{dependency});
    } else {
      archiveJob(txn, dependent, {JobState::failed, Reason::dependencyFailed, {}, dependency});
      gone.push_back(dependent);
    }
  }
}

}  // namespace rota
