#include "core/scheduler/policy.h"

#include <algorithm>

#include "core/wording.h"

namespace rota {
namespace {

struct Entry {
  std::string_view name;
  std::string_view decides;  // No two policies in force decide the same.
  bool byDefault;
  const Policy& (*get)();
};

constexpr std::array kPolicies{Entry{"fair-share", "whose job is next", true, fairSharePolicy},
                               Entry{"backfill", "who may overtake", true, backfillPolicy},
                               Entry{"fifo", "who may overtake", false, fifoPolicy},
                               Entry{"gather", "whether a reservation moves", false, gatherPolicy},
                               Entry{"pack-mix", "which node a pod gets", true, packMixPolicy},
                               Entry{"pack", "which node a pod gets", false, packPolicy},
                               Entry{"spread", "which node a pod gets", false, spreadPolicy},
                               Entry{"preempt", "who gives way", true, preemptPolicy}};

}  // namespace

Policies::Policies(const State& state)
    : state_(state), nodeOrder_(packPolicy().nodeOrder(state.index.capacity)) {
  const std::vector<std::string>& names = state.cluster.scheduler.policies;
  for (const Entry& entry : kPolicies) {
    if (names.empty() ? entry.byDefault : std::ranges::count(names, entry.name) > 0) {
      policies_.push_back(&entry.get());
      if (NodeOrder order = entry.get().nodeOrder(state.index.capacity)) {
        nodeOrder_ = std::move(order);
      }
    }
  }
}

bool Policies::preempts() const { return std::ranges::any_of(policies_, &Policy::preempts); }

Place Policies::placeOf(const LaneId& lane, const Turn& turn) const {
  Place place{lane.preemptible, turn.minusPriority, 0, turn.age, turn.job};
  for (const Policy* policy : policies_) {
    place.standing += policy->standingOf(state_, lane.owner);
  }
  return place;
}

Place Policies::placeOf(const Job& job) const {
  return placeOf(LaneId::of(*job.submission), {-std::int64_t{job.priority}, job.age, job.id});
}

std::optional<std::string> problemWithPolicies(const std::vector<std::string>& names) {
  std::map<std::string_view, std::string_view> deciders;
  for (const std::string& name : names) {
    const auto* entry = std::ranges::find(kPolicies, name, &Entry::name);
    if (entry == kPolicies.end()) {
      std::vector<std::string_view> known;
      std::ranges::transform(kPolicies, std::back_inserter(known), &Entry::name);
      return concat("there is no policy \"", name, "\"; the policies are ", joined(known));
    }
    const auto [earlier, isFirst] = deciders.emplace(entry->decides, entry->name);
    if (!isFirst) {
      return concat(earlier->second, " and ", name, " both decide ", entry->decides, ": name one");
    }
  }
  return std::nullopt;
}

}  // namespace rota
