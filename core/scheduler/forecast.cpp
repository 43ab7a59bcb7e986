#include "core/scheduler/forecast.h"

#include <algorithm>
#include <deque>
#include <queue>

#include "core/scheduler/policy.h"
#include "core/scheduler/vacancy.h"
#include "core/spec.h"

namespace rota {
namespace {

constexpr std::size_t kMostCounted = 10'000;
constexpr std::size_t kMostFollowed = 500;
constexpr std::size_t kMostNodesFollowed = 1000;

/// Jobs that are served before another.
struct Ahead {
  std::size_t size() const { return holders.size() + others.size(); }

  std::vector<JobId> inOrder() && {
    std::ranges::sort(others);
    std::ranges::transform(others, std::back_inserter(holders), &Place::job);
    return std::move(holders);
  }

  std::vector<JobId> holders;  // Of reservations.
  std::vector<Place> others;
};

/// How many waiting jobs are in groups that come before `own` as a whole. It visits no job.
std::size_t surelyBefore(const State& state, const Policies& policies, const Place& own,
                         const std::function<bool(const std::string&)>& counts) {
  std::size_t jobs = 0;
  for (const auto& [id, lane] : state.index.waiting.lanes()) {
    const double standing = policies.placeOf(id, {}).standing;
    for (const auto& [shape, turns] : lane.groups()) {
      const Turn& last = *turns.rbegin();
      if (Place{id.preemptible, last.minusPriority, standing, last.age, last.job} < own &&
          counts(id.queue)) {
        jobs += turns.size();
      }
    }
  }
  return jobs;
}

/// Nothing if there are more than `limit`.
std::optional<Ahead> jobsBefore(const State& state, const Job& job, bool sameQueue,
                                std::size_t limit) {
  const Policies policies(state);
  const Place own = policies.placeOf(job);
  const auto counts = [&](const std::string& queue) {
    return !sameQueue || queue == specOf(job).queue;
  };
  Ahead ahead;
  for (const auto& [id, held] : state.cluster.reservations) {
    if (held.job == job.id) {
      return ahead;
    }
    if (counts(specOf(state.job(held.job)).queue) &&
        std::ranges::count(ahead.holders, held.job) == 0) {
      ahead.holders.push_back(held.job);
    }
  }
  if (surelyBefore(state, policies, own, counts) > limit + state.cluster.reservations.size()) {
    return std::nullopt;
  }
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
          ahead.others.push_back(place);
        }
        if (ahead.size() > limit) {
          return std::nullopt;
        }
      }
    }
  }
  return ahead;
}

/// The open nodes and the quotas, as time passes and gangs start in turn.
class Future {
 public:
  Future(const State& state, Micros now, bool preempts)
      : state_(state), now_(now), free_(state.index.capacity.free()) {
    for (const auto& [queue, tally] : state.index.queues) {
      used_[queue] = tally.used;
    }
    for (const auto& [name, node] : state.cluster.nodes) {
      for (const AttemptKey& key : state.index.capacity.room(name).attempts) {
        const Job& job = state.job(key.job);
        const JobSpec& spec = specOf(job);
        const Gang& gang = gangOf(job, key.task);
        Micros end = endOfRun(job, gang);
        if (gang.phase == GangPhase::stopping || (preempts && spec.preemptible)) {
          end = std::min(end, now + spec.stop.grace);
        }
        if (end != kNever) {
          ends_.push({end, &spec, &findLivePod(job, key)->booking});
        }
      }
    }
  }

  /// Starts the job's next gang as early as it can, and says when.
  std::optional<Micros> start(const Job& job) {
    const JobSpec& spec = askedOf(job);
    const Resources need = gangResources(spec);
    for (;; endNext()) {
      const bool possible = holds(free_.total(), need) &&
                            (spec.preemptible ||
                             allows(state_.queue(spec.queue).rules.quota, used_[spec.queue], need));
      if (const auto pods = possible ? fitNow(job) : std::nullopt) {
        for (const Placement& pod : *pods) {
          const Held held{endOfRun(spec, now_), &spec, &begun_.emplace_back(pod.booking)};
          count(held, 1);
          ends_.push(held);
        }
        return now_;
      }
      if (ends_.empty() || ends_.top().end == kNever) {
        return std::nullopt;
      }
    }
  }

 private:
  struct Held {
    Micros end;
    const JobSpec* spec;
    const Booking* booking;
    bool operator>(const Held& other) const { return end > other.end; }
  };

  Space& spaceOf(const std::string& node) {
    const Space& now = state_.index.capacity.room(node);
    return spaces_.try_emplace(node, now).first->second;
  }

  std::optional<Pods> fitNow(const Job& job) {
    const auto fullestFirst = [this](const Resources& need, const std::string* after) {
      return after == nullptr ? free_.above({}, need)
                              : free_.above(Offers::offerOf(*after, spaceOf(*after).free), need);
    };
    return fit(askOf(state_.cluster, job), state_.cluster, fullestFirst,
               [this](const Node& node) { return spaceOf(node.name); });
  }

  void count(const Held& held, int sign) {
    const std::string& node = held.booking->node;
    Space& space = spaceOf(node);
    const Resources before = space.free;
    space.take(*held.booking, sign);
    if (state_.index.capacity.room(node).open) {
      free_.change(node, before, -1);
      free_.change(node, space.free, 1);
    }
    add(used_[held.spec->queue], held.booking->resources, held.spec->preemptible ? 0 : sign);
  }

  void endNext() {
    now_ = std::max(now_, ends_.top().end);
    for (; !ends_.empty() && ends_.top().end <= now_; ends_.pop()) {
      count(ends_.top(), -1);
    }
  }

  const State& state_;
  Micros now_;
  Offers free_;
  std::map<std::string, Space> spaces_;  // Copied when they are first needed.
  std::map<std::string, Resources> used_;
  std::priority_queue<Held, std::vector<Held>, std::greater<>> ends_;
  std::deque<Booking> begun_;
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
  auto before = jobsBefore(state, job, false, kMostFollowed);
  if (!before) {
    return std::nullopt;
  }
  Future future(state, now, Policies(state).preempts() && !specOf(job).preemptible);
  std::uint64_t followed = 0;
  for (const JobId id : std::move(*before).inOrder()) {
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
