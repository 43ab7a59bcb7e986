// What a daemon starts in a running pod, through its shim's socket: sessions and rota-endpoints.

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "test/unit/local/fixture.h"
#include "test/unit/local/loopback_port.h"

namespace rota::local {
namespace {

class Guest : public LauncherTest {
 protected:
  Launch running(Launch launch) {
    launcher().start(launch);
    until([&] { return controller().started.contains(launch.key); });
    return launch;
  }

  std::unique_ptr<PodSession> open(const Launch& launch, const std::string& script) {
    return launcher().openSession({.key = launch.key, .command = {"sh", "-c", script}});
  }

  SessionOutput next(PodSession& session) {
    std::optional<SessionOutput> output;
    session.receive([&](SessionOutput value) { output = std::move(value); });
    EXPECT_FALSE(output) << "called back during the call";
    until([&] { return output.has_value(); });
    return output.value_or(SessionOutput());
  }

  /// All that is left, as one.
  SessionOutput rest(PodSession& session) {
    std::string out;
    while (true) {
      SessionOutput output = next(session);
      output.out = out += output.out;
      if (output.exitCode || !output.problem.empty()) {
        return output;
      }
    }
  }

  ProcessId processOf(PodSession& session) {
    return findProcess(std::stoi(next(session).out)).value_or(Process()).id;
  }

  static PodAccess accessTo(const Launch& launch, const LoopbackPort& port) {
    return {.key = launch.key,
            .address = "127.0.0.1",
            .endpoints = {{.name = "api", .port = port.number()}}};
  }

  void awaitReport(const Launch& launch, const std::string& problem) {
    until([&] {
      const auto& reports = controller().endpoints[launch.key];
      return reports.size() == 1 && reports[0].problem.starts_with(problem) &&
             reports[0].accepting == problem.empty();
    });
  }

  std::optional<ProcessId> endpointsProgramOf(const Launch& launch) const {
    const pid_t shim = recordOf(launch).shim.value_or(ProcessId()).pid;
    for (const Process& process : allProcesses()) {
      if (process.parent == shim &&
          readFile(concat("/proc/", process.id.pid, "/comm")) == "rota-endpoints\n") {
        return process.id;
      }
    }
    return std::nullopt;
  }
};

TEST_F(Guest, SharesThePodsCgroupsAndTagUnderALongPathAndANewLauncher) {
  options_.directory /= std::string(120, 'd');
  const std::string script = "cat /proc/self/cgroup; grep locks /proc/self/limits; umask; pwd";
  const Launch launch = running(shell(script + "; echo >&2; exec sleep 600"));
  until([&] { return !outputOf(launch).err.empty(); });
  closeController();
  EXPECT_EQ(rest(*open(launch, script)).out, outputOf(launch).out);
  EXPECT_EQ(std::filesystem::status(layout().sockets()).permissions(),
            std::filesystem::perms::owner_all);
}

TEST_F(Guest, InheritsNoDescriptorOfTheShimOrOfAnotherSession) {
  const Launch launch = running(shell("exec sleep 600"));
  const auto other = launcher().openSession({.key = launch.key, .terminal = WindowSize{24, 80}});
  next(*other);
  EXPECT_EQ(rest(*open(launch, "ls /proc/$$/fd; true")).out, "0\n1\n2\n");
}

TEST_F(Guest, IsKilledWithThePodsFirstProcessAndLosesNoOutput) {
  Launch launch = shell(kAwaitRelease);
  launch.stop.grace = 600 * kSecond;
  running(launch);
  const auto session = open(launch,
                            "trap '' TERM HUP; setsid sleep 600 & echo $!; read go; "
                            "head -c 280000 /dev/zero; touch released; wait");
  const ProcessId child = processOf(*session);
  session->send({.data = "\n"}, [] {});
  EXPECT_EQ(exitOf(launch).code, 0);
  EXPECT_FALSE(isAlive(child));
  const SessionOutput last = rest(*session);
  EXPECT_EQ(last.out.size(), 280'000);
  EXPECT_EQ(last.exitCode, 128 + SIGKILL);
  EXPECT_EQ(last.problem, "the command has ended with its pod");
  EXPECT_EQ(rest(*open(launch, "true")).problem, "the pod is not running");
}

TEST_F(Guest, IsSparedTheTimeWarning) {
  Launch launch = shell("trap 'echo warned' USR1; while :; do sleep 0.01; done");
  launch.timeLimit = 600 * kSecond;
  launch.timeWarning = {.signal = "USR1", .before = 599 * kSecond};
  const auto session = open(running(launch), "read go");
  until([&] { return outputOf(launch).out == "warned\n"; });
  session->send({.data = "\n"}, [] {});
  EXPECT_EQ(rest(*session).exitCode, 0);
}

TEST_F(Guest, TakesASignalWhileItsInputIsStuck) {
  const auto session = open(running(shell("exec sleep 600")), "echo $$; exec sleep 600");
  processOf(*session);
  bool taken = false;
  bool resized = false;
  session->send({.data = std::string(std::size_t{1} << 20, 'x')}, [&] { taken = true; });
  session->send({.resize = WindowSize{1, 1}}, [&] { resized = true; });
  until([&] { return resized; });
  EXPECT_FALSE(taken);
  session->send({.signal = "INT"}, [] {});
  EXPECT_EQ(rest(*session).exitCode, 128 + SIGINT);
  until([&] { return taken; });
}

TEST_F(Guest, IsHungUpAlsoFromWithinACallback) {
  auto session = open(running(shell("exec sleep 600")), "echo $$; exec sleep 600");
  std::optional<Process> process;
  session->receive([&](const SessionOutput& output) {
    process = findProcess(std::stoi(output.out));
    session.reset();
  });
  until([&] { return process && !isAlive(process->id); });
}

TEST_F(Guest, EndsWithAKilledShim) {
  const Launch launch = running(shell("exec sleep 600"));
  const auto session = open(launch, "trap '' HUP; echo $$; exec sleep 600");
  const ProcessId process = processOf(*session);
  killProcess(recordOf(launch).shim.value_or(ProcessId()));
  EXPECT_EQ(rest(*session).problem, "the pod has ended");
  exitOf(launch);
  EXPECT_FALSE(isAlive(process));
}

TEST_F(Guest, AreLimitedInNumber) {
  const Launch launch = running(shell("exec sleep 600"));
  std::vector<std::unique_ptr<PodSession>> sessions(128);
  for (auto& session : sessions) {
    session = open(launch, "read go");
  }
  EXPECT_EQ(rest(*open(launch, "true")).problem, "the pod has 128 sessions already");
  sessions.pop_back();
  until([&] { return rest(*open(launch, "true")).exitCode == 0; });
}

TEST_F(Guest, AnAttachedSessionLearnsWhereTheStreamsStand) {
  const SessionRequest deaf{.key = running(shell("exec sleep 600")).key, .attach = true};
  EXPECT_EQ(rest(*launcher().openSession(deaf)).problem, "the pod's program takes no input");

  Launch launch = shell("echo early; cat; exit 4");
  launch.input = InputKind::pipe;
  running(launch);
  until([&] { return outputOf(launch).out == "early\n"; });
  const auto first = launcher().openSession({.key = launch.key, .attach = true});
  EXPECT_EQ(next(*first).attachedAt, (StreamOffsets{0, 6, 0}));
  first->send({.data = "one\n"}, [] {});
  EXPECT_EQ(next(*first).out, "one\n");

  const auto second = launcher().openSession({.key = launch.key, .attach = true});
  EXPECT_EQ(next(*second).attachedAt, (StreamOffsets{4, 10, 0}));
  EXPECT_EQ(rest(*first).problem, "another client has attached to the pod");
  second->send({.data = "two\n", .end = true}, [] {});
  EXPECT_EQ(rest(*second), (SessionOutput{.out = "two\n", .exitCode = 4}));
  EXPECT_EQ(outputOf(launch).out, "early\none\ntwo\n");
}

TEST_F(Guest, AShimOfTheFirstReleaseIsNamedAsTheCause) {
  // Any live process will do for such a shim, whose claim says nothing of a socket.
  const Process standIn = startAndReadPid(shell("echo $$; exec sleep 600"));
  const Launch launch = shell("true");
  const Path path = layout().record(attemptName(launch.key));
  closeController();
  RecordFile::create(path, {.key = launch.key, .boot = launch.booking.boot, .tag = 1ULL << 62});
  const auto file = RecordFile::open(path);
  ASSERT_TRUE(file && file->append({.claim = standIn.id}) && file->append({.startedAt = 1}));
  EXPECT_TRUE(rest(*open(launch, "true")).problem.starts_with("the pod was started by an older"));
  launcher().serve(accessTo(launch, LoopbackPort()));
  awaitReport(launch, "the pod was started by an older Rota");
}

TEST_F(Guest, EndpointsAreReportedAlsoToALaterLauncher) {
  const LoopbackPort port;
  Launch launch = shell(kAwaitRelease);
  launch.access = accessTo(launch, port);
  running(launch);
  awaitReport(launch, "nothing listens");
  closeController();
  const std::vector<EndpointReport> before = controller().recover().attempts.at(0).endpoints;
  ASSERT_EQ(before.size(), 1);
  EXPECT_FALSE(before[0].accepting);
  port.listen();
  awaitReport(launch, "");

  const ProcessId killed = endpointsProgramOf(launch).value_or(ProcessId());
  killProcess(killed);
  until([&] { return endpointsProgramOf(launch).value_or(killed) != killed; });
  awaitReport(launch, "");
  release();
  EXPECT_EQ(exitOf(launch).code, 0);
  EXPECT_TRUE(std::filesystem::is_empty(layout().pods()));
}

TEST_F(Guest, TheLastAccessCountsAlsoBeforeTheStart) {
  const LoopbackPort closed;
  const LoopbackPort open;
  open.listen();
  const Launch launch = shell("exec sleep 600");
  launcher().start(launch);
  launcher().serve(accessTo(launch, open));
  awaitReport(launch, "");
  PodAccess other = accessTo(launch, closed);
  other.endpoints[0].name = "other";
  launcher().serve(accessTo(launch, open));
  launcher().serve(other);
  awaitReport(launch, "nothing listens");
  EXPECT_EQ(controller().endpoints[launch.key].at(0).name, "other");
}

TEST_F(Guest, AMissingEndpointsProgramIsNamed) {
  std::filesystem::copy_file(options_.shim, root_ / "rota-shim");
  options_.shim = root_ / "rota-shim";
  const Launch launch = running(shell("exec sleep 600"));
  launcher().serve(accessTo(launch, LoopbackPort()));
  awaitReport(launch, concat("cannot run \"", (root_ / "rota-endpoints").string(), "\""));
}

}  // namespace
}  // namespace rota::local
