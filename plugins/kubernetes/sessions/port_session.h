#pragma once

#include "plugins/kubernetes/client/api.h"
#include "plugins/kubernetes/live_pod.h"

namespace rota::kube {

/// A connection to a port at the pod's loopback address. `api` must outlive it.
std::unique_ptr<PodSession> openPortSession(EventLoop& loop, Api& api, const LivePod& pod,
                                            std::uint16_t port);

}  // namespace rota::kube
