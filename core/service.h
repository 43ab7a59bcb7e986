#pragma once

// A service's pods are gangs of their own, and so tasks.

#include "core/schema/records.h"
#include "core/spec.h"

namespace rota {

inline TaskId taskOfPod(std::size_t roleOrdinal, std::uint32_t index) {
  return static_cast<TaskId>(roleOrdinal * kMaxPods + index);
}
inline const Role& roleOfTask(const JobSpec& spec, TaskId task) {
  return spec.roles.at(task / kMaxPods);
}
inline std::uint32_t indexOfTask(TaskId task) { return task % kMaxPods; }

/// False once the service has been scaled below it.
inline bool isWanted(const JobSpec& spec, TaskId task) {
  return !isService(spec) || indexOfTask(task) < roleOfTask(spec, task).replicas;
}

/// Refuses, through checking::reject(), what means nothing to pods that are kept up.
void checkService(const JobSpec& spec);

/// The role whose waiting pods should be placed next, or null. The smallest goes first, so that a
/// pod that finds no room holds up no smaller one.
const Role* nextRoleOf(const Job& job);

/// A job of one such pod alone.
JobSpec specOfOnePod(const JobSpec& spec, const Role& role);

/// Sets `nextPod`, unless room is reserved for the present one.
void refreshNextPod(Job& job);

}  // namespace rota
