#include "plugins/local/pod_use.h"

#include <unistd.h>

#include <map>

#include "plugins/local/common/layout.h"

namespace rota::local {
namespace {

struct TreeUse {
  std::optional<Micros> cpuTime;
  std::optional<std::int64_t> memory;
};

/// In lines of "NAME NUMBER".
std::optional<std::int64_t> statistic(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find(' ')) == name) {
      return leadingNumber(line.substr(name.size()));
    }
  }
  return std::nullopt;
}

std::optional<Micros> cpuTimeIn(const Path& cgroup, bool unified) {
  if (unified) {
    return statistic(readFile(cgroup / "cpu.stat").value_or(""), "usage_usec");
  }
  // It is there only if cpuacct is mounted together with this controller.
  const auto nanoseconds = leadingNumber(readFile(cgroup / "cpuacct.usage").value_or(""));
  return nanoseconds ? std::optional(*nanoseconds / 1000) : std::nullopt;
}

/// Without the cache of files that were only read or written, which would soon fill any limit.
std::optional<std::int64_t> residentIn(const Path& cgroup, bool unified) {
  const std::string text = readFile(cgroup / "memory.stat").value_or("");
  const auto own = statistic(text, unified ? "anon" : "total_rss");
  const auto mapped = statistic(text, unified ? "file_mapped" : "total_mapped_file");
  return own ? std::optional(*own + mapped.value_or(0)) : std::nullopt;
}

TreeUse useInCgroups(const AttemptOffer& offer) {
  TreeUse use;
  for (const CgroupPlace& place : offer.cgroups) {
    const Path cgroup = Path(place.path) / attemptName(offer.key);
    if (!use.cpuTime) {
      use.cpuTime = cpuTimeIn(cgroup, place.unified);
    }
    if (!use.memory && place.memory) {
      use.memory = residentIn(cgroup, place.unified);
    }
  }
  return use;
}

/// Every process of the machine. Zombies count, since their time is not yet their parents'.
class ProcessTable {
 public:
  ProcessTable() {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      if (const auto pid = leadingNumber(entry.path().filename().native())) {
        add(*pid, readFile(entry.path() / "stat").value_or(""));
      }
    }
  }

  /// A shim is a subreaper, so the whole pod is below it, and so is the time of what has ended.
  TreeUse below(const ProcessId& shim, Micros earlierCpuTime) const {
    const auto top = entries_.find(shim.pid);
    if (top == entries_.end() || std::cmp_not_equal(top->second.start, shim.startTicks)) {
      return {};
    }
    std::int64_t ticks = top->second.reapedTicks;
    std::int64_t pages = 0;
    std::vector<std::int64_t> tree{shim.pid};
    // The table is not of one moment, so reused pids could make a ring.
    for (std::size_t i = 0; i < tree.size() && tree.size() <= entries_.size(); ++i) {
      for (auto [child, end] = children_.equal_range(tree[i]); child != end; ++child) {
        const Entry& entry = entries_.at(child->second);
        ticks += entry.ownTicks + entry.reapedTicks;
        pages += entry.pages;
        tree.push_back(child->second);
      }
    }
    return {std::max<Micros>(ticks * kSecond / sysconf(_SC_CLK_TCK) - earlierCpuTime, 0),
            pages * sysconf(_SC_PAGESIZE)};
  }

 private:
  struct Entry {
    std::int64_t start, ownTicks, reapedTicks, pages;
  };

  void add(std::int64_t pid, std::string_view stat) {
    // Numbered as in proc(5). The program's name comes second, and may hold anything.
    constexpr std::size_t kState = 3, kParent = 4, kUser = 14, kSystem = 15, kReapedUser = 16,
                          kReapedSystem = 17, kStart = 22, kResident = 24;
    const auto fields = split(stat.substr(stat.rfind(')') + 1), ' ');
    if (fields.size() <= kResident - kState) {
      return;
    }
    const auto at = [&](std::size_t n) { return leadingNumber(fields[n - kState]).value_or(0); };
    entries_[pid] = {at(kStart), at(kUser) + at(kSystem), at(kReapedUser) + at(kReapedSystem),
                     at(kResident)};
    children_.emplace(at(kParent), pid);
  }

  std::map<std::int64_t, Entry> entries_;
  std::multimap<std::int64_t, std::int64_t> children_;
};

}  // namespace

std::vector<PodSample> measurePods(const std::vector<RunningAttempt>& attempts) {
  std::vector<PodSample> samples;
  std::optional<ProcessTable> processes;
  for (const auto& [offer, shim, earlierCpuTime] : attempts) {
    TreeUse use = useInCgroups(offer);
    if (!use.cpuTime || !use.memory) {
      const TreeUse summed =
          (processes ? *processes : processes.emplace()).below(shim, earlierCpuTime);
      use = {use.cpuTime ? use.cpuTime : summed.cpuTime, use.memory ? use.memory : summed.memory};
    }
    if (use.cpuTime && use.memory) {
      samples.push_back({offer.key, *use.cpuTime, *use.memory});
    }
  }
  return samples;
}

}  // namespace rota::local
