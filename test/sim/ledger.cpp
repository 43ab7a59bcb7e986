#include "test/sim/ledger.h"

#include <algorithm>

namespace rota::sim {

bool Ledger::wantsRoom(const Entry& job) const {
  const auto& array = job.spec().array;
  return !job.end && !job.paused && !job.killing && !job.waiting.empty() &&
         (!array || !array->parallel || job.placed.size() < *array->parallel) &&
         std::ranges::all_of(job.spec().after,
                             [this](JobId id) { return jobs.at(id).end == JobState::finished; });
}

void Ledger::stored(const Event& event) {
  if (as<ControllerStarted>(event)) {
    readyNodes.clear();
  } else if (const auto* joined = as<NodeJoined>(event)) {
    readyNodes[joined->node] = joined->info;
  } else if (const auto* unreachable = as<NodeUnreachable>(event)) {
    readyNodes.erase(unreachable->node);
  } else if (const auto* submitted = as<JobSubmitted>(event)) {
    const JobSpec& spec = submitted->submission->spec;
    enqueue(event, {submitted->submission, spec.priority, event.position, spec.suspend});
  } else if (event.job) {
    storeOfJob(event, jobs.at(*event.job));
  }
}

void Ledger::enqueue(const Event& event, Entry job) {
  const ArraySpec array = job.spec().array.value_or(ArraySpec{{{0, 0}}});
  for (const auto& [first, last] : array.tasks) {
    for (TaskId task = first; task <= last; ++task) {
      if (!job.finished.contains(task)) {
        job.waiting.insert(task);
      }
    }
  }
  jobs[*event.job] = std::move(job);
  unfinished.insert(*event.job);
}

void Ledger::storeOfJob(const Event& event, Entry& job) {
  if (const auto* changed = as<PriorityChanged>(event)) {
    job.priority = changed->priority;
  } else if (as<JobPausing>(event) || as<JobResumed>(event)) {
    job.paused = as<JobPausing>(event) != nullptr;
  } else if (as<JobKilling>(event)) {
    job.killing = true;
  } else if (const auto* ended = as<JobEnded>(event)) {
    job.end = ended->state;
    unfinished.erase(*event.job);
  } else if (as<JobRetried>(event)) {
    enqueue(event, {.submission = job.submission,
                    .priority = job.priority,
                    .age = event.position,
                    .finished = job.finished});
  } else {
    storeOfGang(event, job);
  }
}

void Ledger::storeOfGang(const Event& event, Entry& job) {
  if (const auto* placed = as<GangPlaced>(event)) {
    Task& task = job.tasks[placed->task];
    task = {.pods = {}, .charged = task.charged};
    for (const auto& [role, index, booking] : placed->pods) {
      const AttemptKey key{placed->epoch, *event.job, placed->task, role, index, placed->attempt};
      task.pods.push_back(key);
      attempts[key] = {booking};
      booked.insert(key);
    }
    job.waiting.erase(placed->task);
    job.placed.insert(placed->task);
  } else if (const auto* started = as<AttemptStarted>(event)) {
    attempts.at(keyIn(event, *started)).started = true;
  } else if (const auto* ended = as<AttemptEnded>(event)) {
    attempts.at(keyIn(event, *ended)).end = *ended;
    booked.erase(keyIn(event, *ended));
  } else if (const auto* stopping = as<GangStopping>(event)) {
    Task& task = job.tasks.at(stopping->task);
    task.stopReason = stopping->reason;
    for (const AttemptKey& key : task.pods) {
      attempts.at(key).toStop = true;
    }
  } else if (const auto* requeued = as<GangRequeued>(event)) {
    Task& task = job.tasks.at(requeued->task);
    task.charged += requeued->charged ? 1 : 0;
    task.readyClock = event.clock + requeued->backoff;
    job.placed.erase(requeued->task);
    (requeued->backoff > 0 ? job.inBackoff : job.waiting).insert(requeued->task);
  } else if (const auto* ready = as<BackoffEnded>(event)) {
    job.inBackoff.erase(ready->task);
    job.waiting.insert(ready->task);
  } else if (const auto* gone = as<GangEnded>(event)) {
    job.placed.erase(gone->task);
    if (gone->outcome != JobState::killed) {
      (gone->outcome == JobState::finished ? job.finished : job.failed).insert(gone->task);
    }
  }
}

}  // namespace rota::sim
