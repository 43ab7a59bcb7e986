#pragma once

#include "core/schema/spec.h"

namespace rota {

/// A set of tasks: ascending ranges that neither overlap nor touch.
using TaskRanges = GapVector<TaskRange>;

std::uint64_t countOf(const TaskRanges& ranges);
bool contains(const TaskRanges& ranges, TaskId task);

/// The task must not be there yet.
void insert(TaskRanges& ranges, TaskId task);

/// The task must be there.
void erase(TaskRanges& ranges, TaskId task);

/// `removed` must lie within `ranges`.
TaskRanges without(const TaskRanges& ranges, const TaskRanges& removed);

/// An array's tasks, a service's pods, or task 0 for a plain job.
TaskRanges tasksOf(const JobSpec& spec);

/// "3,7-9". A long list ends in "...".
std::string formatTasks(const TaskRanges& ranges);

}  // namespace rota
