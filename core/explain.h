#pragma once

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

/// Why the job waits, runs or ended, in one reason and one sentence.
Explanation explainBriefly(const State& state, const Job& job);

/// The same with details, at the log clock `now`. With `gang`, of that task of an array alone.
/// The caller adds lastLines, since output is not state.
Explanation explain(const State& state, const Job& job, const Gang* gang, Micros now);

}  // namespace rota
