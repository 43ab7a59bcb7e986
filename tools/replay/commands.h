#pragma once

#include "tools/common/command_line.h"

namespace rota {

/// rota-replay's commands, but for what-if and repair.
std::vector<Command> historyCommands();

}  // namespace rota
