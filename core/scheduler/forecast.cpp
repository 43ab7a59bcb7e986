#include "core/scheduler/forecast.h"

#include <algorithm>

#include "core/scheduler/policy.h"
#include "core/scheduler/vacancy.h"
#include "core/spec.h"

namespace rota {
namespace {

constexpr std::size_t kMostCounted = 10'000;
constexpr std::size_t kMostFollowed = 500;
constexpr std::size_t kMostNodesFollowed = 1000;

/// The jobs that are served before `job`, in order, or nothing if there are more than `limit`.
std::optional<std::vector<JobId>> jobsBefore(const State& state, const Job& job, bool sameQueue,
                                             std::size_t limit) {
  const Policies policies(state);
  const Place own = policies.placeOf(job);
  const auto counts = [&](const std::string& queue) {
    return !sameQueue || queue == specOf(job).queue;
  };
  std::vector<JobId> ids;
  for (const auto& [id, held] : state.cluster.reservations) {
    if (held.job == job.id) {
      return ids;
    }
    if (counts(specOf(state.job(held.job)).queue) && std::ranges::count(ids, held.job) == 0) {
      ids.push_back(held.job);
    }
  }
  std::vector<Place> places;
  for (const auto& [id, lane] : state.index.waiting.lanes()) {
    if (!counts(id.queue)) {
      continue;
    }
    const double standing = policies.placeOf(id, {}).standing;
    for (const auto& [shape, turns] : lane.groups()) {
      for (const Turn& turn : turns) {
        const Place place{id.preemptible, turn.minusPriority, standing, turn.age, turn.job};
        if (!(place < own)) {
          break;
        }
        if (!state.hasReservation(turn.job)) {
          places.push_back(place);
        }
        if (ids.size() + places.size() > limit) {
          return std::nullopt;
        }
      }
    }
  }
  std::ranges::sort(places);
  std::ranges::transform(places, std::back_inserter(ids), &Place::job);
  return ids;
}

/// The open nodes and the quotas, as time passes and gangs start in turn.
class Future {
 public:
  Future(const State& state, Micros now, bool preempts) : state_(state), now_(now) {
    for (const auto& [name, node] : state.cluster.nodes) {
      const Room& room = state.index.capacity.room(name);
      capacity_.setNode(name, room.size, room.open);
      for (const AttemptKey& key : room.attempts) {
        const Job& job = state.job(key.job);
        const JobSpec& spec = specOf(job);
        const Gang& gang = gangOf(job, key.task);
        Micros end = endOfRun(job, gang);
        if (gang.phase == GangPhase::stopping || (preempts && spec.preemptible)) {
          end = std::min(end, now + spec.stop.grace);
        }
        book(spec, findLivePod(job, key)->booking, end);
      }
    }
  }

  /// Starts the job's next gang as early as it can, and says when.
  std::optional<Micros> start(const Job& job) {
    const JobSpec& spec = askedOf(job);
    for (;; endNext()) {
      const bool possible = holds(capacity_.totalFree(), gangResources(spec)) &&
                            (spec.preemptible || allows(state_.queue(spec.queue).rules.quota,
                                                        used_[spec.queue], gangResources(spec)));
      const auto spaceOf = [this](const Node& node) {
        return static_cast<const Space&>(capacity_.room(node.name));
      };
      if (const auto pods = possible ? fit(askOf(state_.cluster, job), state_.cluster,
                                           capacity_.fullestFirst(), spaceOf)
                                     : std::nullopt) {
        for (const Placement& pod : *pods) {
          book(spec, pod.booking, endOfRun(spec, now_));
        }
        return now_;
      }
      if (ends_.empty() || ends_.begin()->first == kNever) {
        return std::nullopt;
      }
    }
  }

 private:
  struct Held {
    const JobSpec* spec;
    Booking booking;
    AttemptKey key;
  };

  void book(const JobSpec& spec, const Booking& booking, Micros end) {
    count(ends_.emplace(end, Held{&spec, booking, {.job = ++bookings_}})->second, 1);
  }

  void count(const Held& held, int sign) {
    capacity_.book(held.key, held.booking, {}, sign);
    add(used_[held.spec->queue], held.booking.resources, held.spec->preemptible ? 0 : sign);
  }

  void endNext() {
    now_ = std::max(now_, ends_.begin()->first);
    for (; !ends_.empty() && ends_.begin()->first <= now_; ends_.erase(ends_.begin())) {
      count(ends_.begin()->second, -1);
    }
  }

  const State& state_;
  Micros now_;
  Capacity capacity_;
  std::map<std::string, Resources> used_;
  std::multimap<Micros, Held> ends_;
  JobId bookings_ = 0;
};

}  // namespace

std::optional<std::uint32_t> positionOf(const State& state, const Job& job) {
  const auto before = jobsBefore(state, job, true, kMostCounted - 1);
  return before ? std::optional<std::uint32_t>(before->size() + 1) : std::nullopt;
}

std::optional<Micros> expectedStartOf(const State& state, const Job& job, Micros now) {
  if (state.cluster.nodes.size() > kMostNodesFollowed) {
    const std::vector<ReservationId> held = state.reservationsOf(job.id);
    return held.empty() ? std::nullopt : state.reservation(held.front()).readyClock;
  }
  const auto before = jobsBefore(state, job, false, kMostFollowed);
  if (!before) {
    return std::nullopt;
  }
  Future future(state, now, Policies(state).preempts() && !specOf(job).preemptible);
  std::uint64_t followed = 0;
  for (const JobId id : *before) {
    const Job& other = state.job(id);
    // One that is over its quota holds up its own queue alone.
    const bool holdsUp = other.reservations > 0 || specOf(other).queue == specOf(job).queue ||
                         Vacancy(state, other).hasQuota();
    if (!holdsUp || !fitsQuota(state, other) || !fitOnIdleNodes(state, other)) {
      continue;
    }
    for (auto gangs = std::max<std::uint64_t>(gangsWanted(other, kMostFollowed + 1), 1); gangs > 0;
         --gangs) {
      if (++followed > kMostFollowed || !future.start(other)) {
        return std::nullopt;
      }
    }
  }
  return future.start(job);
}

}  // namespace rota
