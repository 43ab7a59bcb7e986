#include "core/scheduler/pass.h"

#include <algorithm>

#include "core/decide_workers.h"
#include "core/kubernetes.h"
#include "core/scheduler/candidates.h"
#include "core/scheduler/ports.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {

bool Pass::mayHelp(const Job& job) const {
  if (!state_.index.waiting.isHead(job)) {
    return false;
  }
  const auto outranks = [&](const auto& entry) {
    return job.priority > state_.job(entry.second.job).priority;
  };
  return std::ranges::any_of(state_.cluster.reservations, outranks) ||
         (openingFor(LaneId::of(*job.submission)).admits(needOf(askedOf(job))) &&
          (state_.index.capacity.lendsAny() || vacancyFor(job).fit(policies_.nodeOrder())));
}

bool Pass::run() {
  // Only once, so that no two rules can undo each other for ever.
  for (const Policy* policy : policies_.all()) {
    policy->review(*this);
  }
  Step step = Step::reserved;
  for (; step == Step::reserved || step == Step::placed; step = serveNext()) {
    while (step == Step::reserved && serveHolders()) {
      stuckAt_.clear();
    }
  }
  return step == Step::nothingLeft;
}

std::vector<ReservationId> Pass::reservations() const {
  std::vector<ReservationId> ids;
  ids.reserve(state_.cluster.reservations.size());
  for (const auto& [id, held] : state_.cluster.reservations) {
    ids.push_back(id);
  }
  return ids;
}

bool Pass::isFeasible(const Job& job) {
  const auto [known, isNew] = feasible_.try_emplace(job.id);
  if (isNew) {
    known->second = fitsQuota(state_, job) && (isDelegated(state_.cluster, specOf(job))
                                                   ? isKubernetesReady(state_.cluster)
                                                   : fitOnIdleNodes(state_, job).has_value());
  }
  return known->second;
}

const Job* Pass::firstBefore(Place place, const std::function<bool(const Job&)>& test,
                             std::string_view queue) {
  const Offers& sizes = state_.index.capacity.sizes();
  const Opening ofNodes{sizes.total(), sizes.mostGpus()};
  const Job* first = nullptr;
  for (const auto& [id, lane] : state_.index.waiting.lanes()) {
    if (id.preemptible || (!queue.empty() && id.queue != queue)) {
      continue;
    }
    const Resources& most = lane.heads().most();
    Opening idle = delegates(state_.queue(id.queue)) ? Opening{most, most.gpu} : ofNodes;
    idle.leastPriority = -place.minusPriority;
    for (auto turn = lane.heads().firstFor(idle, {}); turn;
         turn = lane.heads().firstFor(idle, turn)) {
      const Place own = policies_.placeOf(id, *turn);
      if (!(own < place)) {
        break;
      }
      const Job& job = state_.job(turn->job);
      if (test(job) && isFeasible(job)) {
        first = &job;
        place = own;
      }
    }
  }
  return first;
}

Micros Pass::endOfGap(ReservationId id) const {
  if (gap_.first != id) {
    const Reservation& held = state_.reservation(id);
    Micros idle = 0;
    for (std::size_t rank = 0; held.readyClock && rank < held.pods.size(); ++rank) {
      idle = std::max(idle, state_.index.capacity.room(held.pods[rank].booking.node).idleBy());
    }
    gap_ = {id, std::min(idle, held.readyClock.value_or(0))};
  }
  return gap_.second;
}

Opening Pass::openingFor(const LaneId& lane) const {
  const Capacity& capacity = state_.index.capacity;
  if (const Queue& queue = state_.queue(lane.queue); delegates(queue)) {
    // Another scheduler may find room that Rota does not see, or have nodes added.
    const Resources& most = state_.index.waiting.lanes().at(lane).heads().most();
    const Resources& used = state_.index.queues.at(lane.queue).used;
    return {lane.preemptible ? most : withinQuota(most, queue.rules.quota, used), most.gpu};
  }
  if (lane.preemptible) {
    return {capacity.totalFree(), capacity.free().mostGpus()};
  }
  const Quota& quota = state_.queue(lane.queue).rules.quota;
  const QueueTally& tally = state_.index.queues.at(lane.queue);
  const Offers& most = policies_.preempts() ? capacity.freeIfPreempted() : capacity.free();
  const Resources lent = sumOf(most.total(), capacity.totalFree(), -1);
  Opening opening{withinQuota(sumOf(capacity.totalUnreserved(), lent, 1), quota,
                              sumOf(tally.used, tally.reserved, 1)),
                  most.mostGpus()};
  if (const auto& id = state_.index.nodeReservation) {
    opening.gap = endOfGap(*id) - now();
    opening.totalInGap = withinQuota(capacity.totalFree(), quota, tally.used);
  }
  return opening;
}

Vacancy Pass::vacancyFor(const Job& job) const {
  const JobSpec& spec = specOf(job);
  if (const auto& id = state_.index.nodeReservation) {
    if ((spec.preemptible && policies_.preempts()) || endOfRun(spec, now()) <= endOfGap(*id)) {
      return {state_, job, {*id}};
    }
  }
  return {state_, job};
}

std::optional<Eviction> Pass::evictionFor(const Job& job, const Vacancy& vacancy) const {
  if (specOf(job).preemptible || !vacancy.hasQuota() || isDelegated(state_.cluster, specOf(job))) {
    return std::nullopt;
  }
  for (const Policy* policy : policies_.all()) {
    if (auto eviction = policy->makeRoom(state_, askOf(state_.cluster, job), vacancy.spaces())) {
      return eviction;
    }
  }
  return std::nullopt;
}

Pass::Step Pass::serveNext() {
  const News::PodRoom changed = news_.podRoom(state_);
  const LaneId* previous = nullptr;
  Opening ofQueue;
  bool delegated = false;
  const Candidates::OpeningFor opening = [&](const LaneId& id) {
    if (previous == nullptr || previous->preemptible != id.preemptible ||
        previous->queue != id.queue || delegated) {
      ofQueue = openingFor(id);
      delegated = delegates(state_.queue(id.queue));
    }
    previous = &id;
    const bool confined = !delegated && news_.confines(state_, id);
    const Resources& onChangedNode = id.preemptible ? changed.free : changed.unreserved;
    ofQueue.pod = confined ? &onChangedNode : nullptr;
    ofQueue.podInGap = confined ? &changed.free : nullptr;
    return ofQueue;
  };
  Candidates candidates(state_.index.waiting, policies_, opening, stuckAt_);
  while (const auto job = candidates.next()) {
    if (const auto step = tryJob(state_.job(*job))) {
      return *step;
    }
  }
  return Step::nothingLeft;
}

std::optional<Pass::Step> Pass::tryJob(const Job& job) {
  if (const auto known = feasible_.find(job.id); known != feasible_.end() && !known->second) {
    return std::nullopt;
  }
  const Vacancy vacancy = vacancyFor(job);
  auto pods = vacancy.hasQuota() ? vacancy.fit(policies_.nodeOrder()) : std::nullopt;
  // It cannot know when its victims will be gone, so it may not count on a gap.
  auto eviction = pods ? std::nullopt : evictionFor(job, Vacancy(state_, job));
  if (!pods && !eviction) {
    return std::nullopt;
  }
  for (const Policy* policy : policies_.all()) {
    const auto reserved = state_.index.nodeReservation;
    const Policy::Verdict verdict = policy->beforePlacing(*this, job);
    // A reservation that has moved has given room back.
    if (reserved && reserved != state_.index.nodeReservation) {
      stuckAt_.clear();
    }
    if (verdict != Policy::Verdict::place) {
      return verdict == Policy::Verdict::wait ? Step::heldBack : Step::reserved;
    }
  }
  if (pods) {
    for (const Policy* policy : policies_.all()) {
      // A warm worker is worth more than a tighter packing.
      if (!isCalls(job) || !idleWorkerFor(state_, job, pods->front().booking.node)) {
        policy->improve(state_, job, vacancy, *pods);
      }
    }
    place(job, std::move(*pods));
  } else if (eviction) {
    preempt(job.id, std::move(*eviction));
  }
  return Step::placed;
}

void Pass::place(const Job& job, Pods pods, std::optional<ReservationId> reservation) {
  const TaskId task = nextTaskOf(job);
  if (isService(specOf(job))) {
    pods.front().index = indexOfTask(task);
    feasible_.erase(job.id);  // Its next pod may be of another role.
  }
  choosePorts(state_, specOf(job), pods);
  const JobId id = job.id;
  const bool booksWorker = isCalls(job);
  emit(id, GangPlaced{task, state_.cluster.epoch, nextAttempt(job, task), std::move(pods),
                      reservation});
  if (booksWorker) {
    bookWorker(txn_, id, task);
  }
}

void Pass::preempt(JobId job, Eviction eviction) {
  emit(job, RoomReserved{ReservationKind::preemption, std::move(eviction.pods)});
  for (const auto& [victim, task] : eviction.victims) {
    emit(victim, GangStopping{task, Reason::preempted, job});
  }
  // A victim may free more than this job takes.
  stuckAt_.clear();
}

}  // namespace rota
