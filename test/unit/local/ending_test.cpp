// The ways in which a pod ends, and that nothing of it is left.

#include <unistd.h>

#include <csignal>

#include "core/spec.h"
#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

using Ending = LauncherTest;

constexpr const char* kSleep = "echo $$; exec sleep 600";

/// Leaves a process that has no parent, session, environment or output in common with the pod, and
/// that ignores SIGTERM. It prints its pid.
constexpr const char* kEscape =
    R"((setsid env -i sh -c 'trap "" TERM; echo $$; exec sleep 600 >/dev/null 2>&1' &); )";

TEST_F(Ending, ASignalDiffersFromItsExitCode) {
  const Launch killed = shell(kSleep);
  killProcess(startAndReadPid(killed).id);
  const Exit bySignal = exitOf(killed);
  EXPECT_EQ(bySignal.cause, ExitCause::signaled);
  EXPECT_EQ(bySignal.signal, "KILL");
  EXPECT_EQ(bySignal.code, 137);

  const Exit byCode = run(shell("exit 137"));
  EXPECT_EQ(byCode.cause, ExitCause::exited);
  EXPECT_EQ(byCode.signal, "");
  EXPECT_EQ(byCode.code, 137);
}

TEST_F(Ending, SignallingItsOwnGroupDoesNotReachTheShim) {
  EXPECT_EQ(run(shell("kill -KILL 0")).cause, ExitCause::signaled);
}

TEST_P(EverySetting, AStoppedPodReadsWhyAndTheFirstStopCounts) {
  Launch launch = shell(concat("trap 'cat $ROTA_STOP_FILE; ", kAwaitRelease,
                               "; cat $ROTA_STOP_FILE; exit 0' USR1;"
                               "[ -e $ROTA_STOP_FILE ] || echo $$; while :; do sleep 0.01; done"));
  launch.stop.signal = "USR1";
  const pid_t pid = startAndReadPid(launch).id.pid;
  launcher().stop(launch.key, Reason::paused);
  until([&] { return outputOf(launch).out.ends_with("Paused\n"); });
  launcher().stop(launch.key, Reason::killed);
  release();
  const Exit exit = exitOf(launch);
  EXPECT_EQ(exit.cause, ExitCause::stopped);
  EXPECT_EQ(exit.code, 0);
  EXPECT_EQ(outputOf(launch).out, concat(pid, "\nPaused\nPaused\n"));
}

TEST_F(Ending, TheClustersReasonsCanBeReadToo) {
  for (const Reason reason :
       {Reason::preempted, Reason::evicted, Reason::stalled, Reason::startDeadline}) {
    const Launch launch =
        shell("trap 'cat $ROTA_STOP_FILE >>why; exit' TERM; echo $$; while :; do sleep 0.01; done");
    startAndReadPid(launch);
    launcher().stop(launch.key, reason);
    EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped);
  }
  EXPECT_EQ(contentOf("why"), "Preempted\nEvicted\nStalled\nStartDeadline\n");
}

TEST_F(Ending, EveryStopSignalIsSent) {
  for (const std::string_view name : kStopSignals) {
    Launch launch = shell(concat("ulimit -c 0; ", kSleep));
    launch.stop.signal = name;
    startAndReadPid(launch);
    launcher().stop(launch.key, Reason::killed);
    EXPECT_EQ(exitOf(launch).signal, name);
  }
}

TEST_P(EverySetting, AChildKeepsItsGraceWhenItsShellDies) {
  const Launch launch = shell(R"(
    setsid sh -c 'trap "while kill -0 $PPID; do :; done; sleep 0.5; echo saved >state; exit" TERM
                  echo $$; while :; do sleep 0.01; done' &
    wait)");
  startAndReadPid(launch);
  launcher().stop(launch.key, Reason::killed);
  EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped);
  EXPECT_EQ(contentOf("state"), "saved\n");
}

TEST_F(Ending, ASuspendedPodGetsItsSignal) {
  const Launch launch = shell(kSleep);
  sendSignal(openProcess(startAndReadPid(launch).id), SIGSTOP);
  launcher().stop(launch.key, Reason::killed);
  EXPECT_EQ(exitOf(launch).signal, "TERM");
}

TEST_P(EverySetting, AnEscapedChildIsDeadBeforeAStopIsReported) {
  Launch launch = shell(concat(kEscape, "sleep 600"));
  launch.stop.grace = kSecond / 10;
  const ProcessId child = startAndReadPid(launch).id;
  launcher().stop(launch.key, Reason::killed);
  EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped);
  EXPECT_FALSE(isAlive(child));
}

TEST_P(EverySetting, AnEscapedChildIsDeadBeforeAnExitIsReported) {
  Launch launch = shell(concat(kEscape, kAwaitRelease));
  launch.stop.grace = kSecond / 10;
  const ProcessId child = startAndReadPid(launch).id;
  release();
  const Exit exit = exitOf(launch);
  EXPECT_EQ(exit.cause, ExitCause::exited);
  EXPECT_EQ(exit.code, 0);
  EXPECT_FALSE(isAlive(child));
}

TEST_P(EverySetting, AKilledShimIsALossOnceTheTreeIsGone) {
  const Launch bystander = shell(kSleep);
  const ProcessId spared = startAndReadPid(bystander).id;
  for (const bool controllerDown : {false, true}) {
    const Launch launch = shell(concat(kEscape, "sleep 600"));
    const ProcessId child = startAndReadPid(launch).id;
    const ProcessId shim = recordOf(launch).shim.value_or(ProcessId());
    if (controllerDown) {
      closeController();
    }
    killProcess(shim);
    await([&] { return !isAlive(shim); });
    controller().recover();
    EXPECT_EQ(exitOf(launch).cause, ExitCause::lost);
    EXPECT_FALSE(isAlive(child));
    EXPECT_EQ(recordOf(launch).exit, exitOf(launch));
    for (const CgroupPlace& place : recordOf(launch).offer.cgroups) {
      EXPECT_FALSE(std::filesystem::exists(Path(place.path) / attemptName(launch.key)));
    }
  }
  EXPECT_TRUE(isAlive(spared));
}

TEST_F(Ending, AShimToldToStopGivesThePodItsGraceAndIsALoss) {
  const Launch launch =
      shell("trap 'cat $ROTA_STOP_FILE >why; exit' TERM; echo $$; while :; do sleep 0.01; done");
  kill(startAndReadPid(launch).parent, SIGTERM);
  EXPECT_EQ(exitOf(launch).cause, ExitCause::lost);
  EXPECT_EQ(contentOf("why"), "SupervisorLost\n");
}

TEST_F(Ending, TimeLimitAndGraceHoldWithoutAController) {
  Launch launch =
      shell("trap 'cat $ROTA_STOP_FILE >why' TERM; echo $$; while :; do sleep 0.01; done");
  launch.timeLimit = kSecond;
  launch.stop.grace = kSecond;
  const auto began = std::chrono::steady_clock::now();
  const ProcessId pod = startAndReadPid(launch).id;
  closeController();
  await([&] { return !isAlive(pod); });
  EXPECT_GE(std::chrono::steady_clock::now() - began, std::chrono::seconds(2));
  controller().recover();
  EXPECT_EQ(exitOf(launch).cause, ExitCause::timeLimit);
  EXPECT_EQ(exitOf(launch).signal, "KILL");
  EXPECT_EQ(contentOf("why"), "TimeLimit\n");
}

TEST_F(Ending, AHugeTimeLimitDoesNotWrapAround) {
  Launch launch = shell("sleep 0.05");
  launch.timeLimit = std::numeric_limits<Micros>::max();
  EXPECT_EQ(run(launch).cause, ExitCause::exited);
}

TEST_F(Ending, MemoryIsLimitedOnlyWhenBooked) {
  if (node().limitsProblem.find("memory") != std::string::npos) {
    GTEST_SKIP() << node().limitsProblem;
  }
  const std::string greedy = "dd if=/dev/zero of=/dev/null bs=100M count=1";
  EXPECT_EQ(run(shell(greedy)).code, 0);

  const auto limited = [&](const std::string& script) {
    Launch launch = shell(script);
    launch.booking.resources.memory = 32 << 20;
    return run(launch);
  };
  const Exit direct = limited("exec " + greedy);
  EXPECT_EQ(direct.cause, ExitCause::outOfMemory);
  EXPECT_EQ(direct.message, "its memory limit is 32Mi");
  EXPECT_EQ(limited(greedy + " || exit 1").cause, ExitCause::outOfMemory);
  EXPECT_EQ(limited(greedy + "; true").cause, ExitCause::exited);
}

TEST_P(EverySetting, CgroupsHoldThePodAndGoWithIt) {
  Launch launch = shell(concat("echo $$; ", kAwaitRelease));
  launch.booking.resources.cpu = 2500;
  const Process pod = startAndReadPid(launch);
  const std::vector<CgroupPlace> places = recordOf(launch).offer.cgroups;
  if (places.empty() && GetParam() != Setting::delegatedV2) {
    EXPECT_EQ(node().limits, "");
    EXPECT_NE(node().limitsProblem, "");
    return;
  }
  ASSERT_FALSE(places.empty());
  for (const CgroupPlace& place : places) {
    const Path cgroup = Path(place.path) / attemptName(launch.key);
    const std::string members = "\n" + readFile(cgroup / "cgroup.procs").value_or("");
    EXPECT_NE(members.find(concat("\n", pod.id.pid, "\n")), std::string::npos);
    EXPECT_EQ(members.find(concat("\n", pod.parent, "\n")), std::string::npos);
    if (place.cpu) {
      EXPECT_EQ(readFile(cgroup / (place.unified ? "cpu.weight" : "cpu.shares")),
                place.unified ? "250\n" : "2560\n");
    }
    makeDirectory(cgroup / "nested", 0755);
  }
  release();
  exitOf(launch);
  for (const CgroupPlace& place : places) {
    EXPECT_FALSE(std::filesystem::exists(place.path));
  }
}

TEST_P(EverySetting, APodThatBooksNothingGetsASmallShare) {
  Launch launch = shell(concat("echo $$; ", kAwaitRelease));
  launch.booking.resources = {};
  startAndReadPid(launch);
  for (const CgroupPlace& place : recordOf(launch).offer.cgroups) {
    if (place.cpu) {
      const Path cgroup = Path(place.path) / attemptName(launch.key);
      EXPECT_EQ(readFile(cgroup / (place.unified ? "cpu.weight" : "cpu.shares")),
                place.unified ? "10\n" : "102\n");
    }
  }
  release();
  EXPECT_EQ(exitOf(launch).code, 0);
}

TEST_P(EverySetting, ACgroupLeftByADeletedHomeIsReplaced) {
  const Launch first = shell("true");
  run(first);
  const Launch second = shell("true");
  for (const CgroupPlace& place : recordOf(first).offer.cgroups) {
    std::filesystem::create_directories(Path(place.path) / attemptName(second.key));
  }
  const Exit exit = run(second);
  EXPECT_EQ(exit.cause, ExitCause::exited) << exit.message;
}

}  // namespace
}  // namespace rota::local
