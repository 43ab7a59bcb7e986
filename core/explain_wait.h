#pragma once

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

/// Why no gang of this job is placed. Only with `now`, the log clock, does it look at other jobs.
Explanation explainNoRoom(const State& state, const Job& job, std::optional<Micros> now);

Explanation explainUnapproved(const State& state, const Job& job);

}  // namespace rota
