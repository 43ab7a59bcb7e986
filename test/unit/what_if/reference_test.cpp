// Production traces, which are kept outside this repository: ITP cluster04 (Microsoft, 2021) and
// openb (Alibaba, 2023). The expected figures come from simulators that share no code with Rota.

#include "plugins/formats/traces/packing_trace.h"
#include "test/paths.h"
#include "test/unit/what_if/asking.h"
#include "tools/replay/what_if/figures.h"
#include "tools/replay/what_if/packing.h"
#include "tools/replay/what_if/simulation.h"

namespace rota::what_if {
namespace {

class ProductionTraces : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the production traces take minutes under the sanitizers";
#endif
    if (!std::filesystem::exists(folder_)) {
      GTEST_SKIP() << "the production traces are not in " << folder_;
    }
  }

  WaitFigures itpUnder(std::optional<Baseline> baseline, std::size_t nodes = 80) const {
    Workload workload = workloadOf(readJobTrace(loadTraceFile(folder_ / "itp_cluster04.csv")), 8);
    resize(workload.nodes, nodes);
    return figuresOf(workload, simulate(workload, baseline));
  }

  PackingResult openbUnder(const std::string& policy, std::uint64_t lastSeed) const {
    const auto nodes = readNodeList(loadTraceFile(folder_ / "openb_node_list_gpu_node.csv"));
    const auto pods = readPodList(loadTraceFile(folder_ / "openb_pod_list_default.csv"));
    const MakePacker packer =
        policy == "default" ? schedulerPacker({}) : baselinePacker(policy, pods);
    std::vector<PackingRun> runs;
    for (std::uint64_t seed = 42; seed <= lastSeed; ++seed) {
      runs.push_back(runPacking(nodes, pods, seed, packer));
    }
    return summaryOf(policy, runs);
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::path(sourceDir()).parent_path() / "shared/traces";
};
using SlowProductionTraces = ProductionTraces;

TEST_F(ProductionTraces, GiveTheBaselinesWaitsToTheSecond) {
  for (const auto& [baseline, sum, p99, multiNode, longest] :
       {std::tuple(Baseline::fifo, 74'846'407, 52'245, 7244, 88'703),
        {Baseline::greedy, 43'172'581, 29'040, 8736, 96'530},
        {Baseline::easy, 51'963'760, 34'528, 6966, 84'434}}) {
    const WaitFigures figures = itpUnder(baseline);
    EXPECT_EQ(figures.jobs, 15'802);
    EXPECT_EQ(figures.sumOfWaits, sum);
    EXPECT_EQ(figures.p99Wait, p99 * kSecond);
    EXPECT_EQ(figures.multiNodeMeanWait.value() / kSecond, multiNode);
    EXPECT_EQ(figures.longestWait, longest * kSecond);
    EXPECT_NEAR(figures.utilisation, 0.7725, 0.00005);
  }
}

TEST_F(ProductionTraces, GiveTheBaselinesPackingToTheThousandthOfAGpu) {
  for (const auto& [policy, allocated] :
       {std::pair("best-fit", 5'780'520), {"first-fit", 5'869'860}, {"fgd", 5'917'580}}) {
    const PackingRun run = openbUnder(policy, 42).runs.at(0);
    EXPECT_EQ(run.pods, 10'824);
    EXPECT_EQ(run.allocatedGpus, allocated) << policy;
  }
}

TEST_F(ProductionTraces, WaitLessUnderTheDefaultPoliciesThanUnderGreedyOnAverageOrEasyAtP99) {
  const WaitFigures figures = itpUnder({});
  EXPECT_EQ(figures.jobs, 15'802);
  EXPECT_LT(figures.meanWait, 2732 * kSecond);
  EXPECT_LT(figures.p99Wait, 34'528 * kSecond);
}

TEST_F(ProductionTraces, PackTighterUnderTheDefaultPoliciesThanUnderFgd) {
  EXPECT_GT(openbUnder("default", 42).allocatedAt130, 95.4);
}

TEST_F(SlowProductionTraces, GiveTheBaselinesRatiosOverTenSeeds) {
  for (const auto& [policy, at100, at130, deviation] : {std::tuple("best-fit", 92.81, 93.04, 0.25),
                                                        {"first-fit", 94.31, 94.53, 0.11},
                                                        {"fgd", 95.22, 95.40, 0.11}}) {
    const PackingResult result = openbUnder(policy, 51);
    EXPECT_NEAR(result.allocatedAt100, at100, 0.005) << policy;
    EXPECT_NEAR(result.allocatedAt130, at130, 0.005) << policy;
    EXPECT_NEAR(result.deviationAt130, deviation, 0.005) << policy;
  }
}

TEST_F(SlowProductionTraces, GiveTheBaselinesMeanWaitsOnOtherSizes) {
  for (const auto& [baseline, on72, on96] : {std::tuple(Baseline::fifo, 19'662.7, 835.0),
                                             {Baseline::greedy, 7808.1, 414.3},
                                             {Baseline::easy, 11'443.2, 557.7}}) {
    EXPECT_NEAR(itpUnder(baseline, 72).sumOfWaits / 15'802, on72, 0.05);
    EXPECT_NEAR(itpUnder(baseline, 96).sumOfWaits / 15'802, on96, 0.05);
  }
}

}  // namespace
}  // namespace rota::what_if
