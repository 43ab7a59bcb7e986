#pragma once

#include "core/schema/status.h"

namespace rota {

PodStatus statusOf(JobId job, const Gang& gang, const Pod& pod);
PodStatus statusOf(const Failure& failure);

/// What a reason means, to follow the name of a pod or "the job": "exited with code 3".
std::string whatHappened(Reason reason, const Exit& exit);

/// Empty for none.
std::string reasonName(Reason reason);

}  // namespace rota
