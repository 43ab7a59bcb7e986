#pragma once

#include "tools/common/terminal.h"
#include "tools/replay/periods.h"

namespace rota {

Report reportOn(const History& history, const Window& window);
std::string reportText(const Report& report, const Palette& palette);

}  // namespace rota
