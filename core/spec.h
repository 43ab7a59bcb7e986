#pragma once

#include "core/schema/spec.h"

namespace rota {

inline constexpr std::uint32_t kMaxPods = 100'000;
inline constexpr std::uint32_t kMaxTasks = 10'000'000;
inline constexpr std::uint32_t kMaxPriority = 1000;
inline constexpr std::uint32_t kMaxOwnerPriority = 200;

struct SpecProblem {
  /// The path to the field, as a job file with `roles` spells it: {"roles", "worker", "replicas"}.
  std::vector<std::string> field;
  std::string message;
};

/// "roles.worker.replicas: must be ..."
std::string textOf(const SpecProblem& problem);

/// Fills in defaults and puts lists in their canonical order, so that the same job is the same
/// bytes. Returns the first thing that is wrong with the spec, whatever the cluster.
std::optional<SpecProblem> resolve(JobSpec& spec);

/// The same checks for what a job inherits.
std::optional<SpecProblem> check(const Inherited& inherited);

/// Nothing if a custom resource may be called so.
std::optional<std::string> problemWithResourceName(const std::string& name);

/// The names that `stop.signal` may have.
inline constexpr std::array<std::string_view, 10> kStopSignals{
    "TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "KILL", "ALRM", "ABRT", "XCPU"};

/// The name of the port that each pod of a job with an ssh endpoint has booked.
inline constexpr std::string_view kSshPort = "ssh";

inline bool isService(const JobSpec& spec) { return spec.kind == JobKind::service; }

bool hasSsh(const std::vector<EndpointSpec>& endpoints);

/// The first role that is no daemon. Its first pod is the lead pod.
const Role& leadRole(const JobSpec& spec);

/// The secret's name in "SECRET:BUCKET/PREFIX". Nothing for a path.
std::optional<std::string> secretIn(const std::string& location);

// Of a resolved spec.
std::uint32_t podCount(const JobSpec& spec);
Resources gangResources(const JobSpec& spec);  // What all its pods book together.
inline std::uint32_t gangSize(const JobSpec& spec) { return isService(spec) ? 1 : podCount(spec); }
const Role& roleNamed(const JobSpec& spec, const std::string& name);
const Resources& resourcesOf(const Role& role);

/// How long an attempt can last, with its grace. Both are kNever without a time limit.
inline Micros longestRun(const JobSpec& spec) {
  return spec.timeLimit ? *spec.timeLimit + spec.stop.grace : kNever;
}
inline Micros endOfRun(const JobSpec& spec, Micros start) {
  return spec.timeLimit ? start + longestRun(spec) : kNever;
}

/// Within its gang. Nothing if the job has no such pod; a service may have had any of a role.
std::optional<std::uint32_t> rankOf(const JobSpec& spec, const std::string& role,
                                    std::uint32_t index);

}  // namespace rota
