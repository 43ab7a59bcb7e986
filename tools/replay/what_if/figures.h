#pragma once

#include "tools/replay/what_if/schema/results.h"
#include "tools/replay/what_if/workload.h"

namespace rota::what_if {

/// The workload must have a job.
WaitFigures figuresOf(const Workload& workload, const GangRuns& runs);

}  // namespace rota::what_if
