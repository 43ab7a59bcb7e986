#pragma once

#include "plugins/formats/job_file.h"

namespace rota {

/// Prints the job as a job file, without its secrets, and returns the exit code.
int printDryRun(const ReadJob& job);

}  // namespace rota
