#pragma once

#include <string>

#include "core/record.h"

namespace rota::local {

/// Runs the health command each time that the launcher asks, until the launcher is gone. The
/// calling process must have no children, and all signals blocked.
void runChecker(Micros timeout, const std::string& command);

}  // namespace rota::local
