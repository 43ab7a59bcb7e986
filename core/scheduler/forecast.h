#pragma once

// Where a waiting job stands. Nothing here changes what the scheduler does.

#include "core/state.h"

namespace rota {

/// In its queue, from 1. Nothing if it is past 10,000.
std::optional<std::uint32_t> positionOf(const State& state, const Job& job);

/// The log clock at which it starts if every running job, and every job before it, runs to its
/// time limit. Nothing if one that matters has no limit, or if they are too many to follow.
std::optional<Micros> expectedStartOf(const State& state, const Job& job, Micros now);

}  // namespace rota
