#pragma once

#include <functional>

#include "core/schema/config.h"

namespace rota::what_if {

/// Places a pod for good if it fits anywhere, and says whether it did.
using Packer = std::function<bool(const Resources& pod)>;

/// For empty nodes of these sizes. A tie goes to the earlier node.
using MakePacker = std::function<Packer(const std::vector<Resources>& nodes)>;

/// Rota's scheduler, to which each pod is a job.
MakePacker schedulerPacker(const SchedulerConfig& config);

/// first-fit, best-fit or fgd, or else empty. fgd is told the mix of `pods` beforehand.
MakePacker baselinePacker(std::string_view name, const std::vector<Resources>& pods);

}  // namespace rota::what_if
