#pragma once

#include "plugins/local/schema/shim.h"

namespace rota::local {

struct RunningAttempt {
  AttemptOffer offer;
  ProcessId shim;
  Micros earlierCpuTime = 0;  // Of the pods that this shim ran before.
};

/// What each attempt's whole tree uses: from its cgroups, and what those lack from /proc. One that
/// has ended meanwhile is left out. It may read all of /proc, so call it off the loop.
std::vector<PodSample> measurePods(const std::vector<RunningAttempt>& attempts);

}  // namespace rota::local
