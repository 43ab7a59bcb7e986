#include "core/audit.h"

#include "core/endpoints.h"
#include "core/invariant.h"
#include "core/job.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

void auditGang(const Job& job, const Gang& gang) {
  const JobSpec& spec = specOf(job);
  std::uint32_t live = 0;
  std::uint32_t unstarted = 0;
  std::uint32_t unfinished = podsToFinish(spec);
  bool working = false;
  for (const Pod& pod : gang.pods) {
    live += isLive(pod) ? 1 : 0;
    unstarted += pod.startedAt ? 0 : 1;
    unfinished -= unfinished > 0 && pod.state == PodState::finished && decides(spec, pod) ? 1 : 0;
    working = working || (isLive(pod) && !roleNamed(spec, pod.role).daemon);
  }
  invariant(gang.pods.size() == gangSize(spec), "a gang lacks pods");
  invariant(
      live == gang.livePods && unstarted == gang.unstartedPods && unfinished == gang.unfinishedPods,
      "a gang miscounts its pods");
  invariant(holdsBookings(gang) == (live > 0), "a gang's phase disagrees with its pods");
  invariant(gang.phase != GangPhase::placed || ((!isHeld(job.state) || isPausedByRestore(job)) &&
                                                working && isWanted(spec, gang.task)),
            "a gang goes on that should be stopping");
  invariant((gang.phase == GangPhase::waiting) == contains(job.waitingTasks, gang.task),
            "a gang's phase disagrees with the waiting tasks");
  invariant(gang.retriesSpent <= spec.retries, "a gang spent more retries than it has");
  invariant(gang.attempt <= job.highestAttempt, "an attempt's number could be used again");
}

void auditJob(const Job& job) {
  std::uint32_t placed = 0;
  std::uint32_t running = 0;
  std::uint32_t restarting = 0;
  std::uint64_t tasks =
      countOf(job.waitingTasks) + countOf(job.finishedTasks) + countOf(job.failedTasks);
  for (const auto& [task, gang] : job.gangs) {
    auditGang(job, gang);
    placed += holdsBookings(gang) ? 1 : 0;
    running += isRunning(gang) ? 1 : 0;
    restarting += gang.restarting ? 1 : 0;
    const bool underWay = holdsBookings(gang) || gang.phase == GangPhase::backoff;
    tasks += underWay && isWanted(specOf(job), task) ? 1 : 0;
  }
  invariant(
      placed == job.placedGangs && running == job.runningGangs && restarting == job.restartingGangs,
      "it miscounts its gangs");

  const std::uint64_t total = countOf(tasksOf(specOf(job)));
  const bool killed =
      job.state == JobState::killing || job.state == JobState::killed || isFailure(job.reason);
  invariant(killed || isOnDemand(job) ? tasks <= total : tasks == total,
            "a task is lost or doubled");
  invariant(hasEnded(job.state) || hasTasksLeft(job),
            "it has nothing left to do, and has not ended");
  if (job.state == JobState::pausing || job.state == JobState::killing) {
    invariant(placed > 0, "it waits for pods that are gone");
  } else if (job.state == JobState::paused || hasEnded(job.state)) {
    invariant(placed == 0, "it still has pods");
  } else {
    invariant(job.state == activeStateOf(job), "its state disagrees with its gangs");
  }
}

void auditEndpoints(const Job& job) {
  for (const auto& [id, endpoint] : endpointsOf(job)) {
    const Pod* pod = podOf(job, endpoint);
    invariant(endpoint.state != EndpointState::running ||
                  (pod != nullptr && pod->state == PodState::running),
              "an endpoint runs without its pod");
    invariant(endpoint.state == EndpointState::stopped || !hasEnded(job.state),
              "an endpoint has outlived it");
  }
}

void auditPartners(const State& state, const Job& job) {
  invariant(!isCalls(job) || job.state == JobState::killing ||
                state.jobs.find(job.submission->calls->pool) != nullptr,
            "a job has outlived its pool");
  for (const auto& [task, gang] : job.gangs) {
    const Pod& pod = gang.pods.front();
    if (isLive(pod) && (isCalls(job) || pod.partner)) {
      const Pod* partner = pod.partner ? state.livePod(*pod.partner) : nullptr;
      invariant(partner != nullptr && partner->partner &&
                    *partner->partner == keyOf(job.id, gang, pod) &&
                    goesOn(state, *pod.partner) == (gang.phase == GangPhase::placed),
                "a booking and its worker disagree");
    }
  }
}

}  // namespace

void audit(const Job& job) {
  try {
    auditJob(job);
    auditEndpoints(job);
  } catch (const Corruption& cause) {
    throw Corruption(concat("job ", job.id, ": ", cause.what()));
  }
}

void audit(const State& state) {
  state.jobs.scan(0, [&state](const Job& job) {
    audit(job);
    if (isOnDemand(job)) {
      auditPartners(state, job);
    }
    invariant(job.reservations == state.reservationsOf(job.id).size(),
              "a job miscounts its reservations");
    invariant(job.reservations == 0 || !isHeld(job.state), "room is kept for a job that is held");
    for (const JobId dependency : job.waitingFor) {
      invariant(state.jobs.find(dependency) != nullptr, "a job waits for one that has ended");
    }
    return true;
  });
  invariant(State(state.snapshot()).index == state.index, "the indexes disagree with the jobs");
  for (const auto& [name, node] : state.cluster.nodes) {
    invariant(node.state != NodeState::lost || state.index.capacity.room(name).attempts.empty(),
              "a lost node still holds bookings");
  }
}

}  // namespace rota
