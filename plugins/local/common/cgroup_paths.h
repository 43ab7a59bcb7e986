#pragma once

// Where cgroups lie. `mounts` and `memberships` are the texts of /proc/self/mountinfo and
// /proc/self/cgroup.

#include "plugins/local/common/posix.h"

namespace rota::local {

/// The child of the pods' unit that holds its processes other than pods.
inline constexpr const char* kShimsLeaf = "rota-shims";

/// A cgroup in one hierarchy.
struct MountedCgroup {
  Path mount;
  Path path;
};

/// Whether `word` is an item of the first line of `list`.
bool lists(std::string_view list, char separator, std::string_view word);

/// The member's cgroup in the v1 hierarchy of `controller`, or in v2 if that is empty.
std::optional<MountedCgroup> locateCgroup(std::string_view mounts, std::string_view memberships,
                                          std::string_view controller);

/// $ROTA_PODS_UNIT: a delegated systemd unit in the daemon's slice, which holds pods and shims in
/// place of the daemon's own. systemd cannot start a unit again while pods under it use cgroup v2's
/// controllers, so they live in one that is never restarted. Empty if there is none.
std::string podsUnit();

/// The memberships of a process in `unit`, from those of one in a unit beside it.
std::string membershipsIn(const std::string& unit, std::string_view memberships);

/// Moves this shim into the pods' unit, unless there is none or it is there.
void joinPodsUnit();

}  // namespace rota::local
