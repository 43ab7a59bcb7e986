#pragma once

// What `rota queues` and `rota demand` print, as whole lines.

#include "core/schema/status.h"
#include "tools/common/terminal.h"

namespace rota {

std::string queuesText(const std::vector<QueueStatus>& queues,
                       const std::vector<UsageStatus>& usage, const Palette& palette);
std::string demandText(const std::vector<Demand>& demand, const Palette& palette);

}  // namespace rota
