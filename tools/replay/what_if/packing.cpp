#include "tools/replay/what_if/packing.h"

#include <algorithm>
#include <cmath>

#include "core/record.h"

namespace rota::what_if {
namespace {

/// SplitMix64. The standard library's shuffles differ between its versions.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : state_(seed) {}

  std::size_t below(std::size_t limit) {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return (bits ^ (bits >> 31U)) % limit;
  }

  void shuffle(std::vector<Resources>& items) {
    for (std::size_t size = items.size(); size > 1; --size) {
      std::swap(items[size - 1], items[below(size)]);
    }
  }

 private:
  std::uint64_t state_;
};

std::int64_t gpusOf(const std::vector<Resources>& items) {
  std::int64_t gpus = 0;
  for (const Resources& item : items) {
    gpus += item.gpu;
  }
  return gpus;
}

/// The pods in random order, and more drawn from them until they ask for `limit`.
std::vector<Resources> inflated(const std::vector<Resources>& pods, std::int64_t limit,
                                Draws& draws) {
  std::vector<Resources> offered = pods;
  draws.shuffle(offered);
  for (std::int64_t demand = gpusOf(pods);; demand += offered.back().gpu) {
    const Resources& pod = pods[draws.below(pods.size())];
    // The published experiment counts one GPU here, however many the pod wants.
    if (demand + std::min(pod.gpu, kWhole) > limit) {
      return offered;
    }
    offered.push_back(pod);
  }
}

/// The mean of what was allocated over the steps at which what had arrived rounds to a percentage.
/// On a cluster so small that none does, what was allocated just before.
class Ratio {
 public:
  explicit Ratio(double percent) : percent_(percent) {}

  void note(double arrived, double allocated) {
    if (std::round(arrived) < percent_) {
      before_ = allocated;
    } else if (std::round(arrived) == percent_) {
      sum_ += allocated;
      ++steps_;
    }
  }

  double value() const { return steps_ > 0 ? sum_ / steps_ : before_; }

 private:
  double percent_;
  double before_ = 0;
  double sum_ = 0;
  double steps_ = 0;
};

}  // namespace

PackingRun runPacking(std::vector<Resources> nodes, const std::vector<Resources>& pods,
                      std::uint64_t seed, const MakePacker& makePacker) {
  const std::int64_t capacity = gpusOf(nodes);
  const auto percentOf = [capacity](std::int64_t gpus) {
    return 100 * static_cast<double>(gpus) / static_cast<double>(capacity);
  };
  Draws draws(seed);
  const std::vector<Resources> offered = inflated(pods, capacity * 130 / 100, draws);
  draws.shuffle(nodes);
  const Packer place = makePacker(nodes);
  Ratio full(100);
  Ratio over(130);
  std::int64_t arrived = 0;
  std::int64_t allocated = 0;
  for (const Resources& pod : offered) {
    arrived += pod.gpu;
    allocated += place(pod) ? pod.gpu : 0;
    full.note(percentOf(arrived), percentOf(allocated));
    over.note(percentOf(arrived), percentOf(allocated));
  }
  return {seed, offered.size(), full.value(), over.value(), allocated};
}

PackingResult summaryOf(const std::string& policy, std::vector<PackingRun> runs) {
  PackingResult result{.policy = policy, .runs = std::move(runs)};
  const auto count = static_cast<double>(result.runs.size());
  for (const PackingRun& run : result.runs) {
    result.allocatedAt100 += run.allocatedAt100 / count;
    result.allocatedAt130 += run.allocatedAt130 / count;
  }
  double squares = 0;
  for (const PackingRun& run : result.runs) {
    squares += std::pow(run.allocatedAt130 - result.allocatedAt130, 2);
  }
  result.deviationAt130 = count > 1 ? std::sqrt(squares / (count - 1)) : 0;
  return result;
}

}  // namespace rota::what_if
