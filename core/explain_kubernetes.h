#pragma once

// The reasons for a wait that lie with Kubernetes.

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

/// Nothing unless the job needs Kubernetes, and that is known not to answer.
std::optional<Explanation> explainKubernetesAway(const Cluster& cluster, const JobSpec& spec);

/// Nothing unless Kubernetes holds up a pod of this placed gang.
std::optional<Explanation> explainPendingPods(const State& state, const Job& job, const Gang& gang);

}  // namespace rota
