#pragma once

#include "tools/common/command_line.h"

namespace rota::dashboard {

/// `rota-replay serve`
Command serveCommand();

}  // namespace rota::dashboard
