#pragma once

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

JobSummary summaryOf(const Job& job);

/// Shows the pods of `gang`, which is the job's only one or a task's, or null for none.
JobStatus statusOf(const State& state, const Job& job, const Gang* gang);

/// With a plain job's pods, and none of an array's.
JobStatus statusOf(const State& state, const Job& job);

std::vector<NodeStatus> nodesOf(const State& state);
StateStatus statusOf(const State& state);

}  // namespace rota
