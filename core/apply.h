#pragma once

#include "core/log.h"
#include "core/state.h"

namespace rota {

/// What left the state for the archive. Replay may discard it.
struct Departures {
  std::vector<Shared<Job>> jobs;
  std::vector<ArchivedGang> tasks;
};

/// The only writer of state, live and in replay. Throws Corruption, naming the position, for an
/// event that does not follow from the state.
void apply(State& state, const Event& event, Departures& departures);

}  // namespace rota
