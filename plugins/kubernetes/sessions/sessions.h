#pragma once

#include "plugins/kubernetes/client/api.h"
#include "plugins/kubernetes/live_pod.h"

namespace rota::kube {

/// A command in the pod, the pod's own program, or a connection to one of its ports. `api` must
/// outlive it.
std::unique_ptr<PodSession> openPodSession(EventLoop& loop, Api& api, const LivePod& pod,
                                           const SessionRequest& request);

/// One whose only output is this problem.
std::unique_ptr<PodSession> sessionWithProblem(EventLoop& loop, std::string problem);

}  // namespace rota::kube
