#pragma once

#include "core/state.h"

namespace rota {

/// Throws Corruption unless the job's counts, tasks and state agree with its gangs and pods.
/// Holds after the last event of each command, and costs as much as the job is large.
void audit(const Job& job);

/// The same for every job, and that the indexes and free resources are what the jobs imply.
void audit(const State& state);

}  // namespace rota
