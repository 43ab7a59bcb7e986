#include <algorithm>
#include <cmath>

#include "core/kubernetes.h"
#include "core/scheduler/pass.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {
namespace {

bool hasQuota(const State& state, const Job& job) { return Vacancy(state, job).hasQuota(); }

bool needsNodes(const State& state, const Job& job) {
  return !isDelegated(state.cluster, specOf(job));
}

bool mayReserveQuota(const State& state, const std::string& queue) {
  const auto& ofNodes = state.index.nodeReservation;
  return state.queue(queue).rules.quota != Quota() &&
         !state.index.queues.at(queue).quotaReservation &&
         !(ofNodes && specOf(state.job(state.reservation(*ofNodes).job)).queue == queue);
}

/// What the node will have free in the end, since a service's pods do not end by themselves.
Space spaceBesideServices(const State& state, const Node& node) {
  Space space = idleSpace(node);
  for (const AttemptKey& key : state.index.capacity.room(node.name).attempts) {
    const Job& job = state.job(key.job);
    // A booking gives way between two calls.
    if (isService(specOf(job)) && !specOf(job).preemptible && (!isCalls(job) || isActor(job))) {
      space.take(state.livePod(key)->booking);
    }
  }
  return space;
}

bool waitsForService(const State& state, const Job& job, const Pods& pods) {
  return !fitsAsPlaced(askOf(state.cluster, job), state.cluster, pods,
                       std::bind_front(spaceBesideServices, std::cref(state)));
}

std::optional<Pods> fitSoonest(const State& state, const Job& job) {
  auto pods = fitOnIdleNodes(state, job);
  if (pods && waitsForService(state, job, *pods)) {
    if (auto elsewhere =
            fit(askOf(state.cluster, job), state.cluster, state.index.capacity.soonestIdleFirst(),
                std::bind_front(spaceBesideServices, std::cref(state)))) {
      return elsewhere;
    }
  }
  return pods;
}

/// The job must be feasible.
void reserveNodes(Pass& pass, JobId id, bool overdue) {
  const State& state = pass.state();
  auto pods = fitSoonest(state, state.job(id));
  if (!pods) {
    pass.giveUpOn(id);
    return;
  }
  Micros ready = pass.now();
  for (const Placement& pod : *pods) {
    ready = std::max(ready, state.index.capacity.room(pod.booking.node).idleBy());
  }
  pass.emit(id, RoomReserved{ReservationKind::nodes, std::move(*pods),
                             ready == kNever ? std::nullopt : std::optional(ready), overdue});
}

/// Saves looking at each job that waits in the queue of `job`, while its quota is far from full.
bool anyMayLackQuota(const State& state, const Job& job) {
  const std::string& queue = specOf(job).queue;
  const Resources used = Vacancy(state, job).quotaUsed();
  return std::ranges::any_of(state.index.waiting.lanes(), [&](const auto& entry) {
    const auto& [id, lane] = entry;
    return !id.preemptible && id.queue == queue &&
           !allows(state.queue(queue).rules.quota, used, lane.heads().most());
  });
}

/// For the first job of its queue, if `job` would overtake one that lacks quota.
bool reserveQuotaBefore(Pass& pass, const Job& job) {
  const State& state = pass.state();
  const std::string& queue = specOf(job).queue;
  if (!mayReserveQuota(state, queue) || !anyMayLackQuota(state, job)) {
    return false;
  }
  const Place place = pass.policies().placeOf(job);
  if (pass.firstBefore(
          place, [&](const Job& other) { return !hasQuota(state, other); }, queue) == nullptr) {
    return false;
  }
  // Not the one that lacks it, or the reservation would hold up the jobs before that one.
  const Job* first = pass.firstBefore(place, [](const Job& /*other*/) { return true; }, queue);
  pass.emit(first->id, RoomReserved{ReservationKind::quota});
  return true;
}

/// A job that has waited for its quota, and now has it, is the next to get nodes.
bool promoteQuotaHolder(Pass& pass) {
  const State& state = pass.state();
  for (const auto& [id, held] : state.cluster.reservations) {
    const Job& job = state.job(held.job);
    if (held.kind == ReservationKind::quota && needsNodes(state, job) &&
        Vacancy(state, job, {id}).hasQuota() && pass.isFeasible(job)) {
      const Reservation old = held;
      pass.emit(old.job, ReservationDropped{old.id});
      reserveNodes(pass, old.job, old.overdue);
      return true;
    }
  }
  return false;
}

/// Priority and fair share alone could keep a job waiting for ever. So once in `maxOvertakes`
/// placements, the job that has waited longest is served, if it has waited for that many.
const Job* findOverdue(Pass& pass, const Job& next) {
  const State& state = pass.state();
  const std::uint64_t placements = state.cluster.placements;
  const std::uint64_t most = state.cluster.scheduler.maxOvertakes;
  if (placements - state.cluster.lastOverdue < most) {
    return nullptr;
  }
  const Job* longest = nullptr;
  std::uint64_t before = std::min(placements - most + 1, next.waitsSince);
  for (const auto& [id, lane] : state.index.waiting.lanes()) {
    for (const auto& [since, turn] : lane.headsByWait()) {
      if (id.preemptible || since >= before) {
        break;
      }
      const Job& job = state.job(turn.job);
      if ((hasQuota(state, job) ? needsNodes(state, job) : mayReserveQuota(state, id.queue)) &&
          pass.isFeasible(job)) {
        longest = &job;
        before = since;
      }
    }
  }
  return longest;
}

bool reserveForOverdue(Pass& pass, const Job& next) {
  const Job* longest = findOverdue(pass, next);
  if (longest == nullptr) {
    return false;
  }
  if (hasQuota(pass.state(), *longest)) {
    reserveNodes(pass, longest->id, true);
  } else {
    pass.emit(longest->id, RoomReserved{.kind = ReservationKind::quota, .overdue = true});
  }
  return true;
}

/// A job without a time limit may never end. So a reservation that waits for one chooses its nodes
/// anew whenever its holder's wait has doubled, which still leaves any job that ends the time to.
/// One that can only wait for a service makes way for an overdue job instead.
bool reviseStuck(Pass& pass, const Job& next) {
  const State& state = pass.state();
  const Reservation& held = state.reservation(state.index.nodeReservation.value());
  const Job& holder = state.job(held.job);
  const std::uint64_t since = std::max(state.cluster.lastOverdue, holder.waitsSince);
  const std::uint64_t passed = state.cluster.placements - since;
  if (held.readyClock || passed < state.cluster.scheduler.maxOvertakes) {
    return false;
  }
  const bool isBlocked = waitsForService(state, holder, held.pods);
  if (!isBlocked && passed < since - holder.waitsSince) {
    return false;
  }
  const Job* overdue = isBlocked ? findOverdue(pass, next) : nullptr;
  const JobId id = overdue != nullptr && hasQuota(state, *overdue) ? overdue->id : holder.id;
  if (!pass.isFeasible(state.job(id))) {
    return false;
  }
  pass.emit(holder.id, ReservationDropped{held.id});
  reserveNodes(pass, id, true);
  return true;
}

bool reserveNodesBefore(Pass& pass, const Job& job) {
  const Job* first = pass.firstBefore(pass.policies().placeOf(job), [&pass](const Job& other) {
    return needsNodes(pass.state(), other) && hasQuota(pass.state(), other);
  });
  if (first != nullptr && !reserveQuotaBefore(pass, *first)) {
    reserveNodes(pass, first->id, false);
  }
  return first != nullptr;
}

/// Whether a job of higher priority would get what the reservation keeps.
bool isOutranked(Pass& pass, const Reservation& held) {
  const State& state = pass.state();
  const Job& holder = state.job(held.job);
  const std::string& queue = specOf(holder).queue;
  const bool ofNodes = held.kind == ReservationKind::nodes;
  const bool keepsQuota = !ofNodes || !state.index.queues.at(queue).quotaReservation;
  const Place higher{.minusPriority = -std::int64_t{holder.priority} - 1, .standing = HUGE_VAL};
  const auto wouldGetIt = [&](const Job& other) {
    return gangResources(askedOf(other)) != Resources() &&
           ((keepsQuota && specOf(other).queue == queue) ||
            (ofNodes && needsNodes(state, other) && hasQuota(state, other)));
  };
  return pass.firstBefore(higher, wouldGetIt) != nullptr;
}

/// Small jobs fill gaps, but the first job that they would overtake gets a reservation before they
/// do. There is one of nodes at a time, and one of each queue's quota.
class Backfill final : public Policy {
 public:
  void review(Pass& pass) const override {
    for (const ReservationId id : pass.reservations()) {
      const Reservation& held = pass.state().reservation(id);
      if (awaitsTurn(held) && !held.overdue && isOutranked(pass, held)) {
        pass.emit(held.job, ReservationDropped{id});
      }
    }
  }

  Verdict beforePlacing(Pass& pass, const Job& job) const override {
    const bool preemptible = specOf(job).preemptible;
    if (preemptible && pass.policies().preempts()) {
      return Verdict::place;
    }
    const bool mayReserveNodes = !pass.state().index.nodeReservation;
    const bool reserved =
        (mayReserveNodes ? promoteQuotaHolder(pass) || reserveForOverdue(pass, job)
                         : reviseStuck(pass, job)) ||
        (!preemptible && reserveQuotaBefore(pass, job)) ||
        (mayReserveNodes && reserveNodesBefore(pass, job));
    return reserved ? Verdict::reconsider : Verdict::place;
  }
};

}  // namespace

const Policy& backfillPolicy() {
  static const Backfill policy;
  return policy;
}

}  // namespace rota
