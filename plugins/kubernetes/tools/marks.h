#pragma once

// What equip() leaves on a pod for its PodEndpoints.

namespace rota::kube {

/// The container that brings the tools, at the start or later, and the volume that takes them.
inline constexpr const char* kToolsName = "rota-tools";

/// The name of the port whose state is the main container's readiness.
inline constexpr const char* kProbedAnnotation = "rota/probed-port";

/// In a job that brings its own sshd: "true" on the pods that run it, and "false" on the others.
inline constexpr const char* kOwnSshdAnnotation = "rota/own-sshd";

}  // namespace rota::kube
