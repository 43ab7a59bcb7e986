#pragma once

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

/// Why no gang of this job fits now. Only `detailed` looks at other jobs.
Explanation explainNoRoom(const State& state, const Job& job, bool detailed);

}  // namespace rota
