// Jobs and clients while the controller, the machine or its clock fails them.

#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using namespace std::chrono_literals;

using Outage = ControllerTest;

/// The parameter is how many milliseconds the controller stays down.
class Downtime : public SiteTest, public testing::WithParamInterface<int> {};

TEST_P(Downtime, LeavesTheSameProcessWithItsOutputWhole) {
  const Words flags{"--node-timeout", "1s"};
  startController(flags);
  const std::string job =
      submit("seq 1000; echo $$ >pid; " + kUntilReleased +
             "; seq 1001 100000; echo >written; until [ -e back ]; do sleep 0.01; done; "
             "echo 100001; echo >done; exec sleep 600");
  const ProcessId pod = processIn("pid");
  await(job, "running");
  killController();
  release();
  if (GetParam() > 0) {
    lineIn("written");
    std::this_thread::sleep_for(std::chrono::milliseconds(GetParam()));
  }
  startController(flags);
  write("back", "");
  lineIn("done");

  EXPECT_TRUE(isAlive(pod));
  EXPECT_EQ(show(job).fields("state pods.0.attempt"), "running 1");
  EXPECT_EQ(json({"nodes"}).fields("0.state 0.pods"), "ready 1");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_FALSE(isAlive(pod));
  EXPECT_TRUE(ok({"logs", job}) == sequence(1, 100'001));
}

INSTANTIATE_TEST_SUITE_P(Of, Downtime, testing::Values(0, 1500), [](const auto& time) {
  return time.param == 0 ? "NoTime" : "LongerThanTheNodeTimeout";
});

TEST_F(Outage, AJobThatExitsMeanwhileKeepsItsCode) {
  const std::string job = submit("echo $$ >pid; " + kUntilReleased + "; echo last words; exit 42");
  const ProcessId shim = parentOf(processIn("pid"));
  killController();
  release();
  awaitEnd(shim);
  startController();
  EXPECT_EQ(show(job).fields("state reason exitCode pods.0.attempt"), "failed NonZeroExit 42 1");
  EXPECT_EQ(ok({"logs", job}), "last words\n");
}

TEST_F(Outage, AfterARebootALostAttemptIsFollowedByAFreeOne) {
  const std::string script = "echo $ROTA_ATTEMPT >>runs$ROTA_JOB_ID; " + kUntilReleased;
  const std::string job = submit(script, {"--gpus", "2"});
  const std::string fragile = submitFile(concat("retryLost: false\ncommand: ", script));
  lineIn("runs1");
  lineIn("runs2");
  reboot();
  release();
  startController();
  await(job, "finished");
  EXPECT_EQ(read("runs1"), "1\n2\n");
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");
  EXPECT_EQ(events({job}).where("type", "AttemptEnded").each("attempt state reason"),
            (Words{"1 lost NodeRebooted", "2 finished Completed"}));
  EXPECT_EQ(show(fragile).fields("state reason"), "failed NodeRebooted");
  EXPECT_EQ(read("runs2"), "1\n");
}

TEST_F(Outage, AKilledShimCostsNoRetry) {
  const std::string job = submit("[ $ROTA_ATTEMPT = 1 ] || exit 0; " + kSleeper);
  const ProcessId pod = processIn("pid");
  local::killProcess(parentOf(pod));
  await(job, "finished");
  EXPECT_FALSE(isAlive(pod));
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "0 2");
}

/// A group leader with this pid that blocks every signal, so that any it gets stays pending.
std::optional<ProcessId> strangerAt(pid_t pid) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  clone_args arguments{};
  arguments.exit_signal = SIGCHLD;
  arguments.set_tid = reinterpret_cast<std::uintptr_t>(&pid);
  arguments.set_tid_size = 1;
  const long child = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (child == 0) {
    while (true) {
      pause();
    }
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) {
    return std::nullopt;
  }
  setpgid(pid, pid);
  return local::findProcess(pid).value().id;
}

TEST_F(Outage, AStrangerWithARecordedPidIsNeitherSignalledNorAdopted) {
  const std::string job = submit("echo $$ >pid$ROTA_ATTEMPT; exec sleep 600");
  const ProcessId pod = processIn("pid1");
  const ProcessId shim = parentOf(pod);
  await(job, "running");
  const ProcessId zygote = parentOf(shim);
  killController();
  awaitEnd(zygote);
  // Start times count in ticks, and no pid comes round again within one.
  until("the next tick", [&] {
    const Child probe(invocation({"rota", "--help"}));
    const auto process = local::findProcess(probe.pid());
    return process && process->id.startTicks > pod.startTicks;
  });
  for (const ProcessId& process : {shim, pod}) {
    local::killProcess(process);
    ASSERT_EQ(waitpid(process.pid, nullptr, 0), process.pid);
  }
  const std::array strangers{strangerAt(shim.pid), strangerAt(pod.pid)};
  if (!strangers[0] || !strangers[1]) {
    GTEST_SKIP() << "choosing a pid needs root, with CAP_SYS_ADMIN";
  }

  startController();
  lineIn("pid2");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_EQ(events({job}).where("type", "AttemptEnded").each("state"), (Words{"lost", "stopped"}));
  for (const auto& stranger : strangers) {
    EXPECT_TRUE(mentions(local::readFile(concat("/proc/", stranger->pid, "/status")).value_or(""),
                         {"State:\tS", "SigPnd:\t0000000000000000", "ShdPnd:\t0000000000000000"}));
  }
}

/// The parameter is the step in seconds.
class WallClock : public SiteTest, public testing::WithParamInterface<int> {};

TEST_P(WallClock, AStepFiresNoTimeoutAndDelaysNone) {
  setFault("clock", "0");
  startController();
  // Their output wakes the shims, which then look at their deadlines.
  const std::string chatty =
      "trap '' TERM; echo >ready$ROTA_JOB_ID; " + kUntilReleased + "; echo awake; exec sleep 600";
  const std::string limited = submit(chatty, {"--time-limit", "30m"});
  const std::string stopping = submit(chatty, {"--stop-grace", "30m"});
  const std::string backingOff = submit("false", {"--retries", "1", "--backoff", "30m"});
  lineIn("ready1");
  lineIn("ready2");
  await(limited, "running");
  ok({"kill", stopping});
  await(backingOff, "Restarting");

  setFault("clock", concat(GetParam()));
  release();
  until("output", [&] { return ok({"logs", "1"}) + ok({"logs", "2"}) == "awake\nawake\n"; });
  const std::string retried = submit("false", {"--retries", "1", "--backoff", "50ms"});
  await(retried, "failed");
  await(submit("exec sleep 600", {"--time-limit", "50ms"}), "failed");

  EXPECT_EQ(show(limited).fields("state pods.0.state"), "running running");
  EXPECT_EQ(show(stopping).fields("state"), "killing");
  EXPECT_EQ(show(backingOff).fields("state reason"), "queued Backoff");
  const auto hourOf = [&](const std::string& job, const char* field) {
    return show(job).fields(field).substr(0, std::size("2000-01-01T00:0") - 1);
  };
  EXPECT_NE(hourOf(retried, "submittedAt"), hourOf(limited, "submittedAt")) << "it did not step";
}

TEST_P(WallClock, AStepLosesNoNode) {
  setFault("clock", "0");
  startController();
  const std::string job = submit(kSleeper);
  await(job, "running");
  // Its backoff makes the next controller look at its deadlines after the step.
  const std::string alarm = submit("false", {"--retries", "1", "--backoff", "1s"});
  await(alarm, "Restarting");
  restartController({"--no-local-node", "--node-timeout", "30m"});
  setFault("clock", concat(GetParam()));
  until("the backoff's end", [&] { return mentions(ok({"events", alarm}), {"BackoffEnded"}); });
  EXPECT_EQ(json({"nodes"}).fields("0.state"), "unreachable");
  EXPECT_EQ(show(job).fields("state"), "running");
}

INSTANTIATE_TEST_SUITE_P(AnHour, WallClock, testing::Values(3600, -3600),
                         [](const auto& step) { return step.param > 0 ? "Forward" : "Back"; });

TEST_F(Outage, TwoControllersCannotShareAHome) {
  const std::string before = ok({"status", "--digest"});
  std::filesystem::create_directory_symlink(home, root / "alias");
  EXPECT_TRUE(fails(run({"rotad", "--home", root / "alias"}), 1, {"another controller", home}));
  EXPECT_EQ(ok({"status", "--digest"}), before);
}

TEST_F(Outage, AKilledClientTakesItsJobWithIt) {
  const std::string detached = submit("exec sleep 600");
  Child client = start({"run", "--", "sh", "-c", kSleeper});
  const ProcessId pod = processIn("pid");
  client.signal(SIGKILL);
  await("2", "killed");
  EXPECT_FALSE(isAlive(pod));
  EXPECT_EQ(show("2").fields("reason"), "ClientGone");
  await(detached, "running");
}

TEST_F(Outage, RunResumesItsOutputWithoutAGapOrARepeat) {
  Child client = start({"run", "--", "sh", "-c", R"(
    i=0
    until [ -e released ]; do seq $((i + 1)) $((i + 100)); i=$((i + 100)); echo $i >&2; sleep 0.01
    done
    echo $i >last; exit 3)"});
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL}) {
    const std::size_t seen = client.out().size();
    until("more output", [&] { return client.out().size() > seen; });
    controller->signal(signal);
    controller->finish();
    startController();
  }
  release();
  const Result result = client.finish();
  const int last = std::stoi(lineIn("last"));
  EXPECT_EQ(result.code, 3);
  EXPECT_TRUE(result.out == sequence(1, last));
  EXPECT_EQ(linesOf(result.err).size(), last / 100) << result.err;
  EXPECT_EQ(show("1").fields("reason pods.0.attempt"), "NonZeroExit 1");
}

TEST_F(Outage, AClientThatCameBackStillTakesItsJobWithIt) {
  Child client =
      start({"run", "--", "sh", "-c", "echo a; " + kUntilReleased + "; echo b; sleep 600"});
  client.awaitOutput("a\n");
  restartController();
  release();
  client.awaitOutput("b\n");
  client.signal(SIGKILL);
  await("1", "killed");
  EXPECT_EQ(show("1").fields("reason"), "ClientGone");
}

TEST_F(Outage, FollowersGoOnWhereTheyWere) {
  const std::string job = submit("echo before; " + kUntilReleased + "; echo after");
  const std::string first = submit("true");
  Child logs = start({"logs", "-f", job});
  Child history = start({"events", "-f", job});
  Child waiter = start({"wait", "--json", first, job});
  logs.awaitOutput("before\n");
  history.awaitOutput("AttemptStarted");
  waiter.awaitOutput("finished");
  killController();
  release();
  startController();
  EXPECT_EQ(logs.finish(), (Result{0, "before\nafter\n", ""}));
  EXPECT_EQ(waiter.finish().code, 0);
  EXPECT_EQ(history.finish(), rota({"events", job}));
}

}  // namespace
}  // namespace rota::e2e
