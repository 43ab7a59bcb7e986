#include "plugins/local/sweeper.h"

#include "plugins/local/common/pod_cgroups.h"

namespace rota::local {
namespace {

constexpr std::chrono::milliseconds kFirstInterval{5};
constexpr std::chrono::milliseconds kLastInterval{5000};

}  // namespace

Sweeper::Sweeper(uv_loop_s* loop, std::function<void(const std::string&)> swept)
    : swept_(std::move(swept)), timer_(loop, [this] { sweep(); }) {}

void Sweeper::add(const std::string& name, const AttemptOffer& offer) {
  if (remains_.try_emplace(name, Remains{offer}).second && interval_ != kFirstInterval) {
    interval_ = kFirstInterval;
    timer_.start(interval_);
  }
}

void Sweeper::sweep() {
  // One pass over /proc serves every attempt.
  const std::vector<Process> all = allProcesses();
  std::multimap<std::uint64_t, ProcessId> byTag;
  for (const Process& process : all) {
    if (const auto tag = tagOf(process.id.pid)) {
      byTag.emplace(*tag, process.id);
    }
  }
  for (auto next = remains_.begin(); next != remains_.end();) {
    const auto entry = next++;
    auto& [offer, known, seenEmpty] = entry->second;
    const PodCgroups cgroups(offer);
    for (const Process& member : cgroups.members()) {
      known.insert(member.id);
    }
    for (auto [tagged, end] = byTag.equal_range(offer.tag); tagged != end; ++tagged) {
      known.insert(tagged->second);
    }
    // Twice, since one pass can miss a process that forks and exits meanwhile.
    if (std::exchange(seenEmpty, known.empty()) && known.empty()) {
      cgroups.remove();
      swept_(remains_.extract(entry).key());
      continue;
    }
    const auto isKnown = [&roots = known](const Process& one) { return roots.contains(one.id); };
    const std::vector<Process> tree = treesOf(all, isKnown);
    known.clear();
    for (const Process& process : tree) {
      killProcess(process.id);
      known.insert(process.id);
    }
  }
  interval_ = std::min(2 * interval_, kLastInterval);
  if (!remains_.empty()) {
    timer_.start(interval_);
  }
}

}  // namespace rota::local
