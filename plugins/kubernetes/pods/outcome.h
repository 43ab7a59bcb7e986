#pragma once

// From a pod's status to its attempt's Exit. Pure.

#include "plugins/kubernetes/pods/pod_view.h"

namespace rota::kube {

/// The cause and message of a stop or deletion that has reached the pod before its own end, if one
/// has. The first answer counts. `asked` is a stop that may not be noted on the pod.
std::optional<Exit> interferenceWith(const PodView& pod, std::optional<Reason> asked);

/// Of an attempt that still had this wait at its start deadline. Only the job's own faults fail it.
Exit exitOfLateStart(const PodWait& wait);

/// Of a pod that has ended or is gone.
Exit exitOfPod(const PodView& pod, const std::optional<Exit>& interference);

/// Whether Kubernetes' scheduler finds no room on the node that Rota has pinned the pod to.
bool lacksItsRoom(const PodView& pod);

/// What to show in place of `shown`. A failing pull goes round three states, and is one wait.
PodWait waitAfter(const PodWait& shown, const PodView& pod);

}  // namespace rota::kube
