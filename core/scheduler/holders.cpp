// The part of a pass that serves the jobs with a reservation.

#include <algorithm>

#include "core/scheduler/pass.h"
#include "core/spec.h"

namespace rota {

bool Pass::serveHolders() {
  const Position before = state_.cluster.position;
  for (const ReservationId id : reservations()) {
    serve(state_.reservation(id));
  }
  return state_.cluster.position != before;
}

void Pass::serve(const Reservation& held) {
  const Job& job = state_.job(held.job);
  if (!wantsRoom(job)) {
    return;
  }
  const JobId id = job.id;
  const JobSpec& spec = askedOf(job);
  const Vacancy vacancy(state_, job, {held.id});
  if (awaitsTurn(held) ? vacancy.hasQuota()
                       : allows(state_.queue(spec.queue).rules.quota,
                                state_.index.queues.at(spec.queue).used, gangResources(spec))) {
    auto pods = reservedPodsIfFree(held);
    pods = pods ? std::move(pods) : vacancy.fit(policies_.nodeOrder());
    if (pods) {
      place(job, std::move(*pods), held.id);
      return;
    }
  }
  if (auto eviction = awaitsTurn(held) ? evictionFor(job, vacancy) : std::nullopt) {
    emit(id, ReservationDropped{held.id});
    preempt(id, std::move(*eviction));
  } else if (awaitsTurn(held)
                 ? held.pods.empty() && state_.index.unreachable.empty() && !isFeasible(job)
                 : !isClearing(held)) {
    emit(id, ReservationDropped{held.id});
  }
}

std::optional<Pods> Pass::reservedPodsIfFree(const Reservation& held) const {
  const Job& job = state_.job(held.job);
  const Capacity& capacity = state_.index.capacity;
  if (held.pods.empty() || !holds(capacity.totalFree(), gangResources(askedOf(job)))) {
    return std::nullopt;
  }
  // A reservation of nodes is laid over the brief ones, so it is the one that gives way.
  const Vacancy vacancy(state_, job, {held.id});
  const auto spaceOf = [&](const Node& node) {
    const Room& room = capacity.room(node.name);
    if (!room.open) {
      return noSpace();
    }
    return awaitsTurn(held) ? vacancy.of(node) : static_cast<const Space&>(room);
  };
  if (!fitsAsPlaced(askOf(state_.cluster, job), state_.cluster, held.pods, spaceOf)) {
    return std::nullopt;
  }
  Pods pods = held.pods;
  for (Placement& pod : pods) {
    pod.booking.boot = state_.node(pod.booking.node).info.boot;
  }
  return pods;
}

bool Pass::isClearing(const Reservation& held) const {
  const auto isStopping = [this](const AttemptKey& key) {
    return gangOf(state_.job(key.job), key.task).phase == GangPhase::stopping;
  };
  return std::ranges::any_of(held.pods, [&](const Placement& pod) {
    const Room& room = state_.index.capacity.room(pod.booking.node);
    return !room.open || std::ranges::any_of(room.attempts, isStopping);
  });
}

}  // namespace rota
