// At most once, and nothing in limbo, whatever is killed.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

class Recovery : public LauncherTest {
 protected:
  /// Adds a line to a file of its own each time it runs.
  Launch counting() {
    Launch launch = shell("echo >>$0");
    launch.command.push_back(attemptName(launch.key));
    return launch;
  }

  std::vector<Launch> counting(std::size_t count) {
    std::vector<Launch> launches(count);
    std::ranges::generate(launches, [this] { return counting(); });
    return launches;
  }

  std::size_t runsOf(const Launch& launch) const {
    return contentOf(attemptName(launch.key)).size();
  }

  Path pathOf(const Launch& launch) const { return layout().record(attemptName(launch.key)); }

  /// As an earlier controller and its shim would have left it.
  void plant(const Launch& launch, const std::vector<AttemptNote>& notes) const {
    RecordFile::create(pathOf(launch), {launch.key, launch.booking.boot, {}, 1ULL << 62});
    const auto file = RecordFile::open(pathOf(launch));
    for (const AttemptNote& note : notes) {
      ASSERT_TRUE(file && file->append(note));
    }
  }

  static ProcessId awaitZygote(pid_t controller) {
    std::optional<ProcessId> zygote;
    await([&] { return (zygote = zygoteOf(controller)).has_value(); });
    return zygote.value_or(ProcessId());
  }

  /// No zygote or shim of this node is left that could still start something.
  void awaitQuiet() {
    closeController();
    await([&] {
      return std::ranges::none_of(allProcesses(), [&](const Process& process) {
        const auto words = readFile(concat("/proc/", process.id.pid, "/cmdline")).value_or("");
        return words.find(options_.directory) != std::string::npos;
      });
    });
  }
};

TEST_F(Recovery, RepeatedStartsRunOnceEvenAfterForget) {
  const Launch launch = counting();
  launcher().start(launch);
  EXPECT_EQ(run(launch).code, 0);
  closeController();
  EXPECT_EQ(run(launch).code, 0);
  launcher().forget(launch.key);
  closeController();
  EXPECT_TRUE(controller().recover().attempts.empty());
  EXPECT_EQ(run(launch).cause, ExitCause::lost);
  awaitQuiet();
  EXPECT_EQ(runsOf(launch), 1);
}

TEST_F(Recovery, AnAttemptStoppedFirstNeverStarts) {
  const Launch launch = counting();
  launcher().stop(launch.key, Reason::killed);
  EXPECT_TRUE(controller().ended.empty()) << "reported during the call";
  EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped);
  closeController();
  EXPECT_EQ(run(launch).cause, ExitCause::stopped);
  awaitQuiet();
  EXPECT_EQ(runsOf(launch), 0);
}

TEST_F(Recovery, AStopAtAnyStepOfALaunchEndsIt) {
  std::vector<Launch> launches;
  for (std::size_t i = 0; i < 60; ++i) {
    launches.push_back(command({"sleep", "600"}));
    launcher().start(launches[i]);
    launcher().stop(launches[i - i / 2].key, Reason::killed);
  }
  for (const Launch& launch : launches) {
    launcher().stop(launch.key, Reason::killed);
  }
  for (const Launch& launch : launches) {
    EXPECT_EQ(exitOf(launch).cause, ExitCause::stopped) << exitOf(launch).message;
  }
}

TEST_P(EverySetting, PodsOutliveTheController) {
  const Launch ending = shell(concat("echo $$; ", kAwaitRelease, "; seq 100000; exit 9"));
  const Launch lasting = shell("echo $$; exec sleep 600");
  std::string expected = concat(startAndReadPid(ending).id.pid, "\n");
  const ProcessId pod = startAndReadPid(lasting).id;
  closeController();
  release();
  await([&] { return recordOf(ending).exit && recordOf(lasting).startedAt; });

  const NodeReport report = controller().recover();
  ASSERT_EQ(report.attempts.size(), 2);
  EXPECT_EQ(report.attempts[0].exit.value_or(Exit()).code, 9);
  EXPECT_TRUE(report.attempts[1].startedAt && !report.attempts[1].exit);
  EXPECT_EQ(controller().recover(), report);
  for (int line = 1; line <= 100'000; ++line) {
    expected += concat(line, "\n");
  }
  EXPECT_TRUE(outputOf(ending).out == expected);

  EXPECT_TRUE(isAlive(pod));
  launcher().stop(lasting.key, Reason::killed);
  EXPECT_EQ(exitOf(lasting).cause, ExitCause::stopped);
  EXPECT_FALSE(isAlive(pod));
}

TEST_F(Recovery, AMarkerThatNoShimClaimedStartsAgain) {
  const Launch empty = counting();
  const Launch offered = counting();
  ASSERT_TRUE(openFile(pathOf(empty), O_CREAT));
  plant(offered, {});
  EXPECT_TRUE(controller().recover().attempts.empty());
  for (const Launch& launch : {empty, offered}) {
    EXPECT_EQ(run(launch).code, 0);
    EXPECT_EQ(runsOf(launch), 1);
  }
}

// As when the node was lost meanwhile: the controller never mentions the attempt again.
TEST_F(Recovery, AMarkerThatNoShimClaimedIsNotLeftBehind) {
  const Launch offered = counting();
  const Launch halfRemoved = counting();
  plant(offered, {});
  plant(halfRemoved, {});
  EXPECT_FALSE(RecordFile::open(pathOf(halfRemoved)).value().adopt(halfRemoved.booking.boot));
  closeController();
  EXPECT_TRUE(controller().recover().attempts.empty());
  EXPECT_TRUE(std::filesystem::is_empty(layout().records()));
  EXPECT_EQ(run(halfRemoved).code, 0);
}

TEST_F(Recovery, AnOldZygoteStartsNothingASecondTime) {
  const Launch restarted = counting();
  const Launch stopped = counting();
  const Launch forgotten = counting();
  const Launch untouched = counting();
  const pid_t old = forkController([&] {
    controller();
    sendSignal(openProcess(awaitZygote(getpid())), SIGSTOP);
    for (const Launch& launch : {restarted, stopped, forgotten, untouched}) {
      launcher().start(launch);
    }
    release();
  });
  await([&] { return std::filesystem::exists(work_ / "released"); });
  const ProcessId zygote = awaitZygote(old);
  crash(old);

  EXPECT_TRUE(controller().recover().attempts.empty());
  run(restarted);
  launcher().stop(stopped.key, Reason::killed);
  run(forgotten);
  launcher().forget(forgotten.key);
  sendSignal(openProcess(zygote), SIGCONT);
  awaitQuiet();
  EXPECT_EQ(runsOf(restarted), 1);
  EXPECT_EQ(runsOf(stopped), 0);
  EXPECT_EQ(runsOf(forgotten), 1);
  EXPECT_EQ(runsOf(untouched), 0) << "it ran, though the report did not have it";
}

TEST_F(Recovery, ControllersKilledAmidLaunchesRunEachOnce) {
  const std::vector<Launch> launches = counting(200);
  for (std::size_t reached = 0; reached < launches.size(); reached += 20) {
    const pid_t child = forkController([&] {
      for (const Launch& launch : launches) {
        launcher().start(launch);
      }
    });
    await([&] { return runsOf(launches[reached]) > 0; });
    crash(child);
  }
  for (const Launch& launch : launches) {
    EXPECT_EQ(run(launch).cause, ExitCause::exited) << exitOf(launch).message;
  }
  awaitQuiet();
  for (const Launch& launch : launches) {
    EXPECT_EQ(runsOf(launch), 1);
  }
}

TEST_F(Recovery, ZygotesKilledAmidLaunchesRunEachOnce) {
  for (const std::size_t reached : {0, 10, 30}) {
    const std::vector<Launch> launches = counting(80);
    controller();
    const ProcessId zygote = awaitZygote(getpid());
    if (reached == 0) {
      sendSignal(openProcess(zygote), SIGSTOP);
    }
    for (const Launch& launch : launches) {
      launcher().start(launch);
    }
    until([&] { return reached == 0 || runsOf(launches[reached]) > 0; });
    killProcess(zygote);
    for (const Launch& launch : launches) {
      EXPECT_EQ(exitOf(launch).cause, ExitCause::exited) << exitOf(launch).message;
    }
    awaitQuiet();
    for (const Launch& launch : launches) {
      EXPECT_EQ(runsOf(launch), 1);
    }
  }
}

TEST_F(Recovery, ShimsKilledAmidLaunchesLeaveNothingRunning) {
  std::vector<Launch> launches(50);
  std::ranges::generate(launches, [&] { return command({"sh", "-c", "sleep 600; :", work_}); });
  const pid_t zygote = awaitZygote(getpid()).pid;
  for (const Launch& launch : launches) {
    launcher().start(launch);
  }
  until([&] {
    for (const Process& process : allProcesses()) {
      if (process.parent == zygote) {
        killProcess(process.id);
      }
    }
    return controller().ended.size() == launches.size();
  });
  for (const Launch& launch : launches) {
    EXPECT_EQ(exitOf(launch).cause, ExitCause::lost);
  }
  for (const Process& process : allProcesses()) {
    const std::string words = readFile(concat("/proc/", process.id.pid, "/cmdline")).value_or("");
    EXPECT_EQ(words.find(work_), std::string::npos);
  }
}

TEST_F(Recovery, AStrangerWithARecordedPidIsLeftAlone) {
  const Launch launch = counting();
  const pid_t stranger = fork();
  if (stranger == 0) {
    setsid();
    pause();
    _exit(0);
  }
  const ProcessId id = findProcess(stranger).value_or(Process()).id;
  plant(launch, {{.claim = ProcessId{stranger, id.startTicks - 1}}, {.startedAt = 1}});
  controller().recover();
  launcher().stop(launch.key, Reason::killed);
  EXPECT_EQ(run(launch).cause, ExitCause::lost);
  EXPECT_EQ(runsOf(launch), 0);

  // Any earlier signal would have been its death.
  kill(stranger, SIGUSR2);
  int status = 0;
  waitpid(stranger, &status, 0);
  EXPECT_EQ(WTERMSIG(status), SIGUSR2);
}

TEST_F(Recovery, OfAnEarlierBootOnlyExitsAreReported) {
  std::vector<Launch> launches = counting(4);
  for (Launch& launch : launches) {
    launch.booking.boot = "earlier";
  }
  // The same pid and start time can come again in another boot.
  const AttemptNote claim{.claim = findProcess(getpid()).value_or(Process()).id};
  plant(launches[0], {claim, {.exit = Exit{.code = 4}}});
  plant(launches[1], {claim, {.startedAt = 1}});
  plant(launches[2], {claim, {.exit = Exit{.code = 4}}});
  std::filesystem::resize_file(pathOf(launches[2]),
                               std::filesystem::file_size(pathOf(launches[2])) - 1);

  const NodeReport report = controller().recover();
  ASSERT_EQ(report.attempts.size(), 1);
  EXPECT_EQ(report.attempts[0].key, launches[0].key);
  EXPECT_EQ(run(launches[0]).code, 4);
  for (std::size_t i = 1; i < launches.size(); ++i) {
    EXPECT_EQ(run(launches[i]).cause, ExitCause::lost);
    EXPECT_EQ(runsOf(launches[i]), 0);
  }
}

TEST_F(Recovery, ANewerRecordIsRefusedAndKept) {
  const Launch launch = counting();
  ASSERT_TRUE(publishFile(pathOf(launch), "rota-attempt 2\n", geteuid()));
  EXPECT_THROW(launcher().recover(), UnknownFormat);
  EXPECT_TRUE(std::filesystem::remove(pathOf(launch)));
}

TEST_F(Recovery, AShimProgramThatDoesNotWorkLeavesNoLimbo) {
  options_.shim = "/no/such/shim";
  EXPECT_THROW(Controller{options_}, std::system_error);
  options_.shim = "/bin/false";
  const Exit exit = run(counting());
  EXPECT_EQ(exit.cause, ExitCause::lost);
  EXPECT_TRUE(exit.message.starts_with("/bin/false keeps ending")) << exit.message;
}

}  // namespace
}  // namespace rota::local
