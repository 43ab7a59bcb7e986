// What a pod gets beside its image.

#include "test/e2e/harness/programs.h"
#include "test/kube/images_site.h"

namespace rota::e2e {
namespace {

using Images = ImagesSite;
using SlowImages = ImagesSite;

const std::string kLittle = "resources: {cpu: 10m}\n";

TEST_F(Images, PodsOnTwoNodesLogInToEachOtherAsTheOwnerWhoHasSudo) {
  const std::string image = bareImage();
  begin(toolsImageIn(*lab), "kubernetes: {allow: [sudo]}");
  const std::string job =
      submitFile(concat("image: ", image, "\nresources: {cpu: ", mostCpusOfANode(), "}", R"(
replicas: 2
success: lead
endpoints: [ssh]
kubernetes: {sudo: true}
env: {LD_PRELOAD: /nowhere.so}
command: |
  [ $ROTA_INDEX = 0 ] || exec sleep 600
  set -e
  echo $(whoami) $(id -u) $(sudo whoami) $(sudo ls /bin/busybox) '$(ROTA_INDEX)'
  ssh worker-1 'echo $(hostname) $(whoami) $GREETING; ssh worker-0 "echo back in \$ROTA_INDEX"'
  echo copied >~/note
  scp ~/note worker-1:/tmp/note
  ssh worker-1 cat /tmp/note
  echo "rota-pod ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" >~/other
  ssh -o UserKnownHostsFile=~/other worker-1 true 2>/dev/null || echo refused $?
)"));
  EXPECT_EQ(outputOf(job), R"(nobody 4321 root /bin/busybox $(ROTA_INDEX)
worker-1 nobody of the image
back in 0
copied
refused 255
)");
  const Words nodes = show(job)["pods"].each("node");
  EXPECT_NE(nodes.at(0), nodes.at(1));
}

TEST_F(Images, APlainJobNeedsNoToolsForItsFilesSignalsAndOnePort) {
  begin("");
  const std::string head = concat("image: ", kImage, "\n", kLittle);
  const std::string deaf = submitFile(head + "command: [sleep, '600']\nstop: {grace: 10m}");
  const std::string job = submitFile(head + R"(
endpoints: [{name: api, port: 8000}]
stop: {signal: USR1, grace: 10m}
command: |
  cat $ROTA_HOSTFILE /job/hostfile /etc/mpi/hostfile $ROTA_STOP_FILE | cut -d. -f1
  trap 'echo shell told $(cat $ROTA_STOP_FILE)' USR1
  bash -c 'trap "echo child told; exit" USR1; nc -lk 8000 & wait'
)");
  const Json api = awaitEndpoint(job, "api", "running");
  EXPECT_EQ(api.fields("host port"),
            get("pods/" + awaitPods(job, 1).at(0)).fields("status.podIP") + " 8000");
  EXPECT_TRUE(fails(rota({"endpoint", "add", job, "ssh"}), 1, {"kubernetes.toolsImage", "exec"}));
  EXPECT_EQ(show(job)["endpoints"].each("name"), Words{"api"});
  await(deaf, "running");
  ok({"kill", deaf, job});
  await(deaf, "killed");
  await(job, "killed");
  EXPECT_EQ(ok({"logs", job}), "worker-0\nworker-0\nworker-0\nchild told\nshell told Killed\n");

  const std::string needy = submitFile(head + "command: [sleep, '600']\nendpoints: [ssh]");
  await(needy, "failed");
  awaitWhy(needy, {"tools for ssh", "kubernetes.toolsImage"});
}

TEST_F(Images, WhySaysThatTheToolsCannotBePulled) {
  begin("kube-lab.test/no-such-tools:1");
  const std::string job = submitInImage("true", {"--endpoint", "ssh"});
  awaitWhy(job, {"no-such-tools", "ImagePull"});
  EXPECT_EQ(show(job).fields("state"), "scheduling");
}

TEST_F(Images, ToolsComeToARunningPodAndItsLoginsOutliveTheController) {
  const std::string image = bareImage();
  begin(toolsImageIn(*lab));
  const std::string job = submitFile(concat("image: ", image, "\n", kLittle, "command: sleep 600"));
  await(job, "running");
  EXPECT_FALSE(get("pods/" + awaitPods(job, 1).at(0)).has("spec.initContainers"));
  ok({"endpoint", "add", job, "ssh"});
  ok({"endpoint", "add", job, "jupyter"});
  const std::string place = awaitEndpoint(job, "worker-0-ssh", "running").fields("host port");
  awaitEndpoint(job, "jupyter", "jupyter-lab is not on the pod's PATH");

  account.clear();
  restartController();
  until("the controller to find the pod", [&] { return rota({"ssh", job, "--", ":"}).code == 0; });
  EXPECT_EQ(ok({"ssh", job, "--", "echo $(id -u) $GREETING; ssh worker-0 hostname"}),
            "4321 of the image\nworker-0\n");
  EXPECT_EQ(awaitEndpoint(job, "worker-0-ssh", "running").fields("host port"), place);
}

TEST_F(SlowImages, ALateEndpointSaysThatTheToolsCannotBePulledAndItsJobGoesOn) {
  begin("kube-lab.test/no-such-tools:1");
  const std::string job = submitInImage("sleep 600");
  await(job, "running");
  ok({"endpoint", "add", job, "ssh"});
  EXPECT_TRUE(mentions(awaitEndpoint(job, "worker-0-ssh", "ImagePull").fields("state message"),
                       {"pending", "no-such-tools"}));
  EXPECT_EQ(show(job).fields("state"), "running");
  ok({"kill", job});
  await(job, "killed");
  awaitEmptyNamespace();
}

TEST_F(SlowImages, SudoNeedsTheQueuesLeaveAndTakesTheUsualFlags) {
  const std::string image = bareImage();
  begin(toolsImageIn(*lab));
  const std::string file = concat("image: ", image, "\n", kLittle, R"(
kubernetes: {sudo: true}
command: |
  exec 2>&1
  sudo -n -u sshd A=b sh -c 'echo $(whoami) $A $SUDO_USER'
  sudo -i pwd
  sudo sh -c 'echo new:x:7:7::/:/bin/sh >>/etc/passwd' && id -u new
  sudo -u ghost true || sudo no-such-program || sudo || echo $?
)");
  write("sudo.yaml", file);
  const Result refused = rota({"submit", "sudo.yaml"});
  EXPECT_NE(refused.code, 0);
  EXPECT_TRUE(mentions(refused.err, {"sudo", "allow"}));

  account.clear();
  config = "queues: {default: {kubernetes: {allow: [sudo]}}}";
  restartController();
  account = "nobody";
  EXPECT_TRUE(mentions(outputOf(submitFile(file)),
                       {"sshd b nobody\n/root\n7\nsudo: unknown user ghost\n"
                        "sudo: no-such-program: command not found\nsudo: usage: ",
                        "\n1\n"}));
}

TEST_F(SlowImages, StopsAndWarningsReachWhatRunsUnderSudo) {
  const std::string image = bareImage();
  begin(toolsImageIn(*lab), "kubernetes: {allow: [sudo]}");
  const std::string file = concat("image: ", image, "\n", kLittle, R"(
kubernetes: {sudo: true}
command: [sudo, sh, -c, 'trap "echo told; exit" USR1; echo ready; sleep 600 & wait']
)");
  const std::string stopped = file + "stop: {signal: USR1, grace: 10m}\n";
  const std::string warned = submitFile(file + "timeLimit: 10m\ntimeWarning: {before: 9m50s}");
  for (const std::string& job :
       {submitFile(stopped), submitFile(stopped + "stageOut: [{from: /etc/group, to: /tmp/}]")}) {
    awaitOutput(job, "ready");
    ok({"kill", job});
    await(job, "killed");
    EXPECT_TRUE(mentions(ok({"logs", job}), {"told"}));
  }
  awaitOutput(warned, "told");
}

TEST_F(SlowImages, TheToolsPassTheRestrictedLevelAndNeedNoWritableImage) {
  const std::string image = bareImage();
  api("PATCH", "/api/v1/namespaces/" + space,
      R"({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})");
  begin(toolsImageIn(*lab));
  write("locked.yaml", concat(R"(
apiVersion: batch/v1
kind: Job
metadata: {name: locked}
spec:
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: a
        image: )",
                              image, R"(
        command: [sh, -c, 'nc -ll -p 8001 -e true']
        resources: {requests: {cpu: 10m}}
        securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}})"));
  const std::string job = linesOf(ok({"submit", "locked.yaml", "--endpoint", "ssh"})).at(0);
  EXPECT_EQ(ok({"ssh", job, "--", "ssh worker-0 whoami"}), "nobody\n");
  ok({"endpoint", "add", job, "second:8001"});
  EXPECT_EQ(awaitEndpoint(job, "second", "running").fields("port"), "8001");
}

TEST_F(SlowImages, AnImagesOwnEntrypointRunsBesideTheTools) {
  const std::string image = bareImage();
  begin(toolsImageIn(*lab));
  const std::string head = concat("image: ", image, "\n", kLittle, "endpoints: [ssh]\n");
  const std::string job = submitFile(
      head +
      R"(env: {THEN: 'whoami; ssh -tt worker-0 "test -t 0 && touch ~/mine && whoami"; sudo ls'})");
  const std::string quick = submitFile(head + "env: {THEN: exit 3}");
  await(job, "failed");
  EXPECT_TRUE(mentions(ok({"logs", job}), {"of the image\nnobody\nnobody\n", "sudo: not found"}));
  await(quick, "failed");
  EXPECT_EQ(show(quick).fields("reason exitCode"), "NonZeroExit 3");

  account.clear();
  EXPECT_EQ(outputOf(submitFile(head + "env: {THEN: 'ssh -tt worker-0 whoami'}")),
            "of the image\nroot\n");
}

TEST_F(SlowImages, AManifestsOwnSshdIsFoundAmongTheHostsListenersAndGetsRootsKeys) {
  begin("");
  account.clear();
  const int port = 30'000 + getpid() % 2'000;
  const auto role = [](const std::string& script) {
    return concat("{replicas: 1, template: {spec: {hostNetwork: true, containers: [{name: a, ",
                  "image: '", kImage, "', resources: {requests: {cpu: 10m}}, command: [sh, -c, '",
                  script, "']}]}}}");
  };
  const std::string job = submitFile(
      concat("apiVersion: kubeflow.org/v2beta1\nkind: MPIJob\nmetadata: {name: own}\nspec:\n",
             "  mpiReplicaSpecs:\n    Launcher: ",
             role(concat("read host rest </etc/mpi/hostfile; ssh -o StrictHostKeyChecking=no -p ",
                         port, " $host echo logged in; exec sleep 600")),
             "\n    Worker: ",
             role(concat("mkdir -p /run/sshd; exec /usr/sbin/sshd -De -h /root/.ssh/id_rsa ",
                         "-o StrictModes=no -p ", port))));
  EXPECT_EQ(awaitEndpoint(job, "worker-0-ssh", "running").fields("port"), concat(port));
  awaitOutput(job, "logged in");
  awaitEndpoint(job, "launcher-0-ssh", "brings its own sshd");
}

TEST_F(SlowImages, AMissingProgramAndATimeWarningEndAsOnAHost) {
  begin(toolsImageIn(*lab));
  const std::string head =
      concat("image: ", kImage, "\n", kLittle, "timeLimit: 10m\ntimeWarning: {before: 9m57s}\n");
  const std::string missing = submitFile(head + "command: [no-such-program]");
  const std::string deaf = submitFile(head + "command: [sleep, '600']");
  const std::string warned =
      submitFile(head + "command: trap 'echo saved; exit 0' USR1; sleep 600 & wait");
  EXPECT_EQ(outputOf(warned), "saved\n");
  await(deaf, "failed");
  EXPECT_EQ(show(deaf).fields("reason"), "TimeLimit");
  await(missing, "failed");
  EXPECT_EQ(show(missing).fields("reason exitCode"), "StartFailed 127");
  awaitWhy(missing, {"cannot run \"no-such-program\""});
}

class SlowStaging : public ImagesSite {
 protected:
  void SetUp() override {
    ImagesSite::SetUp();
    if (lab->isForeign()) {
      skipTest("its store is a folder of this machine");
    }
    const std::string image = bareImage();
    begin(toolsImageIn(*lab), concat("mounts: [{path: /store, hostPath: ", work.string(), "}]"));
    head = concat("secrets: {blob: {type: alias, remote: /store}}\n");
    role = concat("image: ", image, ", resources: {cpu: 10m}");
  }

  std::string submitCopies(const std::string& copies, const std::string& command) const {
    return submitFile(
        concat(head, copies, "\nroles: {worker: {", role, ", command: '", command, "'}}"));
  }

  std::string head;
  std::string role;
};

TEST_F(SlowStaging, CopiesGoAroundTheCommandAndTheirFailuresAreTold) {
  write("set", "given\n");
  const std::string job =
      submitCopies(R"(
stageIn: [{from: 'blob:set', to: /tmp/in/}]
stageOut: [{from: /tmp/out, to: 'blob:result'}])",
                   "cat /tmp/in/set /tmp/in/set >/tmp/out; trap \"\" TERM; kill 0; exit 4");
  const std::string noSource = submitCopies("stageIn: [{from: 'blob:gone', to: /tmp/x}]", "true");
  const std::string noResult = submitCopies("stageOut: [{from: /tmp/gone, to: 'blob:x'}]", "true");
  await(job, "failed");
  EXPECT_EQ(show(job).fields("exitCode"), "4");
  EXPECT_EQ(read("result"), "given\ngiven\n");
  await(noSource, "failed");
  EXPECT_EQ(show(noSource).fields("reason"), "StartFailed");
  awaitWhy(noSource, {"cannot copy \"blob:gone\""});
  await(noResult, "failed");
  EXPECT_EQ(show(noResult).fields("exitCode"), "1");
  awaitWhy(noResult, {"cannot copy \"/tmp/gone\""});
}

TEST_F(SlowStaging, AStoppedPodCopiesOnlyIfItsGangHasSucceeded) {
  const std::string killed = submitCopies("stageOut: [{from: /tmp/out, to: 'blob:of-killed'}]",
                                          "touch /tmp/out; echo ready; sleep 600");
  // The spare has to be killed, so its copy comes after the grace.
  const auto submitPair = [this](const std::string& name, const std::string& to) {
    return submitFile(concat(head, "stop: {grace: 1s}\nstageOut: [{from: /tmp/out, to: 'blob:", to,
                             "'}]\nroles:\n", "  lead: {", role,
                             ", command: 'mkdir /tmp/out; until [ -e /store/", name,
                             " ]; do sleep 0.1; done'}\n  spare: {", role,
                             ", daemon: true, command: 'trap \"\" TERM; mkdir -p /tmp/out/sub; ",
                             "echo spare >/tmp/out/sub/a; touch /store/", name, "; sleep 600'}"));
  };
  std::filesystem::create_directory(work / "blocked");
  write("blocked/sub", "a file, where the spare needs a folder");
  const std::string job = submitPair("up", "results");
  const std::string blocked = submitPair("up-too", "blocked");
  awaitOutput(killed, "ready");
  ok({"kill", killed});
  await(job, "finished");
  EXPECT_EQ(read("results/sub/a"), "spare\n");
  await(blocked, "failed");
  awaitWhy(blocked, {"spare-0", "cannot copy \"/tmp/out\""});
  await(killed, "killed");
  EXPECT_FALSE(std::filesystem::exists(work / "of-killed"));
}

TEST_F(SlowImages, JupyterAndTensorBoardTakeTheJobsToken) {
  const Path programs = testPrograms() / "py";
  NEED_PROGRAM(programs / "bin/jupyter-lab");
  NEED_PROGRAM(programs / "bin/tensorboard");
  if (lab->isForeign()) {
    skipTest("its programs are in a folder of this machine");
  }
  // The programs' environment builds on this machine's Python and its packages.
  begin(toolsImageIn(*lab),
        concat("mounts: [{path: /usr, hostPath: /usr, readOnly: true}, {path: ", programs.string(),
               ", hostPath: ", programs.string(), ", readOnly: true}]"));
  const std::string job = submitFile(
      concat("image: ", kImage, "\nresources: {cpu: 500m}\ncommand: sleep 600\ndirectory: /tmp\n",
             "endpoints: [jupyter, tensorboard]\nenv: {NO_GCE_CHECK: 'true', ",
             "npm_config_update_notifier: 'false', PATH: '", programs.string(), "/bin:/usr/bin'}"));
  for (const auto& [name, path] :
       {std::pair("jupyter", "/api/contents"), {"tensorboard", "/data/runs"}}) {
    const Json endpoint = awaitEndpoint(job, name, "running");
    const auto statusWith = [&, path = path](const std::string& token) {
      return run({"/usr/bin/python3", "-c", R"(
import http.client, sys
host, port, path, token = sys.argv[1:]
server = http.client.HTTPConnection(host, int(port))
server.request("GET", path, None, {"Authorization": "token " + token})
print(server.getresponse().status // 100, end=""))",
                  endpoint.fields("host"), endpoint.fields("port"), path, token})
          .out;
    };
    EXPECT_EQ(statusWith("wrong"), "4") << name;
    EXPECT_EQ(statusWith(endpoint.fields("token")), "2") << name;
    EXPECT_FALSE(mentions(kubectl({"get", "pods", "-ojson"}), {endpoint.fields("token")}));
  }
}

}  // namespace
}  // namespace rota::e2e
