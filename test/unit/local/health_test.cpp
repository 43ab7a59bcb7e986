// The health command, before a launch and after a failure.

#include <fcntl.h>
#include <unistd.h>

#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

using Heard = std::vector<std::string>;

constexpr const char* kProblem = "the health command exited with code 3: GPU 0 fell off the bus";

class Health : public LauncherTest {
 protected:
  /// Each check adds its pid to `checks`, hangs if there is a file `hold` until that is gone, and
  /// fails if it found a file `broken` as it began.
  void SetUp() override {
    LauncherTest::SetUp();
    options_.health.interval = 3600 * kSecond;
    options_.health.command = concat("cd ", work_.string(), R"(
      [ -e broken ] && code=3
      echo $$ >>checks
      while [ -e hold ]; do sleep 0.01; done
      echo probing; echo GPU 0 fell off the bus >&2; echo; exit ${code:-0})");
  }

  void make(const char* file) const { ASSERT_TRUE(openFile(work_ / file, O_CREAT)); }
  void remove(const char* file) const { std::filesystem::remove(work_ / file); }
  std::size_t checks() const { return split(contentOf("checks"), '\n').size(); }

  ProcessId processIn(const char* file) const {
    const std::string pids = contentOf(file);
    const auto process = findProcess(std::stoi(std::string(split(pids, '\n').back())));
    return process ? process->id : throw std::runtime_error("the process has ended too soon");
  }

  /// Returns once the pod has failed and the check after it hangs.
  Launch failAndHold(const std::string& script) {
    Launch launch = shell(concat("touch hold; ", script, "; exit 7"));
    const std::size_t before = checks();
    launcher().start(launch);
    until([&] { return checks() == before + 2; });
    return launch;
  }

  std::string problemOf(const std::string& healthCommand) {
    closeController();
    std::filesystem::remove(layout().healthProblem());
    options_.health.command = healthCommand;
    const Exit exit = run(shell("true"));
    EXPECT_EQ(exit.cause, ExitCause::unhealthy);
    return exit.message;
  }
};

TEST_F(Health, AFailedCheckKeepsThePodFromStartingUntilTheNodeRecovers) {
  options_.health.interval = kSecond / 100;
  make("broken");
  const Exit exit = run(shell("echo >ran"));
  EXPECT_EQ(exit, (Exit{.cause = ExitCause::unhealthy, .message = kProblem}));
  until([&] { return checks() >= 4; });
  EXPECT_EQ(controller().heard, (Heard{"healthy", kProblem, "Unhealthy"}));

  remove("broken");
  until([&] { return controller().heard.back() == "healthy"; });
  EXPECT_EQ(contentOf("ran"), "");
  EXPECT_EQ(run(shell("true")).code, 0);
}

TEST_F(Health, OnlyAFailureIsFollowedByACheck) {
  EXPECT_EQ(run(shell("true")).code, 0);
  Launch limited = shell("sleep 600");
  limited.timeLimit = kSecond / 20;
  EXPECT_EQ(run(limited).cause, ExitCause::timeLimit);
  EXPECT_EQ(checks(), 2);

  EXPECT_EQ(run(shell("exit 7")).cause, ExitCause::exited);
  EXPECT_EQ(run(shell("kill -KILL $$")).cause, ExitCause::signaled);
  EXPECT_EQ(run(command({"no-such-program"})).cause, ExitCause::startFailed);
  EXPECT_EQ(checks(), 8);
}

TEST_F(Health, AFailureOnABrokenNodeIsTheNodes) {
  const Exit exit = run(shell("touch broken; exit 7"));
  EXPECT_EQ(exit.cause, ExitCause::unhealthy);
  EXPECT_EQ(exit.message, kProblem);
  EXPECT_EQ(exit.code, 7);
  EXPECT_TRUE(exit.startedAt && exit.endedAt);
  EXPECT_EQ(controller().heard, (Heard{"healthy", kProblem, "Unhealthy"}));
}

TEST_F(Health, AStallOnABrokenNodeIsTheNodes) {
  for (const ExitCause cause : {ExitCause::stopped, ExitCause::unhealthy}) {
    const Launch launch = shell("echo $$; exec sleep 600");
    startAndReadPid(launch);
    if (cause == ExitCause::unhealthy) {
      make("broken");
    }
    launcher().stop(launch.key, Reason::stalled);
    EXPECT_EQ(exitOf(launch).cause, cause);
  }
}

TEST_F(Health, AGangSharesOneCheck) {
  make("hold");
  std::vector<Launch> pods(20);
  for (Launch& pod : pods) {
    pod = shell("true");
    launcher().start(pod);
    until([&] { return checks() > 0; });
  }
  EXPECT_EQ(controller().recover().attempts.size(), pods.size());
  remove("hold");
  for (const Launch& pod : pods) {
    EXPECT_EQ(run(pod).code, 0);
  }
  EXPECT_EQ(checks(), 1);
}

TEST_F(Health, ACheckThatBeganBeforeAFailureDoesNotJudgeIt) {
  const Launch late = shell(concat("echo $$; ", kAwaitRelease, "; touch broken; exit 7"));
  startAndReadPid(late);
  const Launch early = failAndHold("true");
  release();
  until([&] { return recordOf(late).exit.has_value(); });
  remove("hold");
  EXPECT_EQ(exitOf(early).cause, ExitCause::exited);
  EXPECT_EQ(exitOf(late).cause, ExitCause::unhealthy);
}

TEST_F(Health, ACheckThatHangsIsKilledWithAllThatItStarted) {
  options_.health.timeout = kSecond;
  options_.health.command = concat("echo waiting; (setsid sh -c 'echo $$ >", work_.string(),
                                   "/child; exec sleep 600' &)", "; sleep 600");
  const Launch launch = shell("true");
  launcher().start(launch);
  until([&] { return !contentOf("child").empty(); });
  const pid_t child = std::stoi(contentOf("child"));
  EXPECT_EQ(exitOf(launch).message, "the health command did not end within 1s: waiting");
  await([&] { return !findProcess(child); });
}

TEST_F(Health, TheProblemIsShortAndPlain) {
  EXPECT_EQ(problemOf("false"), "the health command exited with code 1");
  EXPECT_EQ(problemOf("kill -TERM $$"), "the health command was killed by SIGTERM");
  EXPECT_EQ(problemOf(R"(seq 200000; printf '\033[2J\377\tbad\r\n'; exit 2)"),
            "the health command exited with code 2: ?[2J? bad");
  EXPECT_EQ(problemOf("printf %09000d 0; false"),
            "the health command exited with code 1: " + std::string(160, '0') + "...");
}

TEST_F(Health, AStopDoesNotWaitForTheCheck) {
  const Launch failed = failAndHold("true");
  const Launch unstarted = shell("echo >ran");
  launcher().start(unstarted);
  launcher().stop(failed.key, Reason::killed);
  launcher().stop(unstarted.key, Reason::startDeadline);
  EXPECT_EQ(exitOf(failed).cause, ExitCause::stopped);
  EXPECT_EQ(exitOf(unstarted).cause, ExitCause::stopped);
  launcher().forget(unstarted.key);

  remove("hold");
  EXPECT_EQ(run(shell("true")).code, 0);
  EXPECT_EQ(contentOf("ran"), "");
  closeController();
  EXPECT_EQ(run(failed).cause, ExitCause::stopped);
}

TEST_F(Health, APeersFailureDoesNotHideTheNodesFault) {
  const Launch launch = failAndHold("touch broken");
  launcher().stop(launch.key, Reason::peerFailed);
  remove("hold");
  EXPECT_EQ(exitOf(launch).cause, ExitCause::unhealthy);
}

TEST_F(Health, ACrashInEitherCheckLosesNothingAndRepeatsNoPod) {
  const Launch launch = shell("echo >>ran; touch hold broken; exit 7");
  const auto crashAtCheck = [&](std::size_t count) {
    const pid_t child = forkController([&] { launcher().start(launch); });
    await([&] { return checks() == count; });
    const ProcessId check = processIn("checks");
    crash(child);
    await([&] { return !isAlive(check); });
    remove("hold");
  };
  make("hold");
  crashAtCheck(1);
  EXPECT_EQ(contentOf("ran"), "");
  crashAtCheck(3);

  const NodeReport report = controller().recover();
  ASSERT_EQ(report.attempts.size(), 1);
  EXPECT_EQ(run(launch).cause, ExitCause::unhealthy);
  EXPECT_EQ(contentOf("ran"), "\n");
}

TEST_F(Health, TheVerdictAndTheProblemOutlastARestart) {
  const Launch own = shell("exit 7");
  const Launch nodes = shell("touch broken; exit 7");
  const std::map<AttemptKey, Exit> exits{{own.key, run(own)}, {nodes.key, run(nodes)}};
  closeController();
  remove("broken");
  make("hold");
  EXPECT_EQ(controller().recover().node.healthProblem, kProblem);
  EXPECT_EQ(controller().ended, exits);
  remove("hold");
  until([&] { return controller().heard.back() == "healthy"; });
}

TEST_F(Health, WithoutACommandAnOldProblemIsGone) {
  problemOf("false");
  closeController();
  options_.health = {};
  EXPECT_EQ(controller().recover().node.healthProblem, "");
}

TEST_F(Health, AKilledCheckerFailsItsCheckAndIsReplaced) {
  options_.health.interval = kSecond / 100;
  const Launch launch = failAndHold("true");
  const pid_t checker = findProcess(processIn("checks").pid).value_or(Process()).parent;
  EXPECT_NE(checker, getpid());
  killProcess(findProcess(checker).value_or(Process()).id);
  EXPECT_EQ(exitOf(launch).message, "the health command's supervisor was killed");
  remove("hold");
  until([&] { return controller().heard.back() == "healthy"; });
}

}  // namespace
}  // namespace rota::local
