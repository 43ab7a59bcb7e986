#pragma once

#include "plugins/kubernetes/client/api.h"
#include "plugins/kubernetes/live_pod.h"

namespace rota::kube {

/// Keeps one running pod's endpoints open, until it is destroyed; they then stay as they are.
class PodEndpoints {
 public:
  using Changed = std::function<void(const std::vector<EndpointReport>&)>;

  /// `pod` is the object as it is now. `changed` gets all endpoints, never during a call.
  static std::unique_ptr<PodEndpoints> create(EventLoop& loop, Api& api, const LivePod& live,
                                              const Json& pod, Changed changed);
  virtual ~PodEndpoints() = default;

  /// As Launcher::serve(). `toolsImage` is for a pod that began without the tools.
  virtual void serve(const PodAccess& access, const std::string& toolsImage) = 0;

  /// With each later version of the object.
  virtual void podChanged(const Json& pod) = 0;
};

/// Completes an exit with what the tools left in the main container's termination message.
void takeToolsReport(const std::string& terminationMessage, Exit& exit);

}  // namespace rota::kube
