#include "plugins/local/gpus.h"
#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

class Use : public EverySetting {
 protected:
  NodeSample sample() {
    std::optional<NodeSample> taken;
    launcher().sample([&taken](NodeSample sample) { taken = std::move(sample); });
    until([&] { return taken.has_value(); });
    return *taken;
  }

  PodSample sampleOf(const Launch& launch) {
    const std::vector<PodSample> pods = sample().pods;
    const auto found = std::ranges::find(pods, launch.key, &PodSample::key);
    return found == pods.end() ? PodSample() : *found;
  }
};

TEST_P(Use, CountsTheWholeTreeAndWhatHasEnded) {
  // Each loop is killed after about a second of CPU time, one as an orphan. `tail` holds its one
  // line.
  const Launch greedy =
      shell(concat("spin() { ulimit -t 1; while :; do :; done; }; (spin); ( (spin) & ) | cat;"
                   "{ head -c 64000000 /dev/zero; touch full; ",
                   kAwaitRelease, "; } | setsid tail -n 1 > /dev/null"));
  const Launch modest = command({"sleep", "600"});
  launcher().start(greedy);
  launcher().start(modest);
  until(
      [&] { return std::filesystem::exists(work_ / "full") && controller().started.size() == 2; });

  const PodSample use = sampleOf(greedy);
  EXPECT_GT(use.cpuTime, kSecond * 13 / 10);
  EXPECT_LT(use.cpuTime, kSecond * 35 / 10);
  EXPECT_GT(use.memory, 60'000'000);
  EXPECT_LT(use.memory, 100'000'000);
  EXPECT_EQ(sampleOf(modest).key, modest.key);
  EXPECT_LT(sampleOf(modest).cpuTime, kSecond / 2);
  EXPECT_LT(sampleOf(modest).memory, 10'000'000);

  release();
  exitOf(greedy);
  EXPECT_EQ(sample().pods.size(), 1);
}

INSTANTIATE_TEST_SUITE_P(, Use, testing::ValuesIn(kSettings), nameOfSetting);

TEST(GpuUse, HasTheNumbersOfDetectionAndLeavesOutWhatIsUnknown) {
  constexpr std::int64_t kGi = 1 << 30;
  GpuMeter meter(mockNvml());
  const std::vector<GpuSample> expected{{0, 75, 30 * kGi, 40 * kGi}, {1, 0, kGi, 40 * kGi}};
  EXPECT_EQ(meter.measure(), expected);
  EXPECT_EQ(meter.measure(), expected);
  EXPECT_TRUE(GpuMeter("no-such-library.so").measure().empty());
}

}  // namespace
}  // namespace rota::local
