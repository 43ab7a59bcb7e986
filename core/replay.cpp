#include "core/replay.h"

#include "core/apply.h"
#include "core/invariant.h"
#include "core/wording.h"

namespace rota {

Replayed replay(const History& history, Position position) {
  const Position start = history.start();
  if (position < start) {
    throw std::out_of_range(
        concat("position ", position, " has been pruned: the log begins at position ", start));
  }
  auto snapshot = history.snapshotAtOrBefore(position);
  if (start > 0 && !snapshot) {
    throw Corruption(concat("the log is damaged at position ", start,
                            ": the snapshot that it begins with is missing"));
  }
  Replayed result{snapshot ? State(std::move(*snapshot)) : State()};
  State& state = result.state;
  result.snapshotPosition = state.cluster.position;
  if (state.cluster.position < position) {
    history.scanEvents(state.cluster.position, std::nullopt, [&](Event&& event) {
      Departures discarded;
      apply(state, event, discarded);
      state.jobs.settle();
      return event.position < position;
    });
  }
  return result;
}

}  // namespace rota
