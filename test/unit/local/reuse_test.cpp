// Shims that go on to another pod, and launches that wait for their turn.

#include "plugins/local/common/protocol.h"
#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

class Reuse : public EverySetting {
 protected:
  ProcessId shimOf(const Launch& launch) const {
    return recordOf(launch).shim.value_or(ProcessId());
  }

  /// Starts `script` in the shim that has just run `earlier`. A shim waits only a moment for that,
  /// so on a busy machine it takes several tries.
  Launch startAfter(const std::string& earlier, const std::string& script) {
    for (int tries = 0; tries < 100; ++tries) {
      const Launch first = shell(earlier);
      run(first);
      Launch second = shell(script);
      launcher().start(second);
      until([&] { return controller().started.contains(second.key); });
      if (shimOf(second) == shimOf(first)) {
        return second;
      }
      launcher().stop(second.key, Reason::killed);
      exitOf(second);
    }
    throw std::runtime_error("no shim took a second pod");
  }
};

TEST_P(Reuse, TheSecondPodHasItsOwnOutputAndExitAndThenTheShimEnds) {
  const Launch second = startAfter("echo first; exit 3", concat(kAwaitRelease, "; echo second"));
  release();
  EXPECT_EQ(exitOf(second).code, 0);
  EXPECT_EQ(outputOf(second).out, "second\n");
  until([&] { return !isAlive(shimOf(second)); });
}

TEST_P(Reuse, AStopReachesOnlyThePodThatItIsFor) {
  const Launch second = startAfter("true", "exec sleep 600");
  const int earlier =
      addresseeOf(recordOf({.key = {1, second.key.job - 1, 0, "worker", 0, 1}}).offer.tag);
  queueSignal(openProcess(shimOf(second)), stopRequestSignal(), static_cast<int>(Reason::killed),
              earlier);
  const Launch third = startAfter("true", "exec sleep 600");
  EXPECT_FALSE(controller().ended.contains(second.key));
  for (const Launch& launch : {second, third}) {
    launcher().stop(launch.key, Reason::killed);
    EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped);
  }
}

TEST_P(Reuse, AKilledShimsSecondPodIsLostAndKilled) {
  const Launch second = startAfter("true", "setsid sleep 600 & echo $!; wait");
  until([&] { return outputOf(second).out.ends_with('\n'); });
  const ProcessId orphan = findProcess(std::stoi(outputOf(second).out)).value_or(Process()).id;
  ASSERT_TRUE(isAlive(orphan));
  killProcess(shimOf(second));
  EXPECT_EQ(exitOf(second).cause, ExitCause::lost);
  EXPECT_FALSE(isAlive(orphan));
}

TEST_P(Reuse, AnEarlierPodsTimeIsNotCounted) {
  const Launch second = startAfter("ulimit -t 1; while :; do :; done", "exec sleep 600");
  std::optional<NodeSample> taken;
  launcher().sample([&taken](NodeSample sample) { taken = std::move(sample); });
  until([&] { return taken.has_value(); });
  const std::vector<PodSample> pods = taken.value_or(NodeSample()).pods;
  ASSERT_EQ(pods.size(), 1);
  EXPECT_EQ(pods[0].key, second.key);
  EXPECT_LT(pods[0].cpuTime, kSecond / 2);
}

INSTANTIATE_TEST_SUITE_P(, Reuse, testing::ValuesIn(kSettings), nameOfSetting);

class Turns : public LauncherTest {
 protected:
  /// Returns the last. None has been looked at by the loop yet.
  Launch startMany(std::uint32_t pods) {
    Launch launch = shell("echo ran");
    for (std::uint32_t index = 0; index < pods; ++index) {
      launch.key.index = index;
      launcher().start(launch);
    }
    return launch;
  }
};

TEST_F(Turns, AShimServesOneAccount) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "running as another account needs root";
  }
  const Launch own = command({"true"});
  Launch other = command({"true"});
  other.owner = "nobody";
  other.directory = "/";
  run(own);
  EXPECT_EQ(run(other).code, 0);
  EXPECT_NE(recordOf(other).shim, recordOf(own).shim);
}

TEST_F(Turns, ALargeJobHoldsUpNoOther) {
  const Launch last = startMany(200);
  const Launch small = command({"true"});
  launcher().start(small);
  // A launch gets its record at its turn. From there on, the order is the kernel's.
  until([&] { return exists(layout().record(attemptName(small.key))); });
  EXPECT_LT(std::distance(std::filesystem::directory_iterator(layout().records()), {}), 100);
  until([&] { return controller().ended.size() == 201; });
  EXPECT_EQ(exitOf(small).code, 0);
  EXPECT_EQ(exitOf(last).code, 0);
}

TEST_F(Turns, OneThatWaitsIsReportedAndCanBeStopped) {
  const Launch last = startMany(100);
  launcher().start(last);
  EXPECT_EQ(controller().recover().attempts.size(), 100);
  const Launch stopped = startMany(100);
  launcher().stop(stopped.key, Reason::killed);
  until([&] { return controller().ended.size() == 200; });
  EXPECT_EQ(outputOf(last).out, "ran\n");
  EXPECT_EQ(exitOf(stopped).cause, ExitCause::stopped);
  EXPECT_FALSE(recordOf(stopped).shim);
}

}  // namespace
}  // namespace rota::local
