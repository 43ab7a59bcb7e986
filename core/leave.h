#pragma once

// What a job may do on Kubernetes only with its queue's leave, since it reaches beyond its own
// pods.

#include <functional>

#include "core/schema/records.h"
#include "core/schema/status.h"

namespace rota {

/// The words of KubernetesRules::allow and KubernetesOptions::leave.
namespace leave {
inline constexpr std::string_view kPrivileged = "privileged";  // And all that has no other word.
inline constexpr std::string_view kHostNetwork = "hostNetwork";
inline constexpr std::string_view kAnyUser = "anyUser";
inline constexpr std::string_view kSudo = "sudo";

// Leads the field of a template that needs kPrivileged.
inline constexpr std::string_view kPrivilegedFor = "privileged for ";

// These lead a name, which in `allow` may end in *. No pattern covers an object of Rota's own.
inline constexpr std::string_view kServiceAccount = "serviceAccount:";
inline constexpr std::string_view kSecret = "secret:";
inline constexpr std::string_view kConfigMap = "configMap:";
inline constexpr std::string_view kClaim = "claim:";
inline constexpr std::string_view kPriorityClass = "priorityClass:";
inline constexpr std::string_view kSchedulerQueue = "schedulerQueue:";
inline constexpr std::string_view kToleration = "toleration:";  // Leads reachOf().

// These lead a path or SERVER:/EXPORT, and `allowMounts` decides.
inline constexpr std::string_view kHostPath = "hostPath:";
inline constexpr std::string_view kNfs = "nfs:";
}  // namespace leave

/// The words that a resolved spec's pod templates need. Refuses through checking::reject().
using LeaveFinder = std::function<std::vector<std::string>(const JobSpec&)>;

bool hasLeave(const KubernetesRules& rules, std::string_view word);

/// Nothing if it may stand in `allow`.
std::optional<std::string> problemWithLeave(const std::string& word);

/// Why the job may not run in that queue. An admin needs no leave.
std::optional<Refusal> refuseWithoutLeave(const JobSpec& spec, const Queue& queue, bool admin);

}  // namespace rota
