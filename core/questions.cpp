#include "core/questions.h"

#include "core/job.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/wording.h"

namespace rota {
namespace {

template <typename Enum, std::size_t size>
std::string namesOf(const std::array<Enum, size>& values) {
  std::string names;
  for (const Enum value : values) {
    names += concat(names.empty() ? "" : ", ", nameOf(value));
  }
  return names;
}

}  // namespace

std::function<bool(const Job&)> goalNamed(const std::string& name) {
  if (const auto state = jobStateNamed(name)) {
    return [state](const Job& job) { return job.state == state; };
  }
  if (const auto type = conditionNamed(name)) {
    return [type = *type](const Job& job) { return conditionOf(job, type).status; };
  }
  return {};
}

Refusal noSuchGoal(const std::string& name) {
  return {RefusalKind::invalid, concat("\"", name, "\" is neither a state nor a condition"),
          concat("The states are: ", namesOf(kAllJobStates),
                 ".\nThe conditions are: ", namesOf(kAllConditionTypes), ".")};
}

Refusal noSuchState(const std::string& name) {
  return {RefusalKind::invalid, concat("\"", name, "\" is no state"),
          concat("The states are: ", namesOf(kAllJobStates), ".")};
}

std::optional<Refusal> refuseTask(const Job& job, std::optional<TaskId> task) {
  if (!task || contains(tasksOf(specOf(job)), *task)) {
    return std::nullopt;
  }
  return Refusal{RefusalKind::notFound, concat("job ", job.id, " has no task ", *task),
                 specOf(job).array
                     ? concat("Its tasks are ", formatTasks(tasksOf(specOf(job))), ".")
                     : "It is not an array."};
}

}  // namespace rota
