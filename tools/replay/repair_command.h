#pragma once

#include "tools/common/command_line.h"

namespace rota {

Command repairCommand();

}  // namespace rota
