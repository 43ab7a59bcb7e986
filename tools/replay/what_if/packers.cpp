#include "tools/replay/what_if/packers.h"

#include <algorithm>
#include <cmath>

#include "core/lifecycle.h"
#include "tools/replay/what_if/sandbox.h"

namespace rota::what_if {
namespace {

/// What is left of a node.
struct Bin {
  explicit Bin(const Resources& size) : free(size), devices(size.gpu / kWhole, kWhole) {}

  bool hasGpusFor(const Resources& pod) const {
    const std::int64_t each = std::min(pod.gpu, kWhole);
    return each == 0 || std::ranges::count_if(
                            devices, [each](auto left) { return left >= each; }) >= pod.gpu / each;
  }

  /// From `device` on, it takes the first ones that have room.
  Bin with(const Resources& pod, std::size_t device) const {
    Bin after = *this;
    add(after.free, pod, -1);
    const std::int64_t each = std::min(pod.gpu, kWhole);
    for (std::int64_t wanted = pod.gpu; wanted > 0; ++device) {
      if (after.devices.at(device) >= each) {
        after.devices[device] -= each;
        wanted -= each;
      }
    }
    return after;
  }

  Resources free;
  std::vector<std::int64_t> devices;
};

/// The highest wins.
using Score = std::function<int(const Bin& before, const Bin& after)>;

/// Keeps each node's offer to each shape of pod until the node changes.
class ScoredPacker {
 public:
  ScoredPacker(const std::vector<Resources>& nodes, Score score, bool scoresDevices)
      : bins_(nodes.begin(), nodes.end()),
        score_(std::move(score)),
        scoresDevices_(scoresDevices) {}

  bool operator()(const Resources& pod) {
    auto& bids = bids_.try_emplace(pod, bins_.size()).first->second;
    std::size_t best = 0;
    for (std::size_t node = 0; node < bins_.size(); ++node) {
      bids[node] = bids[node] ? bids[node] : bidOf(bins_[node], pod);
      best = bids[node]->score > bids[best]->score ? node : best;
    }
    if (bids[best]->score == kNoRoom) {
      return false;
    }
    bins_[best] = bins_[best].with(pod, bids[best]->device);
    for (auto& [shape, stale] : bids_) {
      stale[best].reset();
    }
    return true;
  }

 private:
  static constexpr int kNoRoom = INT32_MIN;

  struct Bid {
    int score = kNoRoom;
    std::size_t device = 0;
  };

  Bid bidOf(const Bin& bin, const Resources& pod) const {
    if (!holds(bin.free, pod) || !bin.hasGpusFor(pod)) {
      return {};
    }
    if (pod.gpu % kWhole == 0) {
      return {score_(bin, bin.with(pod, 0))};
    }
    Bid best;
    for (std::size_t device = 0; device < bin.devices.size(); ++device) {
      if (bin.devices[device] >= pod.gpu) {
        const int score = score_(bin, bin.with(pod, device));
        if (score > best.score ||
            (!scoresDevices_ && bin.devices[device] < bin.devices[best.device])) {
          best = {score, device};
        }
      }
    }
    return best;
  }

  std::vector<Bin> bins_;
  Score score_;
  bool scoresDevices_;  // Or else a part goes on the fullest.
  std::map<Resources, std::vector<std::optional<Bid>>> bids_;
};

/// Against the largest node, as Weng et al. score it.
Score bestFitAmong(const std::vector<Resources>& nodes) {
  Resources most{.cpu = 1, .gpu = 1};
  for (const Resources& node : nodes) {
    raiseTo(most, node);
  }
  return [most](const Bin& /*before*/, const Bin& after) {
    const auto half = [](std::int64_t free, std::int64_t whole) {
      return 0.5 * static_cast<double>(free) / static_cast<double>(whole);
    };
    return static_cast<int>(
        100 * (1 - (half(after.free.cpu, most.cpu) + half(after.free.gpu, most.gpu))));
  };
}

using Mix = std::vector<std::pair<Resources, double>>;

/// The shapes that cover 95% of the pods, each with its part of those. Memory does not count.
Mix commonShapesOf(const std::vector<Resources>& pods) {
  std::map<Resources, double> counts;
  for (const Resources& pod : pods) {
    ++counts[{.cpu = pod.cpu, .gpu = pod.gpu}];
  }
  Mix mix(counts.begin(), counts.end());
  std::ranges::stable_sort(mix, std::greater(), &Mix::value_type::second);
  double covered = 0;
  std::size_t kept = 0;
  while (covered < 0.95 * static_cast<double>(pods.size())) {
    covered += mix[kept++].second;
  }
  mix.resize(kept);
  for (auto& [shape, weight] : mix) {
    weight /= covered;
  }
  return mix;
}

double fragmentationOf(const Bin& bin, const Mix& mix) {
  double sum = 0;
  for (const auto& [shape, weight] : mix) {
    const bool fits = shape.gpu > 0 && holds(bin.free, shape) && bin.hasGpusFor(shape);
    std::int64_t useless = 0;
    for (const std::int64_t left : bin.devices) {
      useless += fits && left >= std::min(shape.gpu, kWhole) ? 0 : left;
    }
    sum += weight * static_cast<double>(useless);
  }
  return sum;
}

/// Fragmentation gradient descent (Weng et al., USENIX ATC 2023). Its rounding matters.
Score fragmentationDescent(const std::vector<Resources>& pods) {
  return [mix = commonShapesOf(pods)](const Bin& before, const Bin& after) {
    const double gain = fragmentationOf(before, mix) - fragmentationOf(after, mix);
    return static_cast<int>(100 / (1 + std::exp(-gain / kWhole)));
  };
}

}  // namespace

MakePacker schedulerPacker(const SchedulerConfig& config) {
  return [config](const std::vector<Resources>& nodes) -> Packer {
    const auto sandbox = std::make_shared<Sandbox>(config, defaultQueues(), [](const Event&) {});
    for (std::size_t number = 0; number < nodes.size(); ++number) {
      sandbox->setNode(numberedMachine(number, nodes[number]).info, true);
    }
    return [sandbox](const Resources& pod) {
      const JobId id = sandbox->submit(gangOfPods("", 1, pod));
      const bool placed = sandbox->state().job(id).placedGangs > 0;
      if (!placed) {
        sandbox->command([id](Transaction& txn) { killJob(txn, id, Reason::killed, ""); });
      }
      return placed;
    };
  };
}

MakePacker baselinePacker(std::string_view name, const std::vector<Resources>& pods) {
  using Nodes = std::vector<Resources>;
  if (name == "first-fit") {
    return [](const Nodes& nodes) {
      return ScoredPacker(nodes, [](const Bin&, const Bin&) { return 0; }, false);
    };
  }
  if (name == "best-fit") {
    return [](const Nodes& nodes) { return ScoredPacker(nodes, bestFitAmong(nodes), false); };
  }
  if (name == "fgd") {
    return [score = fragmentationDescent(pods)](const Nodes& nodes) {
      return ScoredPacker(nodes, score, true);
    };
  }
  return {};
}

}  // namespace rota::what_if
