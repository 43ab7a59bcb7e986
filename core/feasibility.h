#pragma once

// Whether a job could run if nothing else did.

#include "core/scheduler/ask.h"
#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

/// Nothing if the nodes that are not lost could hold it, were they idle and in service.
std::optional<Explanation> explainInfeasible(const State& state, const Job& job);

/// Nothing if the open nodes could hold it, were they idle.
std::optional<Explanation> explainClosedNodes(const State& state, const Job& job);

/// Adds the nodes that cannot provide what the job needs to the details.
void listUnfitNodes(const State& state, const Ask& ask, Explanation& why);

}  // namespace rota
