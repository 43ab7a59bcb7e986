#pragma once

// The nodes, and a whole state, as tables. The texts are whole lines.

#include "core/schema/status.h"
#include "tools/common/terminal.h"

namespace rota {

std::string nodesText(const std::vector<NodeStatus>& nodes, const Palette& palette);
std::string stateText(const StateStatus& state, const Palette& palette);

}  // namespace rota
