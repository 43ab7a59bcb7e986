#pragma once

// What marks an object as one controller's, and says what it is for.

namespace rota::kube {

inline constexpr const char* kManagedByLabel = "app.kubernetes.io/managed-by";
inline constexpr const char* kManagedBy = "rota";
inline constexpr const char* kHomeLabel = "rota/home";  // The controller's identity, whole.
inline constexpr const char* kJobLabel = "jobId";

/// On a pod, for people and their queries.
inline constexpr const char* kRoleLabel = "jobRole";
inline constexpr const char* kGpuTypeLabel = "gpuType";
inline constexpr const char* kKubeflowPrefix = "training.kubeflow.org/";
inline constexpr const char* kOwnerAnnotation = "rota/owner";

/// On all but a job's own objects: gangNameOf().
inline constexpr const char* kGangLabel = "rota/gang";

/// The job's Service selects pods by it: objectNameOf(). A pod that has ended loses it, or one on a
/// dead node would share its name with the next attempt's.
inline constexpr const char* kMemberLabel = "rota/member";

/// On a pod and its own objects: EPOCH.JOB.TASK.ROLE.INDEX.ATTEMPT
inline constexpr const char* kAttemptAnnotation = "rota/attempt";

/// On a pod: the name of the container whose end and output are the attempt's.
inline constexpr const char* kContainerAnnotation = "kubectl.kubernetes.io/default-container";

/// On a pod that Rota stops, before it does: the Reason. The pod reads it in ROTA_STOP_FILE.
inline constexpr const char* kStopAnnotation = "rota/stop";

/// On a pod: the time limit and the stall limit in microseconds, for a controller that restarts.
inline constexpr const char* kTimeLimitAnnotation = "rota/time-limit";
inline constexpr const char* kStallLimitAnnotation = "rota/stall-limit";

inline constexpr const char* kFinalizer = "rota/result";

}  // namespace rota::kube
