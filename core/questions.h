#pragma once

// What a question about a job may name, whether it goes to a controller or to a log.

#include <functional>

#include "core/schema/status.h"

namespace rota {

/// Tests for the state or condition of that name. Empty if there is none.
std::function<bool(const Job&)> goalNamed(const std::string& name);
Refusal noSuchGoal(const std::string& name);
Refusal noSuchState(const std::string& name);

std::optional<Refusal> refuseTask(const Job& job, std::optional<TaskId> task);

}  // namespace rota
