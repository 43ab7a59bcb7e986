#pragma once

#include "plugins/formats/job_file.h"
#include "tools/common/command_line.h"

namespace rota {

/// The flags that mirror the job file. Each adds an override to `source`.
std::vector<Flag> jobFlags(JobSource& source);

/// Loads the file that `source` names, if any, reads the job and prints its warnings. Throws
/// ProgramError.
ReadJob jobFrom(JobSource source);

}  // namespace rota
