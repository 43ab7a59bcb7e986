#include "plugins/local/host_cgroups.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/cgroup_paths.h"
#include "plugins/local/common/pod_cgroups.h"

namespace rota::local {
namespace {

constexpr const char* kDaemonLeaf = "rota-daemon";

bool isDelegated(const Path& cgroup) {
  return access(cgroup.c_str(), W_OK) == 0 && access((cgroup / "cgroup.procs").c_str(), W_OK) == 0;
}

struct CgroupSearch {
  std::string name;
  bool inPodsUnit;
  bool mayRearrange;
};

/// The place for pods under a delegated v2 cgroup, with the controllers that it can get.
CgroupPlace unifiedPlace(const Path& cgroup, const CgroupSearch& search) {
  const auto placeWith = [&](const char* file) {
    const std::string controllers = readFile(cgroup / file).value_or("");
    return CgroupPlace{.path = cgroup / search.name,
                       .unified = true,
                       .cpu = lists(controllers, ' ', "cpu"),
                       .memory = lists(controllers, ' ', "memory")};
  };
  CgroupPlace possible = placeWith("cgroup.controllers");
  const std::string processes = readFile(cgroup / "cgroup.procs").value_or("");
  const bool allOurs =
      search.inPodsUnit || processes.empty() || processes == concat(getpid(), "\n");
  if (allOurs && !search.mayRearrange) {
    return possible;
  }
  if (allOurs && placeWith("cgroup.subtree_control") != possible) {
    const Path leaf = cgroup / (search.inPodsUnit ? kShimsLeaf : kDaemonLeaf);
    for (const std::string_view pid : split(processes, '\n')) {
      mkdir(leaf.c_str(), 0755);
      writeExisting(leaf / "cgroup.procs", search.inPodsUnit ? pid : "0");
    }
    writeExisting(cgroup / "cgroup.subtree_control", controllersToEnable(possible));
  }
  return placeWith("cgroup.subtree_control");
}

/// The least that `limitOf` gives for the cgroup and those above it.
template <typename LimitOf>
std::optional<std::int64_t> ceiling(const std::optional<MountedCgroup>& own, LimitOf limitOf) {
  std::optional<std::int64_t> least;
  for (Path at = own ? own->path : Path(); own; at = at.parent_path()) {
    if (const std::optional<std::int64_t> limit = limitOf(at); limit && *limit > 0) {
      least = std::min(least.value_or(*limit), *limit);
    }
    if (at == own->mount) {
      break;
    }
  }
  return least;
}

std::optional<std::int64_t> memoryLimitOf(const Path& cgroup) {
  const auto v2 = readFile(cgroup / "memory.max");
  return leadingNumber(v2 ? *v2 : readFile(cgroup / "memory.limit_in_bytes").value_or(""));
}

std::optional<std::int64_t> cpuQuotaOf(const Path& cgroup) {
  const std::string text = readFile(cgroup / "cpu.max")
                               .value_or(readFile(cgroup / "cpu.cfs_quota_us").value_or("") + " " +
                                         readFile(cgroup / "cpu.cfs_period_us").value_or(""));
  const auto quota = leadingNumber(text);
  const auto period = leadingNumber(text.substr(text.find(' ') + 1));
  if (!quota || !period || *period <= 0) {
    return std::nullopt;
  }
  return *quota * kWhole / *period;
}

void describe(HostCgroups& host, const std::string& unit) {
  const auto any = [&](auto test) { return std::ranges::any_of(host.places, test); };
  const bool cpu = any(&CgroupPlace::cpu);
  const bool memory = any(&CgroupPlace::memory);
  if (cpu || memory) {
    const bool v1 = any([](const CgroupPlace& place) { return !place.unified; });
    const bool v2 = any(&CgroupPlace::unified);
    host.limits = v1 && v2 ? "cgroup v1 and v2" : concat("cgroup v", v1 ? 1 : 2);
  }
  if (!cpu || !memory) {
    const char* missing = cpu ? "memory limits" : "CPU shares";
    const char* controller = cpu ? "memory controller" : "cpu controller";
    const bool both = !cpu && !memory;
    host.limitsProblem = concat(both ? "memory limits and CPU shares" : missing,
                                " are not enforced: no cgroup with the ",
                                both ? "memory and cpu controllers" : controller,
                                " is delegated to ", unit.empty() ? "the daemon alone" : unit);
  }
}

HostCgroups findCgroups(std::string_view mounts, std::string_view ownMemberships,
                        const std::string& name, bool mayRearrange) {
  const std::string unit = podsUnit();
  const std::string memberships =
      unit.empty() ? std::string(ownMemberships) : membershipsIn(unit, ownMemberships);
  const auto memory = locateCgroup(mounts, memberships, "memory");
  const auto cpu = locateCgroup(mounts, memberships, "cpu");
  const auto unified = locateCgroup(mounts, memberships, "");

  HostCgroups host;
  host.memoryCeiling = ceiling(memory ? memory : unified, memoryLimitOf);
  host.cpuCeiling = ceiling(cpu ? cpu : unified, cpuQuotaOf);
  const bool together = memory && cpu && memory->path == cpu->path;
  if (memory && isDelegated(memory->path)) {
    host.places.push_back({.path = memory->path / name, .cpu = together, .memory = true});
  }
  if (cpu && !together && isDelegated(cpu->path)) {
    host.places.push_back({.path = cpu->path / name, .cpu = true});
  }
  if (unified) {
    const Path& own = unified->path;
    const Path top = own.filename() == kDaemonLeaf ? own.parent_path() : own;
    if (isDelegated(top)) {
      // Without controllers it still holds the tree together.
      const CgroupPlace place = unifiedPlace(top, {name, !unit.empty(), mayRearrange});
      if (place.cpu || place.memory || host.places.empty()) {
        host.places.push_back(place);
      }
    }
  }
  describe(host, unit);
  return host;
}

}  // namespace

HostCgroups prepareCgroups(std::string_view mounts, std::string_view memberships,
                           const std::string& name) {
  return findCgroups(mounts, memberships, name, true);
}

HostCgroups foreseeCgroups(std::string_view mounts, std::string_view memberships) {
  return findCgroups(mounts, memberships, "rota", false);
}

}  // namespace rota::local
