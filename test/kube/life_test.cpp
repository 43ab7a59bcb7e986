// A job's life, with pods that really run.

#include "test/kube/launcher_fixture.h"

namespace rota::e2e {
namespace {

class LifeTest : public LauncherTest<NodeTierTest> {
 protected:
  void SetUp() override {
    LauncherTest::SetUp();
    startController();
  }

  void awaitLog(const std::string& job, const std::string& text) const {
    until("the output " + text, [&] { return mentions(rota({"logs", job}).out, {text}); });
  }

  /// Says the stop file's reason when it is stopped.
  const std::string kWaiter =
      R"sh(trap 'echo "stop: $(cat "$ROTA_STOP_FILE")"; exit 0' TERM; echo "up $ROTA_ATTEMPT"
           until [ -e /tmp/go ]; do sleep 0.05 & wait; done; echo done; exit 7)sh";
};

TEST_F(LifeTest, JobsEndAsTheirProgramsDoAndLeaveNothing) {
  const auto plain = submitInImage("echo \"hello from $ROTA_JOB_ID\"");
  const auto retried =
      submitInImage("echo try $ROTA_ATTEMPT; exit $((2 + ROTA_ATTEMPT))", {"--retries", "1"});
  const auto array = submitInImage("echo task $ROTA_TASK", {"--array", "1-2"});
  const auto greedy = submitInImage("exec tail /dev/zero", {"--memory", "32Mi"});
  const auto missing =
      linesOf(ok({"submit", "--image", kImage, "--cpus", "0.05", "--", "no-such-program"})).at(0);

  EXPECT_EQ(ok({"logs", "-f", plain}), "hello from " + plain + "\n");
  await(plain, "finished");
  await(array, "finished");
  EXPECT_EQ(ok({"logs", array, "--task", "2"}), "task 2\n");
  await(greedy, "failed");
  EXPECT_EQ(show(greedy).fields("reason exitCode"), "OutOfMemory 137");
  EXPECT_TRUE(mentions(ok({"why", greedy}), {"ran out of memory"}));
  EXPECT_EQ(eventsOf(greedy, "AttemptEnded", "exit.message"), Words{"its memory limit is 32Mi"});
  await(missing, "failed");
  EXPECT_EQ(show(missing).fields("reason exitCode"), "StartFailed 127");
  await(retried, "failed");
  EXPECT_EQ(show(retried).fields("reason exitCode retriesSpent"), "NonZeroExit 4 1");
  EXPECT_EQ(ok({"logs", retried, "--attempt", "1"}), "try 1\n");
  awaitEmptyNamespace();
}

TEST_F(LifeTest, StopsSayWhyAndDeletionsSpendNoRetry) {
  const auto paused = submitInImage(kWaiter);
  const auto deleted = submitInImage(kWaiter);
  const auto limited = submitInImage(kWaiter, {"--time-limit", "1s"});
  awaitLog(paused, "up 1");
  awaitLog(deleted, "up 1");

  ok({"pause", paused});
  api("DELETE", "pods/" + podOf(deleted));
  await(paused, "paused");
  EXPECT_EQ(ok({"logs", paused}), "up 1\nstop: Paused\n");
  await(limited, "failed");
  EXPECT_EQ(show(limited).fields("reason"), "TimeLimit");
  EXPECT_EQ(ok({"logs", limited}), "up 1\nstop: TimeLimit\n");

  // Its handler exits with 0, which is no success.
  awaitLog(deleted, "up 2");
  EXPECT_EQ(eventsOf(deleted, "AttemptEnded", "reason exit.code"), Words{"Disrupted 0"});
  EXPECT_EQ(show(deleted).fields("retriesSpent"), "0");
}

using PlayedLifeTest = LauncherTest<ApiTierTest>;

TEST_F(PlayedLifeTest, AServiceScalesUpAndDownAroundItsFirstPod) {
  addNode();
  startController();
  const auto job = submitFile("{image: any, kind: service, resources: {gpu: 1}}");
  const auto first = podOf(job);
  runPod(first);
  await(job, "running");

  ok({"scale", job, "worker=2"});
  const auto second = awaitPods(job, 2).at(1);
  runPod(second);
  awaitShown(job, "pods.0.state pods.1.state", "running running");
  ok({"scale", job, "worker=1"});
  awaitObject("pods/" + second, "metadata.annotations", "ScaledDown");
  confirmDeletion(second);
  EXPECT_EQ(awaitPods(job, 1), Words{first});
  EXPECT_EQ(show(job).fields("state pods.0.attempt"), "running 1");
  EXPECT_EQ(names("services").size(), 1U);

  ok({"kill", job});
  confirmDeletion(first);
  awaitEmptyNamespace();
}

TEST_F(PlayedLifeTest, AFailureStopsItsGangWhichStartsAgainOnceAllHaveEnded) {
  addNode();
  startController();
  const auto job = submitFile("{image: any, replicas: 2, retries: 1, backoff: 0s}");
  const Words first = awaitPods(job, 2);
  runPod(first[1]);
  endPod(first[0], 3);
  awaitObject("pods/" + first[1], "metadata.deletionTimestamp metadata.annotations", "PeerFailed");
  EXPECT_EQ(awaitPods(job, 1), Words{first[1]});
  confirmDeletion(first[1]);
  awaitShown(job, "pods.1.attempt retriesSpent", "2 1");
  until("the first attempt's pods to go", [&] { return !exists("pods/" + first[1]); });
  for (const std::string& pod : awaitPods(job, 2)) {
    endPod(pod, 0);
  }
  await(job, "finished");
  awaitEmptyNamespace();
}

TEST_F(PlayedLifeTest, AFailedJobIsRetriedWithNewObjects) {
  addNode();
  startController();
  const auto job = runningJob();
  endPod(podOf(job), 3);
  await(job, "failed");
  ok({"retry", job});
  runPod(podOf(job, 2));
  await(job, "running");
  EXPECT_EQ(names("services").size(), 1U);
  endPod(podOf(job, 2), 0);
  await(job, "finished");
  awaitEmptyNamespace();
}

TEST_F(PlayedLifeTest, WrongFlagsLeaveTheHomeAlone) {
  const Words rotad{"rotad", "--home", home};
  EXPECT_TRUE(fails(run(rotad + Words{"--namespace", space}), 2, {"needs a cluster"}));
  EXPECT_TRUE(fails(run(rotad + Words{"--kubeconfig", "absent"}), 2, {"absent"}));
  EXPECT_TRUE(fails(run(rotad + Words{"--kubeconfig", ""}), 2, {"cannot be empty"}));
  EXPECT_TRUE(fails(run(rotad + Words{"--kubeconfig", kubeconfig, "--in-cluster"}), 2,
                    {"Give one of them"}));
  EXPECT_TRUE(fails(run(rotad + Words{"--kubeconfig", kubeconfig, "--namespace", "No Name"}), 2,
                    {"--namespace", "small letters"}));
  EXPECT_FALSE(std::filesystem::exists(home));
}

using SlowLifeTest = LifeTest;

TEST_F(SlowLifeTest, APausedJobHasNoObjectsAndResumes) {
  const auto job = submitInImage(kWaiter);
  awaitLog(job, "up 1");
  ok({"pause", job});
  await(job, "paused");
  awaitEmptyNamespace();
  ok({"resume", job});
  awaitLog(job, "up 2");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");
  awaitEmptyNamespace();
}

TEST_F(SlowLifeTest, WhatHappensWithoutAControllerIsToldApart) {
  const auto ended = submitInImage(kWaiter);
  const auto endedThenDeleted = submitInImage(kWaiter);
  const auto deleted = submitInImage(kWaiter);
  const auto running = submitInImage(kWaiter);
  for (const auto& job : {ended, endedThenDeleted, deleted, running}) {
    awaitLog(job, "up 1");
  }
  killController();
  api("DELETE", "pods/" + podOf(deleted));
  for (const auto& job : {ended, endedThenDeleted}) {
    kubectl({"exec", podOf(job), "--", "touch", "/tmp/go"});
    awaitObject("pods/" + podOf(job), "status.phase", "Failed");
  }
  api("DELETE", "pods/" + podOf(endedThenDeleted));
  // That is the kubelet's last word on it.
  until("the kubelet's clean-up", [&] {
    return get("pods/" + podOf(deleted)).fields("metadata.deletionGracePeriodSeconds") == "0";
  });
  startController();

  for (const auto& job : {ended, endedThenDeleted}) {
    await(job, "failed");
    EXPECT_EQ(eventsOf(job, "AttemptEnded", "reason exit.code"), Words{"NonZeroExit 7"});
  }
  EXPECT_EQ(ok({"logs", ended}), "up 1\ndone\n");
  awaitLog(deleted, "up 2");
  EXPECT_EQ(eventsOf(deleted, "AttemptEnded", "reason"), Words{"Disrupted"});
  EXPECT_EQ(show(running).fields("state pods.0.attempt"), "running 1");
  ok({"kill", deleted, running});
  awaitEmptyNamespace();
}

TEST_F(SlowLifeTest, AControllerKilledAfterEachStepLosesAndRepeatsNothing) {
  const auto job =
      submitInImage("for i in $(seq 30); do echo $i; sleep 0.1; done", {"--array", "1-4"});
  const auto steps = [&] { return events({job}).items().size(); };
  for (std::size_t seen = steps(); show(job).fields("state") != "finished"; seen = steps()) {
    until("the job's next step",
          [&] { return steps() > seen || show(job).fields("state") == "finished"; });
    restartController();
  }
  EXPECT_EQ(eventsOf(job, "AttemptEnded", "attempt reason"), Words(4, "1 Completed"));
  for (const char* task : {"1", "2", "3", "4"}) {
    EXPECT_EQ(rota({"logs", job, "--task", task}), (Result{0, sequence(1, 30), ""}));
  }
  awaitEmptyNamespace();
}

TEST_F(SlowLifeTest, AGangThatKubeSchedulerPlacedRestartsWholeAfterAnEviction) {
  config = "queues: {default: {kubernetes: {placement: kube-scheduler}}}";
  restartController();
  const auto job = submitInImage("sleep 600", {"--replicas", "2"});
  awaitShown(job, "pods.0.state pods.1.state", "running running");
  const auto pod = awaitPods(job, 2).at(0);
  EXPECT_EQ(show(job).fields("pods.0.node"), get("pods/" + pod).fields("spec.nodeName"));
  api("POST", "pods/" + pod + "/eviction",
      concat("{apiVersion: policy/v1, kind: Eviction, metadata: {name: ", pod, "}}"));
  awaitShown(job, "pods.1.attempt pods.1.state retriesSpent", "2 running 0");
  const Json ends = events({job}).where("type", "AttemptEnded");
  EXPECT_EQ(ends.where("index", "0").each("reason"), Words{"Disrupted"});
  EXPECT_EQ(ends.where("index", "1").each("reason"), Words{"PeerFailed"});
  ok({"kill", job});
  awaitEmptyNamespace();
}

TEST_F(SlowLifeTest, AMissingImageIsOneWaitUntilTheStartDeadline) {
  const auto job =
      submitFile("{image: kube-lab.test/missing:1, resources: {cpu: 0.05}, startDeadline: 40s}");
  const auto killed = submitFile("{image: kube-lab.test/missing:1, resources: {cpu: 0.05}}");
  awaitWhy(killed, {"ImagePullBackOff", "kube-lab.test/missing:1"});
  EXPECT_EQ(show(killed).fields("state"), "scheduling");
  ok({"kill", killed});
  await(killed, "killed");

  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason"), "StartDeadline");
  EXPECT_TRUE(mentions(ok({"why", job}), {"ImagePullBackOff"}));
  EXPECT_EQ(eventsOf(job, "AttemptWaiting", "reason"), Words{"ImagePullBackOff"});
  awaitEmptyNamespace();
}

TEST_F(SlowLifeTest, AContainerThatOutlivesTheMainOneIsStopped) {
  const auto job =
      submitFile(concat(R"(
apiVersion: batch/v1
kind: Job
metadata: {name: pair}
spec:
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
      - {name: main, image: )",
                        kImage, R"(, command: [echo, result], resources: {requests: {cpu: 50m}}}
      - {name: side, image: )",
                        kImage, R"(, command: [sleep, "600"]}
)"));
  await(job, "finished");
  EXPECT_TRUE(mentions(ok({"logs", job}), {"result\n"}));
  awaitEmptyNamespace();
}

TEST_F(SlowLifeTest, AgentsTheLocalNodeAndKubernetesWorkAtOnce) {
  withLocalNode = true;
  restartController({"--label", "kind=own"});
  startAgent("rack1", {"--label", "kind=rack"});
  const auto inPod = submitInImage("echo $ROTA_NODE");
  const auto onAgent = submitFile("{command: echo $ROTA_NODE, nodeSelector: {kind: rack}}");
  const auto atHome = submitFile("{command: echo home, nodeSelector: {kind: own}}");
  EXPECT_TRUE(ok({"logs", "-f", inPod}).starts_with("node"));
  EXPECT_EQ(ok({"logs", "-f", onAgent}), "rack1\n");
  EXPECT_EQ(ok({"logs", "-f", atHome}), "home\n");
  awaitEmptyNamespace();
}

using SlowNodeDeathTest = LauncherTest<OwnNodeLabTest>;

TEST_F(SlowNodeDeathTest, TheJobMovesOnAndTheNodeIsNotOffered) {
  for (const std::string node : {"node1", "node2"}) {
    api("PATCH", "/api/v1/nodes/" + node + "/status",
        R"({"status":{"capacity":{"nvidia.com/gpu":"2"},"allocatable":{"nvidia.com/gpu":"2"}}})");
  }
  startController({"--node-timeout", "3s"});
  const auto job = submitInImage("sleep 600", {"--gpus", "2"});
  await(job, "running");
  const std::string dead = show(job).fields("pods.0.node");
  lab->killNode(dead);
  // Kubernetes takes most of a minute to notice, and a wait is given one.
  rota({"wait", job, "--for", "Restarting", "--timeout", "30s"});
  awaitNode(dead, "lost");

  awaitShown(job, "state pods.0.attempt retriesSpent", "running 2 0");
  EXPECT_NE(show(job).fields("pods.0.node"), dead);
  awaitObject("pods/" + podOf(job, 1), "metadata.deletionTimestamp status.phase", "Running");
  const auto next = submitInImage("true", {"--gpus", "2"});
  EXPECT_EQ(show(next).fields("state"), "queued");
}

}  // namespace
}  // namespace rota::e2e
