// The time warning, the stall limit and the start deadline.

#include "test/unit/local/fixture.h"
#include "test/unit/local/lease.h"

namespace rota::local {
namespace {

using namespace std::chrono_literals;
using Warning = LauncherTest;
using Stall = LauncherTest;
using StartDeadline = LauncherTest;

constexpr Micros kHour = 3600 * kSecond;
constexpr const char* kSpin = "while :; do sleep 0.01; done";

Launch warnedAfterASecond(Launch launch) {
  launch.timeLimit = kHour;
  launch.timeWarning = {.signal = "USR2", .before = kHour - kSecond};
  return launch;
}

TEST_F(Warning, ComesOnceAheadOfTheLimitWithoutAController) {
  Launch launch =
      shell(concat("trap 'echo warned $(cat $ROTA_STOP_FILE) >>got' USR1;",
                   "trap 'echo $(cat $ROTA_STOP_FILE) >>got; exit' TERM; echo $$;", kSpin));
  launch.timeLimit = 2 * kSecond;
  launch.timeWarning = {.before = kSecond};
  const auto began = std::chrono::steady_clock::now();
  const ProcessId pod = startAndReadPid(launch).id;
  closeController();
  await([&] { return !contentOf("got").empty(); });
  EXPECT_GE(std::chrono::steady_clock::now() - began, 1s);
  await([&] { return !isAlive(pod); });
  EXPECT_EQ(contentOf("got"), "warned\nTimeLimit\n");
}

TEST_F(Warning, APodThatHandlesItChoosesItsExit) {
  const Exit exit = run(warnedAfterASecond(shell(concat("trap 'exit 75' USR2; ", kSpin))));
  EXPECT_EQ(exit.cause, ExitCause::exited);
  EXPECT_EQ(exit.code, 75);
}

TEST_F(Warning, APodThatDiesOfItHasReachedItsLimit) {
  const Exit exit = run(warnedAfterASecond(command({"sleep", "600"})));
  EXPECT_EQ(exit.cause, ExitCause::timeLimit);
  EXPECT_EQ(exit.message, "it did not handle its time warning, SIGUSR2");
  EXPECT_EQ(run(warnedAfterASecond(shell("kill -USR2 $$"))).cause, ExitCause::signaled);
}

TEST_P(EverySetting, AWarnedChildKeepsItsTimeWhenItsShellDies) {
  Launch launch = warnedAfterASecond(shell(concat(
      "setsid sh -c 'trap \"sleep 0.5; echo saved >state; exit\" USR2; ", kSpin, "' & wait")));
  launch.stop.grace = 0;
  EXPECT_EQ(run(launch).cause, ExitCause::timeLimit);
  EXPECT_EQ(contentOf("state"), "saved\n");
}

TEST_F(Warning, IsNotSentIfItIsDueBeforeTheStart) {
  Launch launch = command({"sleep", "600"});
  launch.timeLimit = kSecond / 2;
  launch.timeWarning = {.before = kHour};
  EXPECT_EQ(run(launch).signal, "TERM");
}

TEST_F(Stall, SilenceIsReportedAndTakenBackAlsoPastTheOutputLimit) {
  options_.outputLimit = 10;
  Launch launch =
      shell(concat("seq 100; ", kAwaitRelease, "; while :; do echo >&2; sleep 0.01; done"));
  const Launch unwatched = shell("sleep 600");
  launch.stallLimit = kSecond / 2;
  const auto began = std::chrono::steady_clock::now();
  launcher().start(unwatched);
  launcher().start(launch);
  const std::vector<bool>& silences = controller().silences[launch.key];
  until([&] { return !silences.empty() && silences.back(); });
  EXPECT_GE(std::chrono::steady_clock::now() - began, 500ms);
  release();
  until([&] { return !silences.back(); });
  EXPECT_FALSE(controller().silences.contains(unwatched.key));
  launcher().stop(launch.key, Reason::killed);
  EXPECT_TRUE(exitOf(launch).outputCut);
}

TEST_F(Stall, APodThatGoesOnWritingIsNeverSilent) {
  Launch launch = shell("for i in $(seq 30); do echo; sleep 0.1; done");
  launch.stallLimit = 2 * kSecond;
  EXPECT_EQ(run(launch).code, 0);
  EXPECT_TRUE(controller().silences.empty());
}

TEST_F(Stall, ARestartedLauncherKnowsWhatHappenedMeanwhile) {
  Launch launch = shell(concat("echo $$; ", kAwaitRelease, "; while :; do echo; sleep 0.01; done"));
  launch.stallLimit = kSecond;
  startAndReadPid(launch);
  closeController();
  await([&] { return recordOf(launch).silent; });
  EXPECT_TRUE(controller().recover().attempts.at(0).silent);
  closeController();
  release();
  await([&] { return !recordOf(launch).silent; });
  EXPECT_FALSE(controller().recover().attempts.at(0).silent);
}

TEST_F(StartDeadline, AProgramThatHangsAsItIsOpenedHasFailedToStart) {
  const HangingProgram program(work_ / "train");
  Launch launch = command({"./train"});
  launch.stallLimit = 1;
  launcher().start(launch);
  until([&] { return program.isAwaited(); });
  launcher().stop(launch.key, Reason::startDeadline);
  const Exit exit = exitOf(launch);
  EXPECT_EQ(exit.cause, ExitCause::startFailed);
  EXPECT_EQ(exit.message, "opening \"./train\" hung until the start deadline");
  EXPECT_EQ(exit.code, 126);
  EXPECT_FALSE(exit.startedAt);
  EXPECT_TRUE(controller().started.empty() && controller().silences.empty());
}

TEST_F(StartDeadline, AnyOtherStopOfSuchAPodIsAStop) {
  const HangingProgram program(work_ / "train");
  const Launch launch = command({"./train"});
  launcher().start(launch);
  until([&] { return program.isAwaited(); });
  launcher().stop(launch.key, Reason::killed);
  EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped);
  EXPECT_FALSE(exitOf(launch).startedAt);
}

TEST_F(StartDeadline, APodThatWasOnlyLateIsStopped) {
  std::vector<Launch> launches(30);
  for (Launch& launch : launches) {
    launch = command({"sleep", "600"});
    launcher().start(launch);
    while (launch.key.job % 3 != 0 && !recordOf(launch).shim) {
    }
    launcher().stop(launch.key, Reason::startDeadline);
  }
  for (const Launch& launch : launches) {
    EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped) << exitOf(launch).message;
  }
}

}  // namespace
}  // namespace rota::local
