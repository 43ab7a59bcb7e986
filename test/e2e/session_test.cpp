// `rota exec`, and `rota run` with -i and -t.

#include <unistd.h>

#include <csignal>

#include "rpc/client.h"
#include "test/e2e/harness/streams.h"

namespace rota::e2e {
namespace {

enum class PodPlace : std::uint8_t { local, agent, otherAccount, withoutRoot };

class Entering : public WithStreams<SiteTest> {
 protected:
  std::string runningJob(const Words& flags = {}) {
    const std::string job = submit(kUntilReleased, flags);
    await(job, "running");
    return job;
  }
};

class EnteringHere : public Entering {
 protected:
  void SetUp() override { startController(); }
};

class EnteringAnywhere : public Entering, public testing::WithParamInterface<PodPlace> {
 protected:
  void SetUp() override {
    if (GetParam() == PodPlace::agent) {
      startController({"--no-local-node", "--listen", "127.0.0.1:0"});
      flags_ = {"--no-local-node", "--listen", address()};
      startAgent("far");
      connectWith(credential("user", {"--user", json({"status"}).fields("user")}));
      return;
    }
    if (GetParam() != PodPlace::local) {
      if (geteuid() != 0) {
        GTEST_SKIP() << "acting as another account needs root";
      }
      sharePrograms();
    }
    if (GetParam() == PodPlace::withoutRoot) {
      daemonAccount_ = account = "nobody";
      env["ROTA_HOME"] = home = work / "home";
    }
    startController();
    account = GetParam() == PodPlace::local ? "" : "nobody";
  }

  void bringControllerBack() {
    const std::string user = std::exchange(account, daemonAccount_);
    startController(flags_);
    account = user;
  }

 private:
  Words flags_;
  std::string daemonAccount_;
};

TEST_P(EnteringAnywhere, ExecRunsAsThePodDoesAndKeepsItsStreamsApart) {
  const std::string script = "id -u; pwd; echo \"$GIVEN $CUDA_VISIBLE_DEVICES $ROTA_JOB_ID\"";
  const std::string job = submit("(" + script + ") >draft; mv draft seen; " + kUntilReleased,
                                 {"--gpus", "1", "--env", "GIVEN=a $(b) 'c'"});
  await(job, "running");
  lineIn("seen");
  env["GIVEN"] = "the client's";
  EXPECT_EQ(rota({"exec", job, "--", "sh", "-c", script + "; cat; echo no >/dev/stderr; exit 5"}),
            (Result{5, read("seen"), "no\n"}));
  const std::string odd = "a b\n'\"$(c) %d \xff";
  EXPECT_EQ(ok({"exec", job, "--", "printf", "%s|", odd, ""}), odd + "||");
  EXPECT_TRUE(fails(rota({"exec", job, "--", "absent"}), 127, {"cannot run \"absent\""}));

  const std::string bytes = everyByte(std::size_t{3} << 20);
  write("bytes", bytes);
  const Result copy = fedWith("bytes", {"exec", "-i", job, "--", "tee", "/dev/stderr"}).finish();
  EXPECT_TRUE((copy == Result{0, bytes, bytes})) << copy.out.size() << " " << copy.err.size();
  EXPECT_EQ(ok({"logs", job}), "");
}

TEST_P(EnteringAnywhere, ExecGivesAShellWithATerminal) {
  Terminal terminal;
  Child exec = at(terminal, {"exec", runningJob()});
  useShell(terminal);
  EXPECT_EQ(exec.finish(), (Result{7, "", ""}));
  EXPECT_FALSE(terminal.isRaw());
}

TEST_P(EnteringAnywhere, ExecIsHungUpWithItsClientOrTheController) {
  const std::string job = runningJob();
  Child killed = start({"exec", job, "--", "sh", "-c", kSleeper});
  const ProcessId first = processIn("pid");
  killed.signal(SIGKILL);
  awaitEnd(first);

  const Terminal terminal;
  Child cut = at(terminal, {"exec", job, "-it", "--", "sh", "-c", "echo $$ >next; exec sleep 600"});
  const ProcessId second = processIn("next");
  until("raw mode", [&] { return terminal.isRaw(); });
  killController();
  EXPECT_TRUE(fails(cut.finish(), 3, {"hung up", "The pod itself goes on"}));
  EXPECT_FALSE(terminal.isRaw());
  awaitEnd(second);
  bringControllerBack();
  until("a session", [&] { return rota({"exec", job, "--", "echo", "back"}).out == "back\n"; });
}

TEST_P(EnteringAnywhere, RunGivesAShellThatOutlastsTheController) {
  Terminal terminal;
  Child run = at(terminal, {"run", "-it"});
  terminal.type("kept=yes; echo be''fore; " + kUntilReleased + "; echo dur''ing; echo >wrote\r");
  terminal.await("before\r\n");
  killController();
  release();
  lineIn("wrote");
  bringControllerBack();
  EXPECT_EQ(terminal.await("during\r"), "");
  until("raw mode", [&] { return terminal.isRaw(); });
  terminal.type("echo \"<$kept>\"\r");
  EXPECT_FALSE(mentions(terminal.await("<yes>"), {"during"}));
  useShell(terminal);
  EXPECT_EQ(run.finish().code, 7);
  EXPECT_FALSE(terminal.isRaw());
  EXPECT_EQ(show("1").fields("state exitCode"), "failed 7");
  EXPECT_TRUE(mentions(ok({"logs", "1"}), {"before\r\n", "41 123\r\n", "code 130\r\n"}));
}

TEST_P(EnteringAnywhere, RunPassesEachByteOnceAcrossARestart) {
  const std::string bytes = everyByte(std::size_t{4} << 20);
  write("bytes", bytes);
  Child run = fedWith("bytes", {"run", "-i", "--", "sh", "-c",
                                "echo early >&2; dd bs=4k count=400 iflag=fullblock status=none; "
                                "echo >midway; " +
                                    kUntilReleased + "; cat; exit 3"});
  lineIn("midway");
  killController();
  release();
  bringControllerBack();
  const Result result = run.finish();
  EXPECT_TRUE((result == Result{3, bytes, "early\n"})) << result.out.size() << " " << result.err;
}

std::string nameOfPlace(const testing::TestParamInfo<PodPlace>& place) {
  constexpr std::array kNames{"Local", "Agent", "OtherAccount", "WithoutRoot"};
  return kNames.at(static_cast<std::size_t>(place.param));
}

INSTANTIATE_TEST_SUITE_P(, EnteringAnywhere,
                         testing::Values(PodPlace::local, PodPlace::agent, PodPlace::otherAccount,
                                         PodPlace::withoutRoot),
                         nameOfPlace);

TEST_F(EnteringHere, ExecChoosesItsPod) {
  const std::string job = submitFile(R"(
roles:
  ps: {command: sleep 600, daemon: true}
  worker: {command: sleep 600, replicas: 2}
)");
  await(job, "running");
  const Words who{"--", "sh", "-c", "echo $ROTA_ROLE-$ROTA_INDEX$ROTA_TASK"};
  EXPECT_EQ(ok(Words{"exec", job} + who), "worker-0\n");
  EXPECT_EQ(ok(Words{"exec", job, "--pod", "worker-1"} + who), "worker-1\n");
  EXPECT_EQ(ok(Words{"exec", job, "--pod", "ps"} + who), "ps-0\n");
  EXPECT_TRUE(fails(rota({"exec", job, "--pod", "worker-2"}), 1, {"no pod \"worker-2\""}));

  const std::string array = runningJob({"--array", "5-6%1"});
  EXPECT_TRUE(fails(rota({"exec", array}), 2, {"--task"}));
  EXPECT_EQ(ok(Words{"exec", array, "--task", "5"} + who), "worker-05\n");
  EXPECT_TRUE(fails(rota({"exec", array, "--task", "6"}), 1, {"task 6", "no running pod"}));

  const std::string service = submitFile("{kind: service, replicas: 2, command: sleep 600}");
  until("the service", [&] { return show(service)["pods"].each("state") == Words(2, "running"); });
  EXPECT_EQ(ok(Words{"exec", service, "--pod", "worker-1"} + who), "worker-1\n");
}

TEST_F(EnteringHere, AShellHasThePodsMounts) {
  if (!mentions(ok({"nodes", "--json"}), {"\"mounts\""})) {
    GTEST_SKIP() << "this node cannot give a pod mounts";
  }
  write("note", "seen through the mount\n");
  write("job.yaml",
        concat("{command: sh, mounts: [{path: /mnt/in, hostPath: ", work.string(), "}]}"));
  Terminal own;
  Child run = at(own, {"run", "-it", "job.yaml"});
  own.type("cat /mnt/in/note\r");
  own.await("seen through the mount");
  Terminal guest;
  Child exec = at(guest, {"exec", "1"});
  guest.type("cat /mnt/in/note\r");
  guest.await("seen through the mount");
  useShell(guest);
  EXPECT_EQ(exec.finish().code, 7);
  useShell(own);
  EXPECT_EQ(run.finish().code, 7);
}

TEST_F(EnteringHere, ExecSaysWhyItCannot) {
  EXPECT_TRUE(fails(rota({"exec", "9"}), 1, {"there is no job 9"}));
  EXPECT_TRUE(fails(rota({"exec", submit("true", {"--suspend"})}), 1, {"no running pod"}));
  const std::string ended = submit("true");
  await(ended, "finished");
  EXPECT_TRUE(fails(rota({"exec", ended}), 1, {"worker-0 of job " + ended, "is not running"}));
  const std::string job = runningJob();
  EXPECT_TRUE(fails(rota({"exec", job, "-it"}), 2, {"needs a terminal", "-i alone"}));
  EXPECT_TRUE(fails(rota({"exec", job, "ls"}), 2, {"put -- before"}));

  Client client({.home = home});
  const AttemptKey live = client.show({std::stoul(job)}).job.pods.at(0).key;
  for (const AttemptKey& key : {AttemptKey{live.epoch, live.job, 0, "worker", 0, 2},
                                AttemptKey{live.epoch + 1, live.job, 0, "worker", 0, 1},
                                AttemptKey{live.epoch, live.job, 0, "../x", 0, 1},
                                AttemptKey{live.epoch, live.job, 7, "worker", UINT32_MAX, 1}}) {
    EXPECT_THROW(client.openSession({.key = key}), Refused);
  }
  EXPECT_THROW(client.openSession({live, {std::string("a\0b", 3)}}), Refused);
  for (const SessionInput& bad : {SessionInput{.signal = "NONE"},
                                  SessionInput{.data = std::string(std::size_t{2} << 20, 'x')}}) {
    ClientSession session = client.openSession({live, {"sleep", "600"}});
    session.send(bad);
    EXPECT_THROW(session.wait(), std::runtime_error);
  }
}

TEST_F(EnteringHere, AUsersSessionsAreLimitedOverAllConnections) {
  const std::string job = runningJob();
  Client client({.home = home});
  const AttemptKey key = client.show({std::stoul(job)}).job.pods.at(0).key;
  std::vector<ClientSession> sessions;
  while (sessions.size() < 256) {
    sessions.push_back(client.openSession({.key = key, .attach = true}));
  }
  EXPECT_TRUE(fails(rota({"exec", job, "--", "true"}), 1, {"256 sessions", "limit"}));
  sessions.pop_back();
  until("room for a session", [&] {
    client.show({key.job});  // Sends the release.
    return rota({"exec", job, "--", "true"}).code == 0;
  });
}

TEST_F(EnteringHere, OnlyTheOwnerAndAdminsMayEnter) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as several users needs root";
  }
  sharePrograms();
  account = "nobody";
  const std::string job = runningJob();
  account = "daemon";
  EXPECT_TRUE(fails(rota({"exec", job, "--", "id", "-un"}), 1, {"belongs to nobody"}));
  account.clear();
  EXPECT_EQ(ok({"exec", job, "--", "id", "-un"}), "nobody\n");
}

TEST_F(EnteringHere, ExecPassesCtrlCOnAndEndsWithThePod) {
  const std::string job = runningJob();
  Child trapped = start({"exec", job, "--", "sh", "-c",
                         "trap 'echo caught; exit 9' INT; echo ready; " + kUntilReleased});
  trapped.awaitOutput("ready\n");
  trapped.signal(SIGINT);
  EXPECT_EQ(trapped.finish(), (Result{9, "ready\ncaught\n", ""}));
  EXPECT_EQ(ok({"exec", job, "-t", "--", "stty", "size"}), "24 80\r\n");

  Terminal terminal;
  Child shell = at(terminal, {"exec", job});
  terminal.type("echo re''ady\r");
  terminal.await("ready\r");
  release();
  EXPECT_TRUE(fails(shell.finish(), 137, {"ended with its pod"}));
  EXPECT_FALSE(terminal.isRaw());
  await(job, "finished");
}

TEST_F(EnteringHere, TheTerminalIsRestoredAfterASignalOrAClosedOutput) {
  const std::string job = runningJob();
  const Terminal terminal;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    Child exec = at(terminal, {"exec", job});
    until("raw mode", [&] { return terminal.isRaw(); });
    exec.signal(signal);
    EXPECT_EQ(exec.finish().code, 128 + signal);
    EXPECT_FALSE(terminal.isRaw());
  }
  local::Fd reader = makePipe("pipe");
  Invocation piped = terminal.seat(invocation({"rota", "exec", job, "-it", "--", "yes"}));
  piped.output = work / "pipe";
  Child exec(piped);
  until("raw mode", [&] { return terminal.isRaw(); });
  reader.reset();
  EXPECT_EQ(exec.finish().code, 128 + SIGPIPE);
  EXPECT_FALSE(terminal.isRaw());
}

TEST_F(EnteringHere, AReaderThatStopsHoldsTheWriterBack) {
  const std::string job = runningJob();
  for (const Words& command : {Words{"exec", job}, Words{"run", "-i"}}) {
    const std::string name = command[0];
    const local::Fd reader = makePipe(name + ".pipe");
    write("line", "\n");
    // It writes until its output has stayed full for half a second.
    Invocation piped = invocation(
        Words{"rota"} + command +
        Words{"--", "sh", "-c",
              "read go; for n in $(seq 200); do timeout 0.5 head -c 100000 /dev/zero || break; "
              "done; echo $n >" +
                  name});
    piped.input = work / "line";
    piped.output = work / (name + ".pipe");
    const Child child(piped);
    EXPECT_LT(std::stoi(lineIn(name)), 20) << name;
  }
}

TEST_F(EnteringHere, RunMissesNoOutputOfAProgramThatIsDoneAtOnce) {
  Terminal terminal;
  Child run = at(terminal, {"run", "-it", "--", "sh", "-c", "stty size; env | grep -c _SIZE=30"});
  EXPECT_EQ(run.finish().code, 1);
  EXPECT_EQ(terminal.await("30 100\r"), "");
  terminal.await("\n0\r");
  EXPECT_EQ(rota({"run", "-i", "--", "sh", "-c", "echo a; echo b >&2"}), (Result{0, "a\n", "b\n"}));
  write("script", "echo $ROTA_ROLE; exit 6\n");
  EXPECT_EQ(fedWith("script", {"run", "-i"}).finish(), (Result{6, "worker\n", ""}));
  EXPECT_TRUE(fails(rota({"run", "-i", "--", "absent"}), 127, {"cannot run \"absent\""}));
  EXPECT_TRUE(fails(rota({"run", "-i", "--array", "0-1", "--", "cat"}), 2, {"array"}));
}

TEST_F(EnteringHere, RunGivesARetryItsInputAgainOrSaysThatItCannot) {
  const Words twice{"run", "-i", "--retries", "1",  "--backoff",
                    "1ms", "--", "sh",        "-c", "wc -c; [ $ROTA_ATTEMPT = 2 ]"};
  write("small", everyByte(500'000));
  EXPECT_EQ(fedWith("small", twice).finish(), (Result{0, "500000\n500000\n", ""}));
  write("large", everyByte(3'000'000));
  const Result result = fedWith("large", twice).finish();
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.out, "3000000\n");
  EXPECT_TRUE(mentions(result.err, {"cannot be read a second time"}));
  await("2", "killed");
}

TEST_F(EnteringHere, AShellEndsWithoutItsGraceWhenItsClientGoesOrItIsKilled) {
  Terminal terminal;
  Child left = at(terminal, {"run", "-it", "--stop-grace", "10m", "--", "bash", "--norc"});
  terminal.type("echo re''ady\r");
  terminal.await("ready\r");
  left.signal(SIGTERM);
  EXPECT_EQ(left.finish().code, 128 + SIGTERM);
  EXPECT_FALSE(terminal.isRaw());
  await("1", "killed");

  Child killed = at(terminal, {"run", "-it", "--stop-grace", "10m"});
  terminal.type("echo ag''ain\r");
  terminal.await("again\r");
  ok({"kill", "2"});
  EXPECT_TRUE(mentions(killed.finish().err, {"job 2 killed"}));
  EXPECT_FALSE(terminal.isRaw());
}

TEST_F(ClusterTest, SessionsSurviveOrReportTheLossOfTheirAgent) {
  startAgent("far");
  Terminal terminal;
  Child run(terminal.seat(invocation({"rota", "run", "-it"})));
  terminal.type("echo re''ady\r");
  terminal.await("ready\r");
  Child exec = start({"exec", "1", "--", "sh", "-c", kSleeper});
  const ProcessId command = processIn("pid");
  killAgent("far");
  EXPECT_TRUE(fails(exec.finish(), 1, {"connection to node far has ended"}));
  awaitEnd(command);
  EXPECT_TRUE(fails(rota({"exec", "1"}), 1, {"node far, which cannot be reached"}));
  startAgent("far");
  EXPECT_EQ(ok({"exec", "1", "--", "echo", "back"}), "back\n");
  terminal.type("exit 4\r");
  EXPECT_EQ(run.finish().code, 4);
}

}  // namespace
}  // namespace rota::e2e
