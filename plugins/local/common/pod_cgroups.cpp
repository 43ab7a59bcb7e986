#include "plugins/local/common/pod_cgroups.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "plugins/local/common/cgroup_paths.h"
#include "plugins/local/common/layout.h"

namespace rota::local {
namespace {

void set(const Path& file, std::int64_t value) {
  if (!writeExisting(file, std::to_string(value))) {
    throwErrno("write", file);
  }
}

/// One CPU has the kernel's default weight. A pod that books none must not starve on a busy node.
void setCpuShare(const Path& cgroup, bool unified, std::int64_t booked) {
  const std::int64_t cpu = booked > 0 ? booked : kWhole / 10;
  if (unified) {
    set(cgroup / "cpu.weight", std::clamp<std::int64_t>(cpu * 100 / kWhole, 1, 10'000));
  } else {
    set(cgroup / "cpu.shares", std::clamp<std::int64_t>(cpu * 1024 / kWhole, 2, 262'144));
  }
}

void setMemoryLimit(const Path& cgroup, bool unified, std::int64_t bytes) {
  set(cgroup / (unified ? "memory.max" : "memory.limit_in_bytes"), bytes);
  // The file is missing where the kernel does not count swap.
  const Path swap = cgroup / (unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
  if (std::filesystem::exists(swap)) {
    set(swap, unified ? 0 : bytes);
  }
}

/// `cgroup` and all below it, parents first. They may vanish meanwhile.
std::vector<Path> subtree(const Path& cgroup) {
  std::vector<Path> cgroups{cgroup};
  for (std::size_t i = 0; i < cgroups.size(); ++i) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(cgroups[i], error), end; entry != end;
         entry.increment(error)) {
      if (entry->is_directory(error)) {
        cgroups.push_back(entry->path());
      }
    }
  }
  return cgroups;
}

/// Sorted.
std::vector<pid_t> pidsIn(const Path& top) {
  std::vector<pid_t> pids;
  for (const Path& cgroup : subtree(top)) {
    const std::string listing = readFile(cgroup / "cgroup.procs").value_or("");
    for (const std::string_view line : split(listing, '\n')) {
      pids.push_back(static_cast<pid_t>(leadingNumber(line).value_or(0)));
    }
  }
  std::ranges::sort(pids);
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  return pids;
}

pid_t forkInto(const Path& cgroup) {
  const Fd directory = openFile(cgroup, O_PATH | O_DIRECTORY);
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = directory.get();
  return static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
}

}  // namespace

std::string controllersToEnable(const CgroupPlace& place) {
  return std::string(place.cpu ? "+cpu " : "") + (place.memory ? "+memory" : "");
}

PodCgroups::PodCgroups(const AttemptOffer& offer)
    : places_(offer.cgroups), name_(attemptName(offer.key)) {}

void PodCgroups::makeCgroup(const CgroupPlace& place) const {
  // Another shim may remove the parent until it has a child.
  const Path cgroup = cgroupIn(place);
  while (mkdir(cgroup.c_str(), 0755) != 0) {
    // A deleted home may have left it, empty, and its inode number to this home.
    if (errno == EEXIST && rmdir(cgroup.c_str()) == 0) {
      continue;
    }
    const bool parentGone = errno == ENOENT || errno == ENODEV;
    if (!parentGone || (mkdir(place.path.c_str(), 0755) != 0 && errno != EEXIST)) {
      throwErrno("make cgroup", cgroup);
    }
  }
  if (!place.unified || !(place.cpu || place.memory)) {
    return;
  }
  // Read first, since even a write that changes nothing waits for cgroups that are being removed.
  const Path control = Path(place.path) / "cgroup.subtree_control";
  if (readFile(control).value_or("").size() <= 1 &&
      !writeExisting(control, controllersToEnable(place))) {
    throwErrno("write", control);
  }
}

void PodCgroups::create(const Resources& booked) const {
  joinPodsUnit();
  for (const CgroupPlace& place : places_) {
    makeCgroup(place);
    if (place.cpu) {
      setCpuShare(cgroupIn(place), place.unified, booked.cpu);
    }
    if (place.memory && booked.memory > 0) {
      setMemoryLimit(cgroupIn(place), place.unified, booked.memory);
    }
  }
}

pid_t PodCgroups::forkInside(int& joinError) const {
  // Moving a whole process stalls for milliseconds. Being born inside (v2) and moving one's own
  // thread (v1) do not.
  const auto unified = std::ranges::find_if(places_, &CgroupPlace::unified);
  const pid_t child = unified == places_.end() ? fork() : forkInto(cgroupIn(*unified));
  for (const CgroupPlace& place : places_) {
    if (child == 0 && !place.unified && !writeExisting(cgroupIn(place) / "tasks", "0")) {
      joinError = errno;
    }
  }
  return child;
}

std::vector<Process> PodCgroups::members() const {
  std::vector<Process> members;
  if (places_.empty()) {
    return members;
  }
  const Path cgroup = cgroupIn(places_.front());
  for (const pid_t pid : pidsIn(cgroup)) {
    if (const auto process = findProcess(pid)) {
      members.push_back(*process);
    }
  }
  // A pid that passed to a stranger before its start time was read is no longer listed.
  const std::vector<pid_t> listed = pidsIn(cgroup);
  std::erase_if(members, [&](const Process& member) {
    return !std::ranges::binary_search(listed, member.id.pid);
  });
  return members;
}

bool PodCgroups::sawOomKill() const {
  const auto place = std::ranges::find_if(places_, &CgroupPlace::memory);
  if (place == places_.end()) {
    return false;
  }
  constexpr std::string_view kCounter = "\noom_kill ";
  const std::string events =
      readFile(cgroupIn(*place) / (place->unified ? "memory.events" : "memory.oom_control"))
          .value_or("");
  const std::size_t at = events.find(kCounter);
  return at != std::string::npos && leadingNumber(events.substr(at + kCounter.size())) > 0;
}

void PodCgroups::remove() const {
  for (const CgroupPlace& place : places_) {
    const Path cgroup = cgroupIn(place);
    if (rmdir(cgroup.c_str()) != 0 && errno == EBUSY) {
      for (std::vector<Path> left = subtree(cgroup); !left.empty(); left.pop_back()) {
        rmdir(left.back().c_str());
      }
    }
    rmdir(place.path.c_str());
  }
}

}  // namespace rota::local
