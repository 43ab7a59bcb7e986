#pragma once

// Where things lie in a pod, for the controller and for the programs that run there.

namespace rota::kube {

/// The pod's own folder, as NodeFact::podFolder gives it. Only tmp/ in it can be written.
inline constexpr const char* kPodFolder = "/.rota/pod";
inline constexpr const char* kStopFile = "/.rota/pod/stop";
/// A packed Launch with what the tools need, in a pod that began with them.
inline constexpr const char* kLaunchFile = "/.rota/pod/launch";

/// Empty until the tools come. Their image has them at this path too, since they find their
/// libraries by it.
inline constexpr const char* kToolsFolder = "/.rota/tools";
inline constexpr const char* kPodProgram = "/.rota/tools/bin/rota-pod";
/// Only in a pod that has leave for it.
inline constexpr const char* kSudoProgram = "/.rota/tools/bin/sudo";
/// Where the container that brings the tools mounts that folder.
inline constexpr const char* kToolsTarget = "/.rota/target";

/// In memory: what the tools write, keys among it.
inline constexpr const char* kRunFolder = "/.rota/run";

/// The owner's home, unless the job or the image has one.
inline constexpr const char* kSpareHome = "/.rota/home";

/// The tools leave lines in the termination message: one of these, and then a text.
inline constexpr const char* kTerminationLog = "/dev/termination-log";
inline constexpr const char* kStartFailedMark = "rota start-failed: ";
inline constexpr const char* kDataLostMark =
    "rota data-lost: ";                                      // The last counts, if it has a text.
inline constexpr const char* kWarnedMark = "rota warned: ";  // The exit code of dying of it.

}  // namespace rota::kube
