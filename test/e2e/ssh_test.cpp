// Logins to pods, with real OpenSSH.

#include <pwd.h>

#include <csignal>
#include <set>

#include "test/e2e/harness/endpoint_fixture.h"
#include "test/e2e/harness/isolation.h"

namespace rota::e2e {
namespace {

const std::string kAwkwardText = "a 'b' \"c\" $(touch ran) `touch ran` %h \\ $HOME";

class Ssh : public EndpointTest {
 protected:
  void SetUp() override { NEED_PROGRAM("/usr/sbin/sshd"); }

  std::string inPod(const std::string& job, const std::string& pod, const std::string& script) {
    return ok({"ssh", job, "--pod", pod, "--", script});
  }

  /// Returns the public half.
  std::string makeKey(const std::string& name) const {
    EXPECT_EQ(run({"/usr/bin/ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "", "-f", name}).code,
              0);
    return lineIn(name + ".pub");
  }

  /// Plain ssh with this key alone.
  Result logInWith(const std::string& key, const Json& endpoint) const {
    return run({"/usr/bin/ssh", "-F", "/dev/null", "-i", key, "-oIdentitiesOnly=yes",
                "-oUserKnownHostsFile=/dev/null", "-oStrictHostKeyChecking=no", "-oLogLevel=ERROR",
                "-oKexAlgorithms=curve25519-sha256", endpoint.fields("url"), "echo $ROTA_JOB_ID"});
  }

  /// The states that the log has for an endpoint.
  Words statesOf(const std::string& job, const std::string& id) const {
    Words states = events({job}).where("type", "EndpointChanged").where("id", id).each("state");
    states.erase(std::unique(states.begin(), states.end()), states.end());
    return states;
  }

  /// A terminal, a login from a login, and a copy, all as `user`. Returns the job.
  std::string expectFullService(const std::string& user, const Words& flags = {}) {
    std::string job =
        submit("exec sleep 600", Words{"--replicas", "2", "--endpoint", "ssh"} + flags);
    const Result terminal = rota({"ssh", job, "-t", "--", "tty; id -un"});
    EXPECT_TRUE(mentions(terminal.out, {"/dev/pts/", user + "\r\n"})) << terminal;
    EXPECT_EQ(rota({"ssh", job, "--",
                    "echo $ROTA_INDEX >from; scp from worker-1:to; "
                    "ssh worker-1 'echo $(cat to) $ROTA_INDEX $PWD'"}),
              (Result{0, concat("0 1 ", work.string(), "\n"), ""}));
    return job;
  }

  /// Starts the controller on what looks like a machine where sshd never ran, and where the account
  /// that runs it is called "locked", has a locked password and no shell, and has its home in work.
  void startControllerInBubblewrap() {
    const passwd* own = account.empty() ? getpwuid(geteuid()) : getpwnam(account.c_str());
    write("passwd", concat("locked:x:", own->pw_uid, ":", own->pw_gid, "::", work.string(),
                           ":/usr/sbin/nologin\nsshd:x:64999:64999::/run/sshd:/bin/false\n"));
    write("shadow", "locked:!:19000:0:99999:7:::\n");
    Invocation rotad = invocation({"rotad", "--home", home, "--cpus", "8"});
    rotad.words = Words{"/usr/bin/bwrap",
                        "--dev-bind",
                        "/",
                        "/",
                        "--tmpfs",
                        "/run",
                        "--bind",
                        work / "passwd",
                        "/etc/passwd",
                        "--bind",
                        work / "shadow",
                        "/etc/shadow"} +
                  rotad.words;
    controller = std::make_unique<Child>(std::move(rotad));
    awaitMessage(*controller, " serves ");
  }

  bool hasBubblewrap() const {
    return run({"/usr/bin/env", "bwrap", "--dev-bind", "/", "/", "true"}).code == 0;
  }
};

TEST_F(Ssh, APsAndAWorkerReachEachOtherAndEachLoginIsInItsPod) {
  write("rota.yaml", "queues: {research: {env: {FROM_QUEUE: hello}}}");
  startController({"--no-local-node", "--config", work / "rota.yaml"});
  startAgent("n1", {"--gpus", "4"});
  const std::string job = submitFile(R"(
queue: research
endpoints: [ssh]
roles:
  ps: {command: sleep 600}
  worker: {command: sleep 600, resources: {gpu: 4}})");
  const std::string user = show(job).fields("owner");
  const std::string say =
      " 'echo $ROTA_ROLE $ROTA_INDEX $ROTA_JOB_ID $ROTA_QUEUE $ROTA_USER $(id -un) $FROM_QUEUE "
      "[$CUDA_VISIBLE_DEVICES]'";
  const std::string common = concat(" 0 1 research ", user, " ", user, " hello ");
  for (const char* pod : {"ps-0", "worker-0"}) {
    EXPECT_EQ(inPod(job, pod, concat("ssh ps-0", say, "; ssh worker-0", say)),
              concat("ps", common, "[]\nworker", common, "[0,1,2,3]\n"));
  }
  EXPECT_EQ(show(job)["endpoints"].each("id kind state"),
            (Words{"e-1-ps-0-ssh ssh running", "e-1-worker-0-ssh ssh running"}));
  EXPECT_EQ(inPod(job, "worker", concat("ssh -o BatchMode=yes -x ", user, "@ps 'echo $ROTA_ROLE'")),
            "ps\n");
  EXPECT_EQ(linesOf(inPod(job, "ps", "cat \"$ROTA_HOSTFILE\"")).size(), 2);

  ok({"kill", job});
  await(job, "killed");
  EXPECT_EQ(show(job)["endpoints"].each("state"), (Words{"stopped", "stopped"}));
  EXPECT_TRUE(fails(rota({"ssh", job}), 1, {"job 1 has ended"}));
}

TEST_F(Ssh, APodsFirstCommandCanReachItsPeers) {
  startController();
  const std::string job =
      submit("ssh worker-$((1 - ROTA_INDEX)) 'touch seen$ROTA_INDEX' && " + kUntilReleased,
             {"--replicas", "2", "--endpoint", "ssh"});
  until("both logins", [&] { return exists(work / "seen0") && exists(work / "seen1"); });
  release();
  await(job, "finished");
}

TEST_F(Ssh, AGivenKeyLogsInAndNoOtherDoes) {
  startController();
  const std::string given = makeKey("given");
  const std::string other = makeKey("other");
  // The second key is only part of the first one's comment.
  const std::string job = submitFile(concat("command: sleep 600\nendpoints: [ssh]\nsshKeys: [\"",
                                            given, " it's $(touch ran) %h\\n", other, "\"]"));
  awaitOpen(job, "e-1-worker-0-ssh");
  const Json ssh = endpoint(job, "e-1-worker-0-ssh");
  EXPECT_EQ(logInWith("given", ssh), (Result{0, "1\n", ""}));
  EXPECT_TRUE(fails(logInWith("other", ssh), 255, {"Permission denied (publickey)."}));
  EXPECT_FALSE(exists(work / "ran"));
}

TEST_F(Ssh, ThePrintedConfigServesPlainSshAndOpensOnlyItsOwnJob) {
  startController();
  env["XDG_STATE_HOME"] = work / kAwkwardText;
  const std::string job = submit(kSleeper, {"--replicas", "2"});
  const std::string other = submit(kSleeper);
  const std::string config = ok({"ssh", job, "--config"});
  write("config", config + ok({"ssh", other, "--config"}));
  const Words ssh{"/usr/bin/ssh", "-F", "config"};
  EXPECT_EQ(run(ssh + Words{"rota-1", "echo $ROTA_INDEX"}), (Result{0, "0\n", ""}));
  EXPECT_EQ(run(ssh + Words{"rota-1-worker-1", "echo $ROTA_INDEX"}), (Result{0, "1\n", ""}));
  EXPECT_EQ(run(ssh + Words{"rota-2", "echo $ROTA_JOB_ID"}), (Result{0, "2\n", ""}));

  write("data", sequence(1, 100'000));
  write("batch", "get copy back\n");
  EXPECT_EQ(run({"/usr/bin/scp", "-F", "config", "data", "rota-1:copy"}).code, 0);
  EXPECT_EQ(run({"/usr/bin/sftp", "-F", "config", "-b", "batch", "rota-1"}).code, 0);
  EXPECT_TRUE(read("back") == read("data"));

  const Words elsewhere{"-p", show(other).fields("endpoints.0.port"), "rota-1", "true"};
  EXPECT_TRUE(fails(run(ssh + elsewhere), 255, {"Host key verification failed"}));
  EXPECT_TRUE(fails(run(ssh + Words{"-oStrictHostKeyChecking=no"} + elsewhere), 255,
                    {"Permission denied"}));
  EXPECT_TRUE(fails(run(ssh + Words{"-l", "daemon", "rota-1", "true"}), 255, {"denied"}));
  EXPECT_EQ(status(work / kAwkwardText / "rota-ssh").permissions(),
            std::filesystem::perms::owner_all);

  env["XDG_STATE_HOME"] = work / "two\nlines";
  EXPECT_TRUE(fails(rota({"ssh", job, "--config"}), 1, {"line break"}));
  EXPECT_EQ(ok({"ssh", job, "--", "echo fine"}), "fine\n");
}

TEST_F(Ssh, NoPrivateKeyIsShownAnywhere) {
  startController({"--no-local-node"});
  startAgent("n1");
  const std::string job = submit("env; " + kSleeper, {"--endpoint", "ssh"});
  const Child login = start({"ssh", job, "--", "env; echo ready; exec sleep 600"});
  login.awaitOutput("ready");
  const std::string shown = everythingTold(job) + everyProcessShows() + login.out() +
                            ok({"endpoint", "list", job, "--json"}) + ok({"ssh", job, "--config"});
  const Words keys = linesOf(inPod(job, "worker", "cd ${PATH%%:*}/../ssh; cat id host_key"));
  EXPECT_GE(keys.size(), 8);
  for (const std::string& line : keys) {
    EXPECT_EQ(shown.find(line), std::string::npos) << line;
  }
}

TEST_F(Ssh, AnEndpointFollowsItsPodThroughARetryAndARestartOfTheController) {
  startController();
  const std::string id = "e-1-worker-0-ssh";
  const std::string job = submit("echo $$ >pid$ROTA_ATTEMPT; exec sleep 600",
                                 {"--endpoint", "ssh", "--retries", "2", "--backoff", "10ms"});
  const auto attempt = [&] { return ok({"ssh", job, "--", "echo $ROTA_ATTEMPT"}); };
  const auto awaitAttempt = [&](const std::string& number) {
    until("attempt " + number, [&] { return show(job).fields("pods.0.attempt") == number; });
  };
  EXPECT_EQ(attempt(), "1\n");
  local::killProcess(processIn("pid1"));
  awaitAttempt("2");
  EXPECT_EQ(attempt(), "2\n");

  // A login needs no controller, and a new one finds the endpoint open.
  write("config", ok({"ssh", job, "--config"}));
  killController();
  EXPECT_EQ(run({"/usr/bin/ssh", "-F", "config", "rota-1", "true"}).code, 0);
  startController();
  EXPECT_EQ(attempt(), "2\n");

  const ProcessId second = processIn("pid2");
  killController();
  local::killProcess(second);
  awaitEnd(second);
  startController();
  awaitAttempt("3");
  EXPECT_EQ(attempt(), "3\n");
  EXPECT_EQ(statesOf(job, id),
            (Words{"pending", "running", "pending", "running", "pending", "running"}));
}

TEST_F(Ssh, ItCanBeAskedForLaterAndTwice) {
  startController();
  const std::string job = submit(kSleeper, {"--replicas", "2"});
  await(job, "running");
  EXPECT_EQ(ok({"ssh", job, "--", "ssh worker-1 'echo $ROTA_INDEX'"}), "1\n");
  const Words before = show(job)["endpoints"].each("id state port");
  EXPECT_EQ(before.size(), 2);
  EXPECT_EQ(json({"endpoint", "add", job, "ssh"}).each("id state port"), before);
  EXPECT_EQ(events({job}).where("type", "EndpointAdded").items().size(), 1);
}

TEST_F(Ssh, ALoginWaitsForItsJobAndEndsWithThePod) {
  startController();
  const std::string job = submit(kUntilReleased, {"--suspend"});
  Child login = start({"ssh", job, "--", "setsid sh -c '" + kSleeper + "' & exec sleep 600"});
  until("the request", [&] { return mentions(ok({"events", job, "--json"}), {"EndpointAdded"}); });
  ok({"resume", job});
  const ProcessId escaped = processIn("pid");
  release();
  await(job, "finished");
  EXPECT_FALSE(isAlive(escaped));
  EXPECT_EQ(login.finish().code, 255);
}

TEST_F(Ssh, ItOpensAgainWhenItsServerIsKilledAndLoginsGoOn) {
  startController();
  const std::string job = submit("exec sleep 600", {"--endpoint", "ssh"});
  Child login = start({"ssh", job, "--", "echo in; " + kUntilReleased + "; exit 7"});
  login.awaitOutput("in");
  const ProcessId server = processWith("rota-endpoints");
  local::killProcess(server);
  awaitEnd(server);
  until("another login", [&] { return rota({"ssh", job, "--", "echo again"}).out == "again\n"; });
  release();
  EXPECT_EQ(login.finish().code, 7);
}

TEST_F(Ssh, JobsAndAgentsOnOneHostNeverShareAPort) {
  startController({"--no-local-node"});
  startAgent("n1");
  startAgent("n2");
  std::set<std::string> ports;
  for (int round = 0; round < 2; ++round) {
    const std::string job = submit(
        kSleeper, {"--replicas", "2", "--cpus", round == 0 ? "3" : "1", "--endpoint", "ssh"});
    EXPECT_NE(inPod(job, "worker-0", "echo $ROTA_JOB_ID $ROTA_NODE"),
              inPod(job, "worker-0", "ssh worker-1 'echo $ROTA_JOB_ID $ROTA_NODE'"));
    awaitOpen(job, concat("e-", job, "-worker-1-ssh"));
    for (const std::string& port : show(job)["endpoints"].each("port")) {
      ports.insert(port);
    }
    EXPECT_EQ(show(job)["pods"].each("attempt"), (Words{"1", "1"}));
  }
  EXPECT_EQ(ports.size(), 4);
}

TEST_F(Ssh, TextStaysText) {
  const std::string text = kAwkwardText + " ${PATH}\nHost *";
  env["ROTA_HOME"] = home = root / "h 'o' \"m\" %e ${x} $(touch ran)\n";
  startController();
  std::filesystem::create_directory(work / text);
  Invocation submission = invocation({"rota", "submit", "--endpoint", "ssh", "--name", kAwkwardText,
                                      "--env", "GIVEN=" + text, "--", "sleep", "600"});
  submission.directory = work / text;
  ASSERT_EQ(Child(submission).finish().code, 0);
  EXPECT_EQ(inPod("1", "worker-0",
                  R"(echo x >f && scp f worker:g && ssh worker-0 'printenv GIVEN; pwd; cat g')"),
            concat(text, "\n", (work / text).string(), "\nx\n"));
  EXPECT_EQ(ok({"ssh", "1", "--", "printf", "%s|", text, ""}), text + "||");
  EXPECT_FALSE(exists(work / "ran") || exists(work / text / "ran"));
}

TEST_F(Ssh, ALoginHasThePodsPathUmaskAndStreams) {
  startController();
  env["PATH"] = "/opt/mine:/usr/bin:/bin";
  write(".bashrc", "echo from bashrc");
  EXPECT_EQ(run({"/bin/sh", "-c", "umask 007; \"$0\" submit --endpoint ssh -- sleep 600",
                 invocation({"rota"}).words[0]})
                .code,
            0);
  write("input", "typed\n");
  Invocation login =
      invocation({"rota", "ssh", "1", "--", "cat; umask; echo ${PATH#*:} >&2; exit 3"});
  login.input = work / "input";
  EXPECT_EQ(Child(login).finish(), (Result{3, "typed\n0007\n", "/opt/mine:/usr/bin:/bin\n"}));
}

TEST_F(Ssh, ItNamesWhatIsWrongWithARequest) {
  startController();
  const std::string job = submit(kSleeper, {"--replicas", "2"});
  EXPECT_TRUE(fails(rota({"ssh", job, "--pod", "worker-2"}), 1,
                    {"no pod \"worker-2\"", "worker-0 to worker-1"}));
  EXPECT_TRUE(fails(rota({"ssh", job, "--config", "--", "id"}), 2, {"--config"}));
  EXPECT_TRUE(fails(rota({"ssh", "99"}), 1, {"99"}));
  EXPECT_EQ(show(job).fields("endpoints"), "[]");

  const std::string array = submit("[ $ROTA_TASK = 0 ] || exec sleep 600", {"--array", "0-1"});
  EXPECT_TRUE(fails(rota({"ssh", array}), 2, {"--task"}));
  EXPECT_EQ(ok({"ssh", array, "--task", "1", "--", "echo $ROTA_TASK"}), "1\n");
  until("the end of task 0", [&] { return show(array).fields("tasks.finished") == "1"; });
  EXPECT_TRUE(fails(rota({"ssh", array, "--task", "0"}), 1, {"has ended"}));
}

TEST_F(Ssh, ItServesAnAccountWithoutAShellOrAHomeAndNoOtherUser) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as two users needs root";
  }
  sharePrograms();
  startController();
  account = "nobody";
  expectFullService("nobody");
  const std::string folder = linesOf(inPod("1", "worker-0", "echo ${PATH%%:*}/..")).at(0);
  account = "daemon";
  EXPECT_TRUE(fails(rota({"ssh", "1", "--", "id"}), 1, {"belongs to nobody"}));
  EXPECT_TRUE(fails(rota({"ssh", "1", "--config"}), 1, {"belongs to nobody"}));
  EXPECT_TRUE(fails(rota({"endpoint", "add", "1", "jupyter"}), 1, {"belongs to nobody"}));
  EXPECT_TRUE(fails(run({"/bin/cat", folder + "/ssh/id"}), 1, {"Permission denied"}));
}

TEST_F(Ssh, ALoginSeesItsPodsMounts) {
  if (!hasBubblewrap()) {
    GTEST_SKIP() << "bubblewrap does not work here";
  }
  write("rota.yaml", concat("volumes: {sets: ", work.string(), "}"));
  sharePrograms();
  startController({"--config", work / "rota.yaml"});
  for (const char* user : {"", "nobody"}) {
    account = geteuid() == 0 ? user : "";
    const std::string name = linesOf(run({"/usr/bin/id", "-un"}).out).at(0);
    std::filesystem::remove(work / "from");
    std::filesystem::remove(work / "to");
    const std::string job = expectFullService(name, {"--mount", "sets:/rota-sets:ro"});
    EXPECT_EQ(inPod(job, "worker-0", "ssh worker-1 cat /rota-sets/to"), "0\n");
  }
}

TEST_F(Ssh, ItServesALockedAccountAndLeavesItsDotSshAlone) {
  if (!hasBubblewrap()) {
    GTEST_SKIP() << "bubblewrap does not work here";
  }
  std::filesystem::create_directory(work / ".ssh");
  write(".ssh/authorized_keys", makeKey("own"));
  write(".ssh/rc", "echo from rc");
  write(".ssh/config", "NoSuchOption yes");
  startControllerInBubblewrap();
  expectFullService("locked");
  EXPECT_TRUE(fails(logInWith("own", endpoint("1", "e-1-worker-0-ssh")), 255, {"denied"}));
  EXPECT_EQ(run({"/bin/ls", ".ssh"}).out, "authorized_keys\nconfig\nrc\n");

  // For any other host it counts. With -G, ssh connects nowhere.
  write(".ssh/config", "Host mine\n  Port 2022\n");
  EXPECT_TRUE(mentions(inPod("1", "worker-0", "ssh -G mine worker-1"), {"\nport 2022\n"}));
}

TEST_F(Ssh, ItNeedsNoRootEvenInAUserNamespace) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "all the other tests run without root";
  }
  sharePrograms();
  account = "nobody";
  env["ROTA_HOME"] = home = work / "home";
  if (!hasBubblewrap()) {
    GTEST_SKIP() << "bubblewrap does not work here without root";
  }
  startControllerInBubblewrap();
  expectFullService("locked");
}

TEST_F(Ssh, ItListensOnTheNodesAddressAlone) {
  startController({"--address", "127.0.0.2"});
  write("config", ok({"ssh", submit(kSleeper), "--config"}));
  const Words ssh{"/usr/bin/ssh", "-F", "config"};
  EXPECT_TRUE(mentions(run(ssh + Words{"rota-1", "echo $SSH_CONNECTION"}).out, {" 127.0.0.2 "}));
  EXPECT_TRUE(fails(run(ssh + Words{"-oHostName=127.0.0.3", "rota-1", "true"}), 255, {"refused"}));
}

class SlowSsh : public Ssh {};

TEST_F(SlowSsh, ConnectionsThatNeverLogInAreLimitedAndThenDropped) {
  startController();
  const std::string job = submit(kSleeper, {"--endpoint", "ssh"});
  awaitOpen(job, "e-1-worker-0-ssh");
  const std::size_t before = descendants().size();
  const Child idlers(invocation({"/usr/bin/python3", "-uc", R"(
import signal, socket, sys
held = [socket.create_connection(("127.0.0.1", int(sys.argv[1]))) for _ in range(130)]
print("greeted", sum(each.recv(100).startswith(b"SSH-") for each in held[:100]))
signal.pause())",
                                 show(job).fields("endpoints.0.port")}));
  idlers.awaitOutput("greeted 100");
  EXPECT_LE(descendants().size(), before + 1 + 100);
  EXPECT_EQ(ok({"ssh", job, "--", "echo in"}), "in\n");
}

}  // namespace
}  // namespace rota::e2e
