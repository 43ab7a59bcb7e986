#include <algorithm>
#include <cmath>

#include "core/node.h"
#include "core/scheduler/policy.h"
#include "core/scheduler/vacancy.h"
#include "core/spec.h"

namespace rota {
namespace {

// These bound the search on a large cluster.
constexpr std::size_t kMostCompared = 8;
constexpr std::size_t kMostPassedOver = 64;

/// What is free on the devices of which a pod could have `gpu`, or a whole one.
std::int64_t gpusOpenTo(std::int64_t gpu, const Node& node, const Space& space) {
  std::int64_t open = std::ssize(node.info.gpus) * kWhole;
  for (const auto& [device, booked] : space.bookedGpus) {
    open -= kWhole - booked >= std::min(gpu, kWhole) ? booked : kWhole;
  }
  return std::min(open, space.free.gpu);
}

/// The pods that hold GPUs now, as a forecast of those to come. One with several GPUs counts as
/// several pods, or a node would be opened to keep a pair of GPUs together on another.
class GpuMix {
 public:
  explicit GpuMix(const State& state) {
    for (const auto& [part, booked] : state.index.bookedByGpuPart) {
      const std::int64_t pods = booked.gpu / part;
      add(total_, booked, 1);
      pods_ += static_cast<double>(pods);
      typical_.emplace_back(Resources{booked.cpu / pods, booked.memory / pods, part}, pods);
    }
  }

  /// How much less of the node's GPUs the next pod could use, in the mean, after this booking.
  std::int64_t lossBy(const Booking& booking, const Node& node, Space space) const {
    const double before = usableOn(node, space);
    space.take(booking);
    return std::llround((before - usableOn(node, space)) / pods_);
  }

 private:
  /// A sliver that is too small is of no use, nor is a GPU without its usual CPUs and memory.
  double usableOn(const Node& node, const Space& space) const {
    const auto fedBy = [this](std::int64_t free, std::int64_t usual) {
      return usual == 0 ? HUGE_VAL
                        : static_cast<double>(std::max<std::int64_t>(free, 0)) *
                              static_cast<double>(total_.gpu) / static_cast<double>(usual);
    };
    const double fed =
        std::min(fedBy(space.free.cpu, total_.cpu), fedBy(space.free.memory, total_.memory));
    double usable = 0;
    for (const auto& [pod, count] : typical_) {
      if (holds(space.free, pod)) {
        usable += static_cast<double>(count) *
                  std::min(static_cast<double>(gpusOpenTo(pod.gpu, node, space)), fed);
      }
    }
    return usable;
  }

  Resources total_;
  double pods_ = 0;
  std::vector<std::pair<Resources, std::int64_t>> typical_;  // The mean pod for each part.
};

/// As `pack`, but among the fullest nodes a lone pod takes the one where it makes the least GPU
/// useless to others. The idea is that of Weng et al., "Beware of Fragmentation", USENIX ATC 2023.
class PackMix final : public Policy {
 public:
  NodeOrder nodeOrder(const Capacity& capacity) const override { return capacity.fullestFirst(); }

  void improve(const State& state, const Job& job, const Vacancy& vacancy,
               Pods& pods) const override {
    if (pods.size() > 1 || state.index.bookedByGpuPart.empty() ||
        pods.front().booking.node == kUnbound || avoidsNodes(job)) {
      return;
    }
    const Capacity& capacity = state.index.capacity;
    const Ask ask = askOf(state.cluster, job);
    const GpuMix mix(state);
    const auto lossBy = [&](const Booking& booking) {
      const Node& node = state.node(booking.node);
      return mix.lossBy(booking, node, vacancy.of(node));
    };
    const auto offerOf = [&](const std::string& node) {
      return Offers::offerOf(node, capacity.room(node).free);
    };
    // Nodes with the same amounts free are nearly alike, so one stands for all.
    const auto pastEqualsOf = [&](const std::string& node) {
      return Offers::offerOf("", sumOf(capacity.room(node).free, {.memory = 1}, 1));
    };
    const Resources need = pods.front().booking.resources;
    std::int64_t least = lossBy(pods.front().booking);
    Offers::Offer after = pastEqualsOf(pods.front().booking.node);
    for (std::size_t compared = 1, passedOver = 0;
         least > 0 && compared < kMostCompared && passedOver < kMostPassedOver;) {
      const std::string* node = capacity.free().above(after, need);
      if (node == nullptr) {
        return;
      }
      const std::vector<std::string> only{*node};
      auto there = gpusOpenTo(need.gpu, state.node(*node), capacity.room(*node)) >= need.gpu
                       ? fit(ask, state.cluster, inOrderOf(only), vacancy.spaces())
                       : std::nullopt;
      after = there ? pastEqualsOf(*node) : offerOf(*node);
      ++(there ? compared : passedOver);
      if (const std::int64_t loss = there ? lossBy(there->front().booking) : least; loss < least) {
        least = loss;
        pods = std::move(*there);
      }
    }
  }

 private:
  static bool avoidsNodes(const Job& job) {
    const Gang* gang = findGang(job, nextTaskOf(job));
    return gang != nullptr && !(gang->failedOn.empty() && gang->outracedOn.empty());
  }
};

}  // namespace

const Policy& packMixPolicy() {
  static const PackMix policy;
  return policy;
}

}  // namespace rota
