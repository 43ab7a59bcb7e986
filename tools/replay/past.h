#pragma once

// Questions about jobs and nodes as they were. Each throws ProgramError if there was no such thing.

#include "core/schema/status.h"
#include "core/state.h"
#include "tools/replay/source.h"

namespace rota {

/// The position of its first event.
Position submissionOf(const Source& source, JobId id);

/// The job in that state, or as it had last ended by then.
Job jobAt(const Source& source, const State& state, JobId id);

/// The task's gang in that run of the job.
Gang gangAt(const Source& source, const State& state, const Job& job, TaskId task);

/// What `rota why` would have said, without the pod's last lines. `time` may be after the state's.
Explanation explainAt(const Source& source, const State& state, std::optional<Micros> time,
                      JobId id, std::optional<TaskId> task);

/// The first end of a command above `after` with the job in that state or condition.
Position firstWithJob(const Source& source, Position after, JobId id, const std::string& goal);

/// The same for a node, and a state as `rota nodes` shows it.
Position firstWithNode(const Source& source, Position after, const std::string& node,
                       const std::string& goal);

}  // namespace rota
