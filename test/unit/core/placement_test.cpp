#include <gtest/gtest.h>

#include "core/heads.h"
#include "core/invariant.h"
#include "core/scheduler/fit.h"
#include "core/wording.h"
#include "test/sim/random.h"
#include "test/sim/world/world.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

class Placing : public testing::Test {
 protected:
  void join(const std::string& name, const Resources& size,
            const std::vector<std::string>& gpus = {}) {
    const NodeInfo info = sim::machine(name, size, gpus);
    cluster_.nodes[name] = {name, info};
    capacity_.setNode(name, info.capacity, true);
  }

  /// "NODE:GPU:GPU" for each pod, by rank.
  std::string where(const JobSpec& spec) const {
    const auto pods = fit({spec}, cluster_, capacity_.fullestFirst(), [this](const Node& node) {
      return static_cast<const Space&>(capacity_.room(node.name));
    });
    if (!pods) {
      return "nowhere";
    }
    std::string text;
    for (const Placement& pod : *pods) {
      text += concat(text.empty() ? "" : " ", pod.booking.node);
      for (const std::uint32_t gpu : pod.booking.gpus) {
        text += concat(":", gpu);
      }
    }
    return text;
  }

  Cluster cluster_;
  Capacity capacity_;
};

TEST_F(Placing, TakesTheTightestNodeAndSparesGpus) {
  join("gpu", {.cpu = 2000}, {"T4"});
  join("large", {.cpu = 8000});
  join("small", {.cpu = 2000});
  EXPECT_EQ(where(specWith(1, {.cpu = 2000})), "small");
  EXPECT_EQ(where(specWith(1, {.cpu = 2001})), "large");
  EXPECT_EQ(where(specWith(6, {.cpu = 2000})), "small large large large large gpu");
  EXPECT_EQ(where(specWith(7, {.cpu = 2000})), "nowhere");
}

TEST_F(Placing, NeedsEveryResourceOnOneNode) {
  join("a", {.cpu = 4000, .memory = 1, .custom = {{"fpga", 1}}});
  join("b", {.cpu = 4000, .memory = 8});
  EXPECT_EQ(where(specWith(1, {.cpu = 1000, .memory = 8})), "b");
  EXPECT_EQ(where(specWith(1, {.cpu = 1000, .custom = {{"fpga", 1}}})), "a");
  EXPECT_EQ(where(specWith(1, {.memory = 8, .custom = {{"fpga", 1}}})), "nowhere");
}

TEST_F(Placing, GivesEachGpuOnceAndSkipsClosedNodes) {
  join("n", {}, {"T4", "T4", "T4", "T4"});
  const Booking held{"n", "", {.gpu = kWhole}, {1}};
  capacity_.book({.job = 1}, held, {}, 1);
  EXPECT_EQ(where(specWith(1, {.gpu = 2 * kWhole})), "n:0:2");
  EXPECT_EQ(where(specWith(2, {.gpu = 2 * kWhole})), "nowhere");
  capacity_.setNode("n", {.gpu = 4 * kWhole}, false);
  capacity_.book({.job = 1}, held, {}, -1);
  EXPECT_EQ(where(specWith(1, {.gpu = kWhole})), "nowhere");
  capacity_.setNode("n", {.gpu = 4 * kWhole}, true);
  EXPECT_EQ(where(specWith(2, {.gpu = 2 * kWhole})), "n:0:1 n:2:3");
  capacity_.book({.job = 1}, held, {}, 1);
  EXPECT_THROW(capacity_.book({.job = 2}, held, {}, 1), Corruption);
}

TEST_F(Placing, LeavesAGpuToTheRoleThatNeedsItsType) {
  join("n", {}, {"NVIDIA A100-SXM4-40GB", "Tesla T4"});
  JobSpec spec{.roles = {roleOf("any", 1, {.gpu = kWhole}), roleOf("picky", 1, {.gpu = kWhole})}};
  spec.roles[1].gpuType = "a100";
  EXPECT_EQ(where(spec), "n:1 n:0");
  spec.roles[1].gpuType = "A10";
  EXPECT_EQ(where(spec), "nowhere");
}

TEST_F(Placing, MovesARoleThatIsInAnothersWay) {
  join("roomy", {.cpu = 4000, .memory = 16});
  join("wide", {.cpu = 5000, .memory = 1});
  const JobSpec spec{.roles = {roleOf("compute", 1, {.cpu = 4000}),
                               roleOf("cache", 1, {.cpu = 1000, .memory = 16})}};
  EXPECT_EQ(where(spec), "wide roomy");
}

TEST_F(Placing, GivesUpOnAPuzzleWithoutASolution) {
  for (int node = 0; node < 60; ++node) {
    join(concat("n", node), {.cpu = 3000});
  }
  EXPECT_EQ(where({.roles = {roleOf("a", 30, {.cpu = 2000}), roleOf("b", 31, {.cpu = 2000})}}),
            "nowhere");
}

TEST_F(Placing, BoundsPodsThatNeedNothing) {
  join("n", {.cpu = 1000});
  EXPECT_NE(where(specWith(kMaxPodsPerNode, {})), "nowhere");
  EXPECT_EQ(where(specWith(kMaxPodsPerNode + 1, {})), "nowhere");
}

TEST(Heads, FindWhatAScanWould) {
  sim::Random random(1);
  const auto drawAmounts = [&random] {
    Resources amounts{random.below(4), random.below(4), random.below(4)};
    add(amounts, {.custom = {{"fpga", 1}}}, random.below(2));
    return amounts;
  };
  const auto drawTurn = [&random] {
    const JobId job = random.below(100);
    return Turn{static_cast<std::int64_t>(job % 3), job, job};
  };
  Heads heads;
  std::map<Turn, Resources> model;
  for (int step = 0; step < 2000; ++step) {
    const Turn turn = drawTurn();
    ASSERT_EQ(heads.contains(turn), model.contains(turn));
    if (model.erase(turn) > 0) {
      heads.erase(turn);
    } else {
      heads.insert(turn, {model[turn] = drawAmounts()});
    }
    const Resources free = drawAmounts();
    const auto after = random.oneIn(2) ? std::optional(drawTurn()) : std::nullopt;
    const auto first = std::find_if(after ? model.upper_bound(*after) : model.begin(), model.end(),
                                    [&free](const auto& head) { return holds(free, head.second); });
    ASSERT_EQ(heads.firstFor({free}, after),
              first == model.end() ? std::nullopt : std::optional(first->first));
  }
  Heads rebuilt;
  for (const auto& [turn, need] : model) {
    rebuilt.insert(turn, {need});
  }
  EXPECT_TRUE(rebuilt == heads);
}

}  // namespace
}  // namespace rota
