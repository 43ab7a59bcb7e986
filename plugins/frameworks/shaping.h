#pragma once

// What the frameworks' shape() functions share.

#include "core/checking.h"

namespace rota::frameworks {

inline const std::string kWorker = "worker";

/// The booked port on which a job's processes meet.
inline const std::string kRendezvous = "rendezvous";

using Names = std::vector<std::string>;

/// The job's settings for a framework, or their defaults.
template <typename Options>
Options settingsIn(const Shared<Options>& given) {
  return given ? *given : Options{};
}

/// Refuses any other framework's. `own` is the field of this one's, if it has any.
void allowSettings(const JobSpec& spec, std::string_view own = "");

void refuseService(const JobSpec& spec);

/// Puts the roles in this order. Any other must be a daemon, and comes last.
void arrangeRoles(JobSpec& spec, const Names& known);

/// Null if there is none.
Role* findRole(JobSpec& spec, const std::string& name);

/// 0 if there is no such role.
std::uint32_t replicasOf(const JobSpec& spec, const std::string& role);

/// Refuses a role with more pods than one. Returns whether the job has it.
bool hasSingle(const JobSpec& spec, const std::string& role);

/// Refuses a job whose first role is not among these, or is a daemon.
void requireLead(const JobSpec& spec, const Names& leads);

/// Gives the command of the job's one role to a new first role, of one pod, that books nothing.
void addLead(JobSpec& spec, const std::string& name);

/// Its pods decide nothing, though their failure is the job's.
void makeVitalDaemon(Role& role);

/// The same for pods that only wait for logins, unless they have a command of their own.
void makeIdle(Role& role);

/// The command of such pods.
Names idleCommand();

void addPort(Role& role, const std::string& name);
void addSsh(JobSpec& spec);

/// Unless the job has chosen a rule.
void defaultSuccess(JobSpec& spec, SuccessRule rule);

/// A part of one counts as one.
std::uint32_t gpusOf(const Role& role);

}  // namespace rota::frameworks
