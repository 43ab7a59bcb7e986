#pragma once

#include "plugins/local/common/posix.h"
#include "plugins/local/schema/shim.h"

namespace rota::local {

/// What this process's own cgroups allow.
struct HostCgroups {
  std::vector<CgroupPlace> places;  // Where pods' cgroups can be made.
  std::string limits;               // As in NodeInfo.
  std::string limitsProblem;
  std::optional<std::int64_t> cpuCeiling;  // Thousandths.
  std::optional<std::int64_t> memoryCeiling;
};

/// `mounts` and `memberships` are the texts of /proc/self/mountinfo and /proc/self/cgroup. Places
/// are called `name`, and lie inside this process's cgroups, or inside those of podsUnit().
///
/// cgroup v2 hands controllers down only from a cgroup without processes. So if this process is
/// alone in its own, it moves into a child, `rota-daemon`.
HostCgroups prepareCgroups(std::string_view mounts, std::string_view memberships,
                           const std::string& name);

/// What prepareCgroups() would find. Changes nothing.
HostCgroups foreseeCgroups(std::string_view mounts, std::string_view memberships);

}  // namespace rota::local
