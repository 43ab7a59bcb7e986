#include "test/sim/ledger.h"

#include <algorithm>

#include "core/service.h"
#include "core/spec.h"
#include "core/task_ranges.h"

namespace rota::sim {

bool Ledger::wantsRoom(const Entry& job) const {
  const auto& array = job.spec().array;
  const auto isOfAsked = [&job](TaskId task) {
    return !isService(job.spec()) ||
           roleOfTask(job.spec(), task).name == job.asked->spec.roles[0].name;
  };
  return job.spec().managedBy.empty() && std::ranges::any_of(job.waiting, isOfAsked) && !job.end &&
         !job.paused && !job.killing && !job.unapproved &&
         (!array || !array->parallel || job.placed.size() < *array->parallel) &&
         std::ranges::all_of(job.spec().after,
                             [this](JobId id) { return jobs.at(id).end == JobState::finished; });
}

bool Ledger::hasSucceeded(const Entry& job, const Task& task) const {
  std::vector<bool> finished;
  for (const AttemptKey& key : task.pods) {
    const auto& end = attempts.at(key).end;
    if (!roleNamed(job.spec(), key.role).daemon) {
      finished.push_back(end && end->state == PodState::finished);
    }
  }
  const auto count = std::ranges::count(finished, true);
  return job.spec().success == SuccessRule::lead
             ? finished.front()
             : count >= (job.spec().success == SuccessRule::any ? 1 : std::ssize(finished));
}

bool Ledger::mayDelegateMore(const Submission& job) const {
  const auto pending = std::ranges::count_if(booked, [&](const AttemptKey& key) {
    const Submission& other = *jobs.at(key.job).submission;
    return attempts.at(key).booking.node == kUnbound && other.owner == job.owner &&
           other.spec.queue == job.spec.queue;
  });
  return pending < queues.at(job.spec.queue).kubernetes.maxPending;
}

bool Ledger::isDelegated(const JobSpec& spec) const {
  return !spec.roles.front().image.empty() && queues.at(spec.queue).kubernetes.placement != "rota";
}

bool Ledger::hasPolicy(const std::string& name) const {
  return policies_.empty() ? name != "fifo" && name != "spread"
                           : std::ranges::count(policies_, name) > 0;
}

bool Ledger::holdsReservation(JobId job) const {
  return std::ranges::any_of(reservations,
                             [job](const auto& held) { return held.second.job == job; });
}

std::string Ledger::gpuTypeOf(const JobSpec& spec, const Role& role) const {
  const std::string& ofQueue = queues.at(spec.queue).gpuType;
  return ofQueue.empty() ? role.gpuType : ofQueue;
}

bool Ledger::hasQuota(JobId id, bool reserved) const {
  const JobSpec& spec = jobs.at(id).asked->spec;
  const Resources need = gangResources(spec);
  Resources total = need;
  for (const AttemptKey& key : booked) {
    const JobSpec& other = jobs.at(key.job).spec();
    add(total, attempts.at(key).booking.resources,
        other.queue == spec.queue && !other.preemptible ? 1 : 0);
  }
  for (const auto& [position, held] : reservations) {
    const JobSpec& other = jobs.at(held.job).asked->spec;
    add(total, gangResources(other), reserved && other.queue == spec.queue ? 1 : 0);
  }
  const Quota& quota = queues.at(spec.queue).quota;
  return spec.preemptible || ((need.cpu == 0 || total.cpu <= quota.cpu.value_or(total.cpu)) &&
                              (need.gpu == 0 || total.gpu <= quota.gpu.value_or(total.gpu)));
}

void Ledger::stored(const Event& event) {
  if (!event.job) {
    storeOfCluster(event);
    return;
  }
  if (const auto* submitted = as<JobSubmitted>(event)) {
    const JobSpec& spec = submitted->submission->spec;
    enqueue(event, {.submission = submitted->submission,
                    .priority = spec.priority,
                    .age = event.position,
                    .paused = spec.suspend && spec.managedBy.empty(),
                    .atRest = spec.suspend && spec.managedBy.empty(),
                    .awaited = submitted->waitingFor.size(),
                    .endpoints = spec.endpoints});
  } else if (const auto* reserved = as<RoomReserved>(event)) {
    reservations[event.position] = {event.position, *event.job,           reserved->kind,
                                    reserved->pods, reserved->readyClock, reserved->overdue};
  } else if (const auto* dropped = as<ReservationDropped>(event)) {
    reservations.erase(dropped->reservation);
  } else {
    storeOfJob(event, jobs.at(*event.job));
  }
  if (!as<EndpointChanged>(event)) {
    reviewClaim(jobs.at(*event.job));
    reviewAsked(*event.job, jobs.at(*event.job));
  }
}

void Ledger::reviewAsked(JobId id, Entry& job) const {
  if (!isService(job.spec())) {
    job.asked = job.submission;
    return;
  }
  if (holdsReservation(id)) {
    return;
  }
  const auto smallest = std::ranges::min_element(job.waiting, {}, [&job](TaskId task) {
    const Resources& need = *roleOfTask(job.spec(), task).resources;
    return std::tuple(need.gpu, need.custom.size(), need.cpu, need.memory);
  });
  Submission pod = *job.submission;
  pod.spec = specOfOnePod(job.spec(), roleOfTask(job.spec(), job.waiting.empty() ? 0 : *smallest));
  job.asked = Shared(std::move(pod));
}

void Ledger::scale(Entry& job, const JobScaled& scaled) {
  std::vector<Role>& roles = job.submission.edit().spec.roles;
  const auto role = std::ranges::find(roles, scaled.role, &Role::name);
  const std::uint32_t before = std::exchange(role->replicas, scaled.replicas);
  for (std::uint32_t index = 0; index < std::max(before, scaled.replicas); ++index) {
    const TaskId task = taskOfPod(role - roles.begin(), index);
    if (index >= scaled.replicas) {
      job.waiting.erase(task);
      job.inBackoff.erase(task);
    } else if (index >= before && !job.placed.contains(task)) {
      job.waiting.insert(task);
    }
  }
  if (job.unapproved) {
    job.claim.reset();
    job.unapproved = false;
  } else if (job.claim) {
    job.claim =
        job.spec().preemptible || !job.spec().managedBy.empty() ? 0 : gangResources(job.spec()).gpu;
  } else if (scaled.replicas > before) {
    job.approvedByAdmin = false;
  }
}

void Ledger::storeOfCluster(const Event& event) {
  if (as<ControllerStarted>(event)) {
    for (auto& [name, node] : nodes) {
      node.ready = false;
    }
  } else if (as<KubernetesAway>(event)) {
    for (auto& [name, node] : nodes) {
      node.ready = node.ready && !node.info.kubernetes;
    }
  } else if (const auto* resized = as<NodeResized>(event)) {
    nodes.at(resized->node).info.capacity = resized->capacity;
  } else if (const auto* joined = as<NodeJoined>(event)) {
    nodes[joined->node].info = joined->info;
    nodes[joined->node].ready = true;
  } else if (const auto* unreachable = as<NodeUnreachable>(event)) {
    nodes.at(unreachable->node).ready = false;
  } else if (const auto* set = as<NodeModeSet>(event)) {
    nodes.at(set->node).mode = set->mode;
  } else if (const auto* ofQueue = as<QueueConfigured>(event)) {
    queues[ofQueue->queue.name] = ofQueue->queue.rules;
  } else if (const auto* ofCluster = as<ClusterConfigured>(event)) {
    policies_ = ofCluster->scheduler.policies;
  }
}

void Ledger::reviewClaim(Entry& job) const {
  const JobSpec& spec = job.spec();
  if (job.end || job.atRest || job.awaited > 0) {
    job.claim.reset();
    job.unapproved = false;
  } else if (!job.claim && !job.killing && !job.paused) {
    const std::size_t tasks = job.waiting.size() + job.inBackoff.size();
    const std::size_t atOnce =
        spec.array ? std::min<std::size_t>(tasks, spec.array->parallel.value_or(tasks)) : 1;
    job.claim = spec.preemptible || !spec.managedBy.empty()
                    ? 0
                    : gangResources(spec).gpu * static_cast<std::int64_t>(atOnce);
    job.unapproved = job.claim > 0 && !job.approvedByAdmin && queues.at(spec.queue).gpusPerUser;
  }
}

void Ledger::enqueue(const Event& event, Entry job) {
  for (const auto& [first, last] : tasksOf(job.spec())) {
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
    job.atRest = false;
    job.activeClock.reset();
  } else if (as<JobPaused>(event)) {
    job.atRest = true;
  } else if (as<DependencyFinished>(event)) {
    --job.awaited;
  } else if (const auto* approved = as<JobApproved>(event)) {
    job.unapproved = false;
    job.approvedByAdmin = !approved->by.empty();
  } else if (const auto* updated = as<JobUpdated>(event)) {
    Submission submission = *job.submission;
    if (std::exchange(submission.spec.queue, updated->queue) != updated->queue) {
      job.claim.reset();
      job.approvedByAdmin = false;
    }
    submission.spec.timeLimit = updated->timeLimit;
    job.submission = Shared(std::move(submission));
  } else if (const auto* scaled = as<JobScaled>(event)) {
    scale(job, *scaled);
  } else if (const auto* added = as<EndpointAdded>(event)) {
    job.endpoints.push_back(added->endpoint);
  } else if (as<JobKilling>(event)) {
    job.killing = true;
  } else if (const auto* ended = as<JobEnded>(event)) {
    job.end = ended->state;
    unfinished.erase(*event.job);
  } else if (const auto* retried = as<JobRetried>(event)) {
    enqueue(event, {.submission = job.submission,
                    .priority = job.priority,
                    .age = event.position,
                    .finished = job.finished,
                    .awaited = retried->waitingFor.size(),
                    .endpoints = job.endpoints});
  } else {
    storeOfGang(event, job);
  }
}

void Ledger::storeOfGang(const Event& event, Entry& job) {
  if (const auto* placed = as<GangPlaced>(event)) {
    Task& task = job.tasks[placed->task];
    task = {.pods = {}, .charged = task.charged};
    if (placed->pods.front().booking.node != kUnbound) {
      task.startClock = event.clock;
    }
    reservations.erase(placed->reservation.value_or(0));
    for (const auto& [role, index, booking] : placed->pods) {
      const AttemptKey key{placed->epoch, *event.job, placed->task, role, index, placed->attempt};
      task.pods.push_back(key);
      attempts[key] = {booking};
      booked.insert(key);
    }
    job.waiting.erase(placed->task);
    job.activeClock = job.activeClock.value_or(event.clock);
    job.placed.insert(placed->task);
  } else if (const auto* bound = as<AttemptBound>(event)) {
    attempts.at(keyIn(event, *bound)).booking.node = bound->node;
    std::optional<Micros>& since = job.tasks.at(bound->task).startClock;
    since = since.value_or(event.clock);
  } else if (const auto* deferred = as<StartDeferred>(event)) {
    job.tasks.at(deferred->task).startClock = event.clock;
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
