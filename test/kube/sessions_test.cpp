// `rota exec`, `run -it`, `ssh` and `forward`, into pods.

#include <csignal>

#include "test/e2e/harness/programs.h"
#include "test/e2e/harness/streams.h"
#include "test/kube/images_site.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

class PodSessions : public WithStreams<ImagesSite> {
 protected:
  std::string runningPods(const std::string& fields = "command: sleep 600",
                          const std::string& image = kImage) const {
    std::string job = submitFile(concat("image: ", image, "\nresources: {cpu: 10m}\n", fields));
    await(job, "running");
    return job;
  }

  void awaitEndInPod(const std::string& job, const std::string& pid) const {
    until("the end of process " + pid, [&] {
      return rota({"exec", job, "--", "test", "-e", "/proc/" + pid}) == Result{1, "", ""};
    });
  }

  static std::string firstLineOf(const Child& child) {
    child.awaitOutput("\n");
    return linesOf(child.out()).at(0);
  }

  /// Sends the bytes to HOST:PORT, and returns the first `size` that come back.
  std::string exchangeWith(const std::string& address, const std::string& bytes,
                           std::size_t size) const {
    write("request", bytes);
    const Address place = Address::parse(address);
    return run({"/bin/bash", "-c", "exec 3<>/dev/tcp/$0/$1; cat request >&3 & head -c $2 <&3",
                place.host, concat(place.port), concat(size)})
        .out;
  }

  const Words runInImage{"run", "--image", kImage, "--cpus", "0.01"};
};

using SlowPodSessions = PodSessions;

TEST_F(PodSessions, ExecRunsAsThePodDoesAndKeepsItsStreamsApart) {
  begin("");
  const std::string job =
      runningPods("command: sleep 600\ndirectory: /tmp\nenv: {GIVEN: \"a $(b) 'c'\"}");
  const Words exec{"exec", job, "--"};
  EXPECT_EQ(rota(exec + Words{"sh", "-c", "id -u; pwd; echo $GIVEN; cat; echo no >&2; exit 5"}),
            (Result{5, "4321\n/tmp\na $(b) 'c'\n", "no\n"}));
  const std::string odd = "a b\n'\"$(c) %d &=+ 名";
  EXPECT_EQ(ok(exec + Words{"printf", "%s|", odd, ""}), odd + "||");
  EXPECT_TRUE(fails(rota(exec + Words{"absent"}), 127, {"absent", "not found"}));
  EXPECT_EQ(rota(exec + Words{"sh", "-c", "kill -KILL $$"}), (Result{137, "", ""}));
  EXPECT_EQ(rota(exec + Words{"sh", "-c", "printf '\\036rota-' >&2; sleep 0.1; echo out"}),
            (Result{0, "out\n", "\036rota-"}));

  const std::string bytes = everyByte(std::size_t{3} << 20);
  write("bytes", bytes);
  const Result copy =
      fedWith("bytes", {"exec", "-i", job, "--", "bash", "-c", "tee >(cat >&2); wait $!"}).finish();
  EXPECT_TRUE((copy == Result{0, bytes, bytes})) << copy.out.size() << " " << copy.err.size();
  EXPECT_EQ(fedWith("bytes", {"exec", "-i", job, "--", "head", "-c", "5"}).finish(),
            (Result{0, bytes.substr(0, 5), ""}));
  EXPECT_EQ(ok({"logs", job}), "");
}

TEST_F(PodSessions, ExecHasATerminalAndCtrlCAndIsHungUpWithItsClient) {
  begin("");
  account.clear();
  const std::string job = runningPods();
  Terminal terminal;
  Child shell = at(terminal, {"exec", job});
  useShell(terminal);
  EXPECT_EQ(shell.finish(), (Result{7, "", ""}));
  EXPECT_FALSE(terminal.isRaw());
  EXPECT_EQ(ok({"exec", job, "-t", "--", "stty", "size"}), "24 80\r\n");

  Child trapped =
      start({"exec", job, "--", "sh", "-c",
             "trap 'echo caught; exit 9' INT; echo ready; while sleep 0.1; do :; done"});
  trapped.awaitOutput("ready\n");
  trapped.signal(SIGINT);
  EXPECT_EQ(trapped.finish(), (Result{9, "ready\ncaught\n", ""}));

  Child piped = start({"exec", job, "--", "sh", "-c", "echo $$; exec sleep 600"});
  const std::string sleeper = firstLineOf(piped);
  piped.signal(SIGKILL);
  awaitEndInPod(job, sleeper);

  Child left = at(terminal, {"exec", job});
  until("raw mode", [&] { return terminal.isRaw(); });
  terminal.type("sh -c 'echo pid\"\"=$PPID.; exec sleep 600'\r");
  terminal.await("pid=");
  const std::string leftShell = terminal.await(".");
  left.signal(SIGTERM);
  awaitEndInPod(job, leftShell);

  Child last = start({"exec", job, "--", "sh", "-c", "trap '' TERM; echo ready; exec sleep 600"});
  last.awaitOutput("ready\n");
  ok({"kill", job});
  EXPECT_EQ(last.finish().code, 137);
}

TEST_F(PodSessions, RunGivesAShellThatOutlastsTheController) {
  begin("");
  account.clear();
  Terminal terminal;
  Child shell = at(terminal, runInImage + Words{"-it"});
  terminal.await("@worker-0:/# ");
  terminal.type("kept=yes; echo be''fore\r");
  terminal.await("before\r\n");
  killController();
  until("cooked mode", [&] { return !terminal.isRaw() || shell.hasEnded(); });
  startController();
  until("raw mode", [&] { return terminal.isRaw(); });
  terminal.type("echo \"<$kept>\"\r");
  EXPECT_FALSE(mentions(terminal.await("<yes>"), {"before"}));
  useShell(terminal);
  EXPECT_EQ(shell.finish().code, 7);
  EXPECT_FALSE(terminal.isRaw());
  EXPECT_EQ(show("1").fields("state exitCode"), "failed 7");
  EXPECT_TRUE(mentions(ok({"logs", "1"}), {"\nbefore", "41 123", "code 130"}));
}

TEST_F(PodSessions, RunPassesInputOnAndMissesNoOutput) {
  begin("");
  account.clear();
  const std::string lines = sequence(1, 300'000);
  write("lines", lines);
  const auto script = [this](const char* flag, const std::string& text) {
    return runInImage + Words{flag, "--", "sh", "-c", text};
  };
  Terminal terminal;
  Child brief = at(terminal, script("-it", "stty size; echo '$(ROTA_INDEX)' end"));
  Child whole = fedWith("lines", script("-i", "echo early; tail -n 2; exit 3"));
  Child part = fedWith("lines", script("-i", "head -n 1"));
  Child deaf = fedWith("lines", script("-i", "echo done"));
  EXPECT_EQ(brief.finish(), (Result{0, "", ""}));
  EXPECT_EQ(terminal.await("$(ROTA_INDEX) end\r"), "30 100\r\n");
  const Result all = whole.finish();
  EXPECT_EQ(all.code, 3) << all;
  EXPECT_EQ(all.out, "early\n299999\n300000\n");
  EXPECT_EQ(part.finish(), (Result{0, "1\n", ""}));
  EXPECT_EQ(deaf.finish(), (Result{0, "done\n", ""}));
}

TEST_F(PodSessions, SshAndItsConfigGoThroughTheControllerForTheOwnerAndAdminsAlone) {
  begin(toolsImageIn(*lab));
  const std::string job = runningPods("command: sleep 600\nreplicas: 2\nendpoints: [ssh]");
  const std::string who = "echo $(id -u) $ROTA_INDEX";
  EXPECT_EQ(rota({"ssh", job, "--pod", "worker-1", "--", who + "; echo no >&2; exit 6"}),
            (Result{6, "4321 1\n", "no\n"}));

  write("job.ssh", ok({"ssh", job, "--config"}));
  const std::string bytes = everyByte(std::size_t{3} << 20);
  write("bytes", bytes);
  const Words scp{"/usr/bin/env", "-i", "scp", "-F", "job.ssh"};
  EXPECT_EQ(run(scp + Words{"bytes", "rota-1-worker-1:/tmp/copy"}), (Result{0, "", ""}));
  EXPECT_EQ(run(scp + Words{"rota-1-worker-1:/tmp/copy", "back"}), (Result{0, "", ""}));
  EXPECT_TRUE(read("back") == bytes);

  account = "daemon";
  for (const Words& command : std::vector<Words>{{"exec", job, "--", "true"},
                                                 {"ssh", job, "--", "true"},
                                                 {"ssh", job, "--config"},
                                                 {"forward", job, "ssh"},
                                                 {"forward", job, "80", "--stdio"}}) {
    EXPECT_TRUE(fails(rota(command), 1, {"belongs to nobody"})) << joined(command, " ");
  }
  account.clear();
  EXPECT_EQ(ok({"exec", job, "--", "sh", "-c", who}), "4321 0\n");

  // An editor runs the config's command without Rota's variables.
  restartController({"--listen", "127.0.0.1:0"});
  const Path stranger = credential("eve", {"--user", "daemon"});
  connectWith(credential("it's 100%", {"--user", "nobody"}));
  env["XDG_STATE_HOME"] = work / "remote";
  write("remote.ssh", ok({"ssh", job, "--config"}));
  const Words ssh{"/usr/bin/env", "-i", "ssh", "-F", "remote.ssh", "rota-1", who};
  EXPECT_EQ(run(ssh), (Result{0, "4321 0\n", ""}));
  std::filesystem::rename(stranger, work / "it's 100%.pem");
  EXPECT_TRUE(fails(run(ssh), 255, {"belongs to nobody"}));
}

TEST_F(PodSessions, ForwardCarriesConnectionsUntilTheJobEnds) {
  begin("");
  const std::string job = runningPods(R"(
endpoints: [{name: api, port: 8000}]
command: |
  mkfifo /tmp/echo
  echo greeting | nc -Nl 9000 >/tmp/heard &
  nc -lk 8000 <>/tmp/echo >/tmp/echo
)");
  Child forward = start({"forward", job, "api"});
  const std::string address = firstLineOf(forward);
  EXPECT_TRUE(address.starts_with("127.0.0.1:")) << address;
  const std::string bytes = everyByte(30'000);
  EXPECT_TRUE(exchangeWith(address, bytes, bytes.size()) == bytes);
  EXPECT_TRUE(fails(rota({"forward", job, "api", "--port", address.substr(sizeof "127.0.0.1")}), 1,
                    {"cannot listen on " + address}));

  EXPECT_EQ(rota({"forward", job, "9000", "--stdio"}), (Result{0, "greeting\n", ""}));
  EXPECT_TRUE(fails(rota({"forward", job, "9001", "--stdio"}), 1, {"nothing listens"}));
  EXPECT_TRUE(fails(rota({"forward", job, "web"}), 1, {"no endpoint \"web\""}));
  EXPECT_TRUE(fails(rota({"forward", job, "80", "--pod", "ps"}), 1, {"no pod \"ps\""}));
  for (const char* port : {"0", "65536", ""}) {
    EXPECT_TRUE(fails(rota({"forward", job, port}), 2, {"ENDPOINT"})) << port;
  }
  EXPECT_TRUE(fails(rota({"forward", job, "80", "--stdio", "--port", "80"}), 2, {"no --port"}));
  EXPECT_TRUE(fails(rota({"forward", submit("true", {"--suspend"}), "80"}), 1,
                    {"does not run on Kubernetes"}));

  account.clear();
  restartController();
  until("a connection", [&] { return exchangeWith(address, "again", 5) == "again"; });
  ok({"kill", job});
  const Result result = forward.finish();
  EXPECT_EQ(result.code, 0);
  EXPECT_TRUE(mentions(result.err, {"job 1 has ended"}));
}

TEST_F(SlowPodSessions, ForwardPrintsLinksThatOpenJupyterAndTensorBoard) {
  const Path programs = testPrograms() / "py";
  NEED_PROGRAM(programs / "bin/jupyter-lab");
  NEED_PROGRAM(programs / "bin/tensorboard");
  if (lab->isForeign()) {
    skipTest("its programs are in a folder of this machine");
  }
  begin(toolsImageIn(*lab),
        concat("mounts: [{path: /usr, hostPath: /usr, readOnly: true}, {path: ", programs.string(),
               ", hostPath: ", programs.string(), ", readOnly: true}]"));
  const std::string job =
      runningPods(concat("command: sleep 600\ndirectory: /tmp\nendpoints: [jupyter, tensorboard]\n",
                         "env: {NO_GCE_CHECK: 'true', npm_config_update_notifier: 'false', PATH: '",
                         programs.string(), "/bin:/usr/bin'}"));
  for (const auto& [name, path] :
       {std::pair("jupyter", "api/contents"), {"tensorboard", "data/runs"}}) {
    const Child forward = start({"forward", job, name});
    // As a browser, before and after it has followed the link.
    EXPECT_EQ(run({"/usr/bin/python3", "-c", R"(
import sys, urllib.error, urllib.request
link, path = sys.argv[1:]
browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
for url in link.split("?")[0] + path, link, link.split("?")[0] + path:
    try:
        print(browser.open(url).status // 100, end="")
    except urllib.error.HTTPError as error:
        print(error.code // 100, end=""))",
                   firstLineOf(forward), path}),
              (Result{0, "422", ""}))
        << name;
  }
}

TEST_F(SlowPodSessions, AForwardAnSshConfigAndPipedInputFollowTheNextAttempt) {
  begin(toolsImageIn(*lab));
  account.clear();
  write("line", "piped\n");
  const Child fed = fedWith(
      "line",
      runInImage +
          Words{"-i", "--endpoint", "ssh", "--endpoint", "api:8000", "--", "sh", "-c",
                "echo $(cat) $ROTA_ATTEMPT; while echo $ROTA_ATTEMPT | nc -Nl 8000; do :; done"});
  fed.awaitOutput("piped 1\n");
  const Child forward = start({"forward", "1", "api"});
  const std::string address = firstLineOf(forward);
  write("job.ssh", ok({"ssh", "1", "--config"}));
  until("the first attempt's answer", [&] { return exchangeWith(address, "", 1) == "1"; });

  api("DELETE", "pods/" + awaitPods("1", 1).at(0));
  fed.awaitOutput("piped 2\n");
  EXPECT_EQ(run({"/usr/bin/ssh", "-F", "job.ssh", "rota-1", "echo $ROTA_ATTEMPT"}),
            (Result{0, "2\n", ""}));
  until("the second attempt's answer", [&] { return exchangeWith(address, "", 1) == "2"; });
}

TEST_F(SlowPodSessions, ExecNeedsNoShellInTheImage) {
  const std::string image =
      imageOf("no-shell", "mkdir bin", {"--package", "busybox-static", "--", "/bin/busybox"});
  begin("");
  const std::string job = runningPods("command: [/bin/busybox, sleep, '600']", image);
  write("line", "passed on\n");
  EXPECT_EQ(fedWith("line", {"exec", job, "-i", "--", "/bin/busybox", "cat"}).finish(),
            (Result{0, "passed on\n", ""}));
  EXPECT_EQ(rota({"exec", job, "--", "/bin/busybox", "false"}), (Result{1, "", ""}));
  EXPECT_TRUE(fails(rota({"exec", job, "--", "absent"}), 127, {"absent"}));
  EXPECT_TRUE(fails(rota({"exec", job}), 127, {"/bin/sh"}));
}

TEST_F(SlowPodSessions, SshLogsInToAManifestsOwnSshd) {
  begin("", "kubernetes: {allow: [anyUser]}");
  const std::string container =
      concat("name: main, image: '", kImage, "', ", "securityContext: {runAsUser: 1000}, ",
             "resources: {requests: {cpu: 10m}}, command: ");
  const std::string job = submitFile(concat(R"(
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: own}
spec:
  sshAuthMountPath: /home/user/.ssh
  mpiReplicaSpecs:
    Launcher: {template: {spec: {containers: [{)",
                                            container, R"([sleep, '600']}]}}}
    Worker:
      replicas: 1
      template: {spec: {containers: [{)",
                                            container, R"([/usr/sbin/sshd, -De, -p, '2222',
        -h, /home/user/.ssh/id_rsa, -oPidFile=none, -oStrictModes=no]}]}}
)"));
  EXPECT_EQ(rota({"ssh", job, "--pod", "worker", "--", "whoami"}), (Result{0, "user\n", ""}));
  EXPECT_TRUE(fails(rota({"ssh", job, "--pod", "launcher"}), 1, {"use `rota exec`"}));
}

TEST_F(SlowPodSessions, AReaderThatStopsHoldsTheWriterBackAndLosesNothing) {
  begin("");
  account.clear();
  const std::string job = runningPods();
  const local::Fd pipe = makePipe("pipe");
  // It writes until its output has stayed full for two seconds.
  const std::string writer =
      "for n in $(seq 1000); do timeout 2 head -c 1M /dev/zero || break; done; "
      "echo $n >/tmp/written; echo the end";
  Invocation piped = invocation({"rota", "exec", job, "--", "sh", "-c", writer});
  piped.output = work / "pipe";
  Child exec(piped);
  std::string written;
  until("the writer to stop", [&] {
    written = rota({"exec", job, "--", "cat", "/tmp/written"}).out;
    return !written.empty();
  });
  EXPECT_LT(std::stoi(written), 200);
  const Child reader(invocation({"/bin/cat", "pipe"}));
  reader.awaitOutput("the end\n");
  EXPECT_GT(reader.out().size(), (std::stoul(written) - 1) << 20);
  EXPECT_EQ(exec.finish().code, 0);
}

TEST_F(SlowPodSessions, OutputThatIsStillOnItsWayWhenTheCommandEndsArrives) {
  begin("");
  account.clear();
  const std::string exec = concat(binDir() + "/rota exec ", runningPods());
  for (const std::string& head : {exec, concat("yes | ", exec, " -i")}) {
    EXPECT_EQ(run({"/bin/sh", "-c", head + " -- head -c 100M /dev/zero | wc -c"}),
              (Result{0, "104857600\n", ""}));
  }
}

class SlowSessionLoss : public WithStreams<OwnNodeLabTest> {};

TEST_F(SlowSessionLoss, ANodeThatGoesIsNoSuccess) {
  startController();
  const Words pod{"--image", kImage, "--cpus", "0.01"};
  const local::Fd input = makePipe("input");
  Child fed = fedWith("input", Words{"run", "-i"} + pod + Words{"--", "cat"});
  local::writeAll(input, "ready\n");
  fed.awaitOutput("ready\n");
  Child exec = start({"exec", "1", "--", "sh", "-c", "echo ready; exec sleep 600"});
  exec.awaitOutput("ready\n");

  lab->killNode(show("1").fields("pods.0.node"));
  const Result command = exec.finish();
  EXPECT_EQ(command.code, 1);
  EXPECT_TRUE(mentions(command.err, {"lost the connection"}));
  const Result program = fed.finish();
  EXPECT_EQ(program.code, 1);
  EXPECT_TRUE(mentions(program.err, {"input of job 1 was cut off"}));
}

}  // namespace
}  // namespace rota::e2e
