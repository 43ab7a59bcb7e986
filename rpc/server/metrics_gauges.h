#pragma once

// The metrics that are read when asked for, and not counted as things happen.

#include <filesystem>

#include "rpc/server/metrics_page.h"
#include "rpc/server/sampler.h"

namespace rota {

/// Jobs and nodes by state, with what the nodes have.
void addClusterGauges(MetricsPage& page, const State& state);

void addQueueGauges(MetricsPage& page, const std::string& queue, const State& state,
                    const QueueUse& use);

/// Of this process and its disk. It reads files, so call it off the loop.
void addHostGauges(MetricsPage& page, const std::vector<std::filesystem::path>& storeFolders);

}  // namespace rota
