#include "core/scheduler/candidates.h"

#include "core/spec.h"

namespace rota {

Candidates::Candidates(const Waiting& waiting, const Policies& policies,
                       const OpeningFor& openingFor, std::map<LaneId, Turn>& stuckAt)
    : policies_(policies), openingFor_(openingFor), stuckAt_(stuckAt) {
  std::optional<Place> best;
  for (const LaneEntry& lane : waiting.lanes()) {
    Opening opening = openingFor(lane.first);
    if (!lane.second.heads().mayHaveOneFor(opening)) {
      continue;
    }
    if (best && lane.first.preemptible && !best->preemptible) {
      entries_.push({{true, -std::int64_t{kMaxPriority} - 1}, {}, &lane});
      continue;
    }
    Place place = policies.placeOf(lane.first, {});
    if (best) {
      opening.leastPriority = -best->minusPriority + (place.standing > best->standing ? 1 : 0);
    }
    if (const auto turn = search(lane, opening)) {
      place = {place.preemptible, turn->minusPriority, place.standing, turn->age, turn->job};
      best = std::min(best.value_or(place), place);
      entries_.push({place, turn, &lane});
    } else if (best) {
      place.minusPriority = 1 - opening.leastPriority;
      entries_.push({place, {}, &lane});
    }
  }
}

std::optional<Turn> Candidates::search(const LaneEntry& lane, const Opening& opening) {
  const auto stuck = stuckAt_.find(lane.first);
  return lane.second.heads().firstFor(
      opening, stuck == stuckAt_.end() ? std::nullopt : std::optional(stuck->second));
}

std::optional<JobId> Candidates::next() {
  if (last_ && last_->turn) {
    stuckAt_[last_->lane->first] = *last_->turn;
    entries_.push({last_->place, {}, last_->lane});
  }
  while (!entries_.empty()) {
    last_ = entries_.top();
    entries_.pop();
    if (last_->turn) {
      return last_->turn->job;
    }
    const LaneEntry& lane = *last_->lane;
    if (const auto turn = search(lane, openingFor_(lane.first))) {
      entries_.push({policies_.placeOf(lane.first, *turn), turn, &lane});
    }
  }
  return std::nullopt;
}

}  // namespace rota
