// Many pods. These print what they measure, and assert nothing about time.

#include <algorithm>
#include <iostream>

#include "plugins/this_machine.h"
#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

class SlowScale : public EverySetting {
 protected:
  static double secondsFor(const std::function<void()>& work) {
    const auto began = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  }

  static std::int64_t fieldOf(pid_t pid, const std::string& file, const std::string& label) {
    const std::string text = readFile(concat("/proc/", pid, "/", file)).value_or("");
    return std::stoll(text.substr(text.find("\n" + label) + label.size() + 1));
  }
};

TEST_P(SlowScale, ShortPods) {
  std::vector<Micros> latencies;
  for (int i = 0; i < 200; ++i) {
    const Launch launch = command({"/bin/true"});
    const Micros asked = wallMicros();
    latencies.push_back(run(launch).startedAt.value_or(0) - asked);
  }
  std::ranges::sort(latencies);

  constexpr std::uint32_t kTasks = 3000;
  Launch launch = command({"/bin/true"});
  controller().ended.clear();
  const double seconds = secondsFor([&] {
    for (; launch.key.task < kTasks; ++launch.key.task) {
      launcher().start(launch);
      until([&] { return launch.key.task < controller().ended.size() + 16; });
    }
    until([&] { return controller().ended.size() == kTasks; });
  });
  for (const auto& [key, exit] : controller().ended) {
    ASSERT_EQ(exit.code, 0) << exit.message;
  }
  std::cout << "median start " << latencies[latencies.size() / 2] << " us; " << kTasks / seconds
            << " pods run each second\n";
}

TEST_P(SlowScale, TwoThousandRunningPods) {
  constexpr std::uint32_t kPods = 2000;
  Launch launch = command({"/bin/sleep", "600"});
  const double starting = secondsFor([&] {
    for (launch.key.index = 0; launch.key.index < kPods; ++launch.key.index) {
      launcher().start(launch);
    }
    until([&] { return controller().started.size() == kPods; });
  });
  launch.key.index = kPods / 2;
  const pid_t shim = recordOf(launch).shim.value_or(ProcessId()).pid;
  const std::int64_t privateKiB = fieldOf(shim, "smaps_rollup", "Private_Dirty:");
  const std::int64_t wakeUps = fieldOf(shim, "status", "voluntary_ctxt_switches:");

  closeController();
  const double recovering =
      secondsFor([&] { EXPECT_EQ(controller().recover().attempts.size(), kPods); });
  EXPECT_EQ(fieldOf(shim, "status", "voluntary_ctxt_switches:"), wakeUps);
  const double stopping = secondsFor([&] {
    for (launch.key.index = 0; launch.key.index < kPods; ++launch.key.index) {
      launcher().stop(launch.key, Reason::killed);
    }
    until([&] { return controller().ended.size() == kPods; });
  });
  for (const auto& [key, exit] : controller().ended) {
    ASSERT_EQ(exit.cause, ExitCause::stopped) << exit.message;
  }
  std::cout << "start " << starting << " s, recover " << recovering << " s, stop " << stopping
            << " s; a shim has " << privateKiB << " KiB of its own\n";
}

INSTANTIATE_TEST_SUITE_P(, SlowScale, testing::ValuesIn(kSettings), nameOfSetting);

}  // namespace
}  // namespace rota::local
