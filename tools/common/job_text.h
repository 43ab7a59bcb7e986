#pragma once

// Jobs as `rota list`, `show` and `why` print them. The texts are whole lines.

#include "core/schema/status.h"
#include "tools/common/terminal.h"

namespace rota {

/// An empty table for jobRow().
Table jobTable();
std::vector<Cell> jobRow(const JobSummary& job, Micros now);

std::string jobText(const JobStatus& job, const Palette& palette);
std::string explanationText(const Explanation& why, const Palette& palette,
                            std::optional<TaskId> task = {});

}  // namespace rota
