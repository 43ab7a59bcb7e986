#pragma once

#include <memory>

#include "core/log.h"
#include "tools/common/command_line.h"

namespace rota {

/// Throws ProgramError.
using OpenLog = std::function<std::unique_ptr<History>(const std::filesystem::path&)>;

/// `rota-replay what-if`
Command whatIfCommand(OpenLog openLog);

}  // namespace rota
