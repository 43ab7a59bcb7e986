#pragma once

#include "tools/common/command_line.h"

namespace rota {

/// What --help prints. `path` is how the command is called, such as "rota submit".
std::string helpText(const Command& command, const std::string& path);

}  // namespace rota
