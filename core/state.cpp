#include "core/state.h"

#include "core/invariant.h"
#include "core/job.h"
#include "core/node.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {
namespace {

template <typename Set>
void mark(Set& set, const typename Set::value_type& value, int sign) {
  if (sign > 0) {
    set.insert(value);
  } else {
    set.erase(value);
  }
}

/// Keeps no entry that is empty, so that the index depends on the state and not on its past.
template <typename Map, typename Change>
void editEntry(Map& map, const typename Map::key_type& key, Change change) {
  const auto entry = map.try_emplace(key).first;
  change(entry->second);
  if (entry->second == typename Map::mapped_type()) {
    map.erase(entry);
  }
}

/// Pods that wait for ssh wait for their peers' copies too, which may take any time.
std::uint32_t podsWithoutDeadline(const JobSpec& spec) {
  std::uint32_t pods = 0;
  for (const Role& role : spec.roles) {
    pods += role.waitForSsh && !spec.stageIn.empty() ? role.replicas : 0;
  }
  return pods;
}

}  // namespace

State::State(Snapshot snapshot)
    : cluster(std::move(snapshot.cluster)), jobs(std::move(snapshot.jobs)) {
  for (const auto& [name, node] : cluster.nodes) {
    indexNode(node, 1);
  }
  for (const auto& [name, queue] : cluster.queues) {
    index.queues[name];
  }
  std::vector<JobId> busy;
  jobs.scan(0, [&](const Job& job) {
    indexJob(job);
    if (JobTable::staysUnpacked(job)) {
      busy.push_back(job.id);
    }
    return true;
  });
  for (const JobId id : busy) {
    jobs.edit(id);
  }
  for (const auto& [id, reservation] : cluster.reservations) {
    indexReservation(reservation, 1);
  }
}

const Job& State::job(JobId id) const {
  const Job* found = jobs.find(id);
  if (found == nullptr) {
    throw Corruption("the job has ended, or was never submitted");
  }
  return *found;
}

const Node& State::node(const std::string& name) const {
  const auto found = cluster.nodes.find(name);
  invariant(found != cluster.nodes.end(), "the node never joined");
  return found->second;
}

const Pod* State::livePod(const AttemptKey& key) const {
  const Job* found = jobs.find(key.job);
  return found == nullptr ? nullptr : findLivePod(*found, key);
}

const Queue& State::queue(const std::string& name) const {
  const auto found = cluster.queues.find(name);
  invariant(found != cluster.queues.end(), "the queue was never configured");
  return found->second;
}

const Reservation& State::reservation(ReservationId id) const {
  const auto found = cluster.reservations.find(id);
  invariant(found != cluster.reservations.end(), "there is no such reservation");
  return found->second;
}

std::vector<ReservationId> State::reservationsOf(JobId job) const {
  std::vector<ReservationId> ids;
  for (auto next = index.reservations.lower_bound({job, 0});
       next != index.reservations.end() && next->first == job; ++next) {
    ids.push_back(next->second);
  }
  return ids;
}

bool State::hasReservation(JobId job) const {
  const auto next = index.reservations.lower_bound({job, 0});
  return next != index.reservations.end() && next->first == job;
}

void State::indexJob(const Job& job) {
  indexCounts(job, 1);
  indexWorkerJob(job, 1);
  if (const auto turn = turnOf(job)) {
    index.waiting.add(*job.submission, askedOf(job), *turn);
  }
  for (const JobId dependency : job.waitingFor) {
    index.dependents.emplace(dependency, job.id);
  }
  if (!job.client.empty()) {
    index.attached[{job.submission->owner, job.client}].insert(job.id);
  }
  for (const auto& [task, gang] : job.gangs) {
    indexGang(job, gang, 1);
    for (const Pod& pod : gang.pods) {
      if (isLive(pod)) {
        indexBooking(job, gang, pod, 1);
      }
    }
  }
}

void State::unindexJob(const Job& job) {
  invariant(job.placedGangs == 0 && job.reservations == 0, "the job still has pods, or room");
  indexCounts(job, -1);
  indexWorkerJob(job, -1);
  if (const auto turn = turnOf(job)) {
    index.waiting.remove(*job.submission, askedOf(job), *turn);
  }
  for (const JobId dependency : job.waitingFor) {
    index.dependents.erase({dependency, job.id});
  }
  if (!job.client.empty()) {
    editEntry(index.attached, {job.submission->owner, job.client},
              [&](auto& ids) { ids.erase(job.id); });
  }
  for (const auto& [task, gang] : job.gangs) {
    indexGang(job, gang, -1);
  }
}

void State::indexCounts(const Job& job, int sign) {
  const auto state = static_cast<std::size_t>(job.state);
  index.jobsByState.at(state) += sign;
  index.queues[specOf(job).queue].jobsByState.at(state) += sign;
  if (job.activeClock && !isHeld(job.state)) {
    mark(index.jobDeadlines, {*job.activeClock + specOf(job).deadline.value_or(0), job.id, 0},
         sign);
  }
  if (job.claimedGpus == 0) {
    return;
  }
  const Account account{specOf(job).queue, job.submission->owner};
  if (job.approval == Approval::pending) {
    const Turn turn{-std::int64_t{job.priority}, job.age, job.id};
    editEntry(index.unapproved, account,
              [&](auto& claims) { mark(claims, {job.claimedGpus, turn}, sign); });
  } else {
    editEntry(index.claimedGpus, account, [&](auto& gpus) { gpus += job.claimedGpus * sign; });
  }
}

void State::indexWorkerJob(const Job& job, int sign) {
  const Submission& submission = *job.submission;
  if (submission.pool) {
    mark(index.pools, {submission.pool->key, job.id}, sign);
  } else if (submission.calls) {
    mark(index.callers, {submission.calls->pool, job.id}, sign);
    if (!submission.calls->name.empty()) {
      mark(index.actors, {{submission.owner, submission.calls->name}, job.id}, sign);
    }
  }
}

void State::indexGang(const Job& job, const Gang& gang, int sign) {
  if (isPool(job) && gang.phase == GangPhase::placed && !gang.pods.front().partner) {
    mark(index.idleWorkers, {job.id, gang.pods.front().booking.node, gang.task}, sign);
  }
  if (gang.phase == GangPhase::backoff) {
    mark(index.backoffs, {gang.readyClock, job.id, gang.task}, sign);
  } else if (gang.phase == GangPhase::placed && gang.unfinishedPods == 0) {
    mark(index.lingering, {gang.readyClock + kPeersWait, job.id, gang.task}, sign);
  } else if (gang.phase == GangPhase::placed && (!gang.delegated || gang.startClock) &&
             gang.unstartedPods > podsWithoutDeadline(specOf(job))) {
    const Micros since = gang.startClock.value_or(gang.placedClock);
    mark(index.startDeadlines, {since + specOf(job).startDeadline, job.id, gang.task}, sign);
  }
}

void State::indexBooking(const Job& job, const Gang& gang, const Pod& pod, int sign) {
  const JobSpec& spec = specOf(job);
  const Resources& amount = pod.booking.resources;
  index.capacity.book(keyOf(job.id, gang, pod), pod.booking,
                      {endOfRun(job, gang), spec.preemptible, gang.placedClock}, sign);
  QueueTally& tally = index.queues[spec.queue];
  add(spec.preemptible ? tally.borrowed : tally.used, amount, sign);
  editEntry(index.bookedByUser, job.submission->owner,
            [&](Resources& booked) { add(booked, amount, sign); });
  if (amount.gpu > 0) {
    editEntry(index.bookedByGpuPart, std::min(amount.gpu, kWhole),
              [&](Resources& booked) { add(booked, amount, sign); });
  }
  if (pod.booking.node == kUnbound) {
    editEntry(index.unboundPods, {spec.queue, job.submission->owner},
              [&](auto& pods) { pods += sign; });
  }
}

void State::indexReservation(const Reservation& reservation, int sign) {
  const JobSpec& spec = askedOf(job(reservation.job));
  QueueTally& tally = index.queues[spec.queue];
  add(tally.reserved, gangResources(spec), sign);
  mark(index.reservations, {reservation.job, reservation.id}, sign);
  for (std::uint32_t rank = 0; rank < reservation.pods.size(); ++rank) {
    index.capacity.reserve({reservation.id, rank}, reservation.pods[rank].booking, sign);
  }
  if (awaitsTurn(reservation)) {
    auto& only =
        reservation.kind == ReservationKind::nodes ? index.nodeReservation : tally.quotaReservation;
    invariant(only.has_value() == (sign < 0), "there is a reservation of that kind already");
    only = sign > 0 ? std::optional(reservation.id) : std::nullopt;
  }
}

void State::indexNode(const Node& node, int sign) {
  if (node.state == NodeState::unreachable) {
    const bool excused = node.info.kubernetes && !cluster.kubernetesProblem.empty();
    mark(index.unreachable, {excused ? kNever : node.sinceClock + cluster.nodeTimeout, node.name},
         sign);
  }
  if (sign > 0) {
    index.capacity.setNode(node.name, node.info.capacity, isOpen(node));
  }
}

}  // namespace rota
