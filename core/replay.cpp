#include "core/replay.h"

#include "core/apply.h"

namespace rota {

Replayed replay(const History& history, Position position) {
  auto snapshot = history.snapshotAtOrBefore(position);
  Replayed result{snapshot ? State(std::move(*snapshot)) : State()};
  State& state = result.state;
  result.snapshotPosition = state.cluster.position;
  if (state.cluster.position < position) {
    history.scanEvents(state.cluster.position, std::nullopt, [&](Event&& event) {
      Departures discarded;
      apply(state, event, discarded);
      return event.position < position;
    });
  }
  return result;
}

}  // namespace rota
