#include "plugins/local/host_cgroups.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/pod_cgroups.h"

namespace rota::local {
namespace {

constexpr const char* kDaemonLeaf = "rota-daemon";

/// This process's cgroup in one hierarchy.
struct OwnCgroup {
  Path mount;
  Path path;
};

bool lists(std::string_view list, char separator, std::string_view word) {
  const auto words = split(list.substr(0, list.find('\n')), separator);
  return std::ranges::find(words, word) != words.end();
}

/// In the v1 hierarchy of `controller`, or in v2 if that is empty.
std::optional<Path> membership(std::string_view memberships, std::string_view controller) {
  for (std::string_view line : split(memberships, '\n')) {  // ID:CONTROLLERS:PATH
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (controller.empty() ? controllers.empty() : lists(controllers, ',', controller)) {
      return line.substr(line.find(':') + 1);
    }
  }
  return std::nullopt;
}

std::optional<OwnCgroup> locate(std::string_view mounts, std::string_view memberships,
                                std::string_view controller) {
  const auto own = membership(memberships, controller);
  if (!own) {
    return std::nullopt;
  }
  // ID PARENT DEVICE ROOT MOUNT OPTIONS... - TYPE SOURCE OPTIONS
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 10) {
      continue;
    }
    const std::string_view type = fields[fields.size() - 3];
    const bool wanted = controller.empty()
                            ? type == "cgroup2"
                            : type == "cgroup" && lists(fields.back(), ',', controller);
    // A container's mount may show only a subtree.
    const Path below = own->lexically_relative(fields[3]);
    if (wanted && !below.empty() && *below.begin() != "..") {
      const Path mount = fields[4];
      return OwnCgroup{mount, below == "." ? mount : mount / below};
    }
  }
  return std::nullopt;
}

bool isDelegated(const Path& cgroup) {
  return access(cgroup.c_str(), W_OK) == 0 && access((cgroup / "cgroup.procs").c_str(), W_OK) == 0;
}

/// The place for pods under a delegated v2 cgroup, with the controllers that it can get.
CgroupPlace unifiedPlace(const Path& cgroup, const std::string& name) {
  const auto placeWith = [&](const char* file) {
    const std::string controllers = readFile(cgroup / file).value_or("");
    return CgroupPlace{.path = cgroup / name,
                       .unified = true,
                       .cpu = lists(controllers, ' ', "cpu"),
                       .memory = lists(controllers, ' ', "memory")};
  };
  const CgroupPlace possible = placeWith("cgroup.controllers");
  if (placeWith("cgroup.subtree_control") != possible) {
    const std::string processes = readFile(cgroup / "cgroup.procs").value_or("");
    const Path leaf = cgroup / kDaemonLeaf;
    bool vacated = processes.empty();
    if (processes == concat(getpid(), "\n")) {
      mkdir(leaf.c_str(), 0755);
      vacated = writeExisting(leaf / "cgroup.procs", "0");
    }
    if (vacated) {
      writeExisting(cgroup / "cgroup.subtree_control", controllersToEnable(possible));
    }
  }
  return placeWith("cgroup.subtree_control");
}

/// The least that `limitOf` gives for the cgroup and those above it.
template <typename LimitOf>
std::optional<std::int64_t> ceiling(const std::optional<OwnCgroup>& own, LimitOf limitOf) {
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

void describe(HostCgroups& host) {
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
    host.limitsProblem = concat(
        both ? "memory limits and CPU shares" : missing, " are not enforced: no cgroup with the ",
        both ? "memory and cpu controllers" : controller, " is delegated to the daemon alone");
  }
}

}  // namespace

HostCgroups prepareCgroups(std::string_view mounts, std::string_view memberships,
                           const std::string& name) {
  const auto memory = locate(mounts, memberships, "memory");
  const auto cpu = locate(mounts, memberships, "cpu");
  const auto unified = locate(mounts, memberships, "");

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
      const CgroupPlace place = unifiedPlace(top, name);
      if (place.cpu || place.memory || host.places.empty()) {
        host.places.push_back(place);
      }
    }
  }
  describe(host);
  return host;
}

}  // namespace rota::local
