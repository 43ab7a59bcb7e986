#include "plugins/local/common/cgroup_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/wording.h"

namespace rota::local {
namespace {

struct Membership {
  std::string_view controllers;  // Empty in v2.
  std::string_view path;
};

std::vector<Membership> parseMemberships(std::string_view memberships) {
  std::vector<Membership> parsed;
  for (std::string_view line : split(memberships, '\n')) {  // ID:CONTROLLERS:PATH
    line.remove_prefix(line.find(':') + 1);
    parsed.push_back({line.substr(0, line.find(':')), line.substr(line.find(':') + 1)});
  }
  return parsed;
}

std::optional<Path> membership(std::string_view memberships, std::string_view controller) {
  for (const auto& [controllers, path] : parseMemberships(memberships)) {
    if (controller.empty() ? controllers.empty() : lists(controllers, ',', controller)) {
      return path;
    }
  }
  return std::nullopt;
}

/// In the hierarchy by which systemd tells units apart. Others may stop at the slice.
Path unitCgroup(std::string_view memberships) {
  const auto named = membership(memberships, "name=systemd");
  return named ? *named : membership(memberships, "").value_or("/");
}

}  // namespace

bool lists(std::string_view list, char separator, std::string_view word) {
  const auto words = split(list.substr(0, list.find('\n')), separator);
  return std::ranges::find(words, word) != words.end();
}

std::optional<MountedCgroup> locateCgroup(std::string_view mounts, std::string_view memberships,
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
      return MountedCgroup{mount, below == "." ? mount : mount / below};
    }
  }
  return std::nullopt;
}

std::string podsUnit() {
  const char* unit = std::getenv("ROTA_PODS_UNIT");  // NOLINT(concurrency-mt-unsafe)
  return unit != nullptr ? unit : "";
}

std::string membershipsIn(const std::string& unit, std::string_view memberships) {
  const Path path = unitCgroup(memberships).parent_path() / unit;
  std::string moved;
  for (const Membership& own : parseMemberships(memberships)) {
    moved += concat("0:", own.controllers, ":", path.string(), "\n");
  }
  return moved;
}

void joinPodsUnit() {
  const std::string unit = podsUnit();
  if (unit.empty()) {
    return;
  }
  const std::string own = readFile("/proc/self/cgroup").value_or("");
  if (unitCgroup(own).filename() == kShimsLeaf) {
    return;
  }
  // A move takes milliseconds, so the zygote goes along, and later shims are born there.
  std::vector<pid_t> movers{getpid()};
  if (const pid_t parent = getppid();
      readFile(concat("/proc/", parent, "/comm")) == "rota-zygote\n") {
    movers.push_back(parent);
  }
  const std::string mounts = readFile("/proc/self/mountinfo").value_or("");
  const std::string wanted = membershipsIn(unit, own);
  for (const Membership& hierarchy : parseMemberships(wanted)) {
    const std::string_view all = hierarchy.controllers;
    // The unit is missing from the v1 hierarchies that it does not use.
    if (const auto cgroup = locateCgroup(mounts, wanted, all.substr(0, all.find(',')))) {
      const Path leaf = cgroup->path / kShimsLeaf;
      mkdir(leaf.c_str(), 0755);
      for (const pid_t mover : movers) {
        writeExisting(leaf / "cgroup.procs", std::to_string(mover));
      }
    }
  }
}

}  // namespace rota::local
