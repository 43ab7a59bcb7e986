// What Kubernetes, or someone through it, does to a job.

#include "test/kube/launcher_fixture.h"
#include "test/kube/tools_image.h"

namespace rota::e2e {
namespace {

class DisruptionTest : public LauncherTest<ApiTierTest> {
 protected:
  void SetUp() override {
    LauncherTest::SetUp();
    nodeName = addNode();
    config = R"(queues: {default: {},
        manual: {kubernetes: {placement: kube-scheduler, schedulerName: absent}}})";
    startController();
  }

  /// Its start deadline has passed, while it had this wait, and its pod has been stopped.
  std::string lateJob(const std::string& reason) {
    std::string job = submitFile("{image: any, queue: manual, startDeadline: 200ms}");
    const auto pod = podOf(job);
    // The deadline counts from when the controller sees the binding.
    killController();
    bindPod(pod, nodeName);
    holdPod(pod, reason);
    startController();
    awaitObject("pods/" + pod, "metadata.deletionTimestamp", "");
    api("PATCH", "pods/" + pod + "/status", R"({"status":{"phase":"Failed"}})");
    confirmDeletion(pod);
    return job;
  }

  std::string nodeName;
};

TEST_F(DisruptionTest, EvictionsAndDeletionsSpendNoRetryAndWaitForThePodsEnd) {
  const auto job = runningJob();
  const auto first = podOf(job);
  api("POST", "pods/" + first + "/eviction",
      concat("{apiVersion: policy/v1, kind: Eviction, metadata: {name: ", first, "}}"));
  // Once a later change has reached the controller, so has the eviction.
  runningJob();
  EXPECT_EQ(show(job).fields("state pods.0.attempt"), "running 1");
  confirmDeletion(first, 0);

  const auto second = podOf(job, 2);
  runPod(second);
  api("PATCH", "pods/" + second, R"({"metadata":{"finalizers":null}})");
  api("DELETE", "pods/" + second + "?gracePeriodSeconds=0");
  awaitShown(job, "pods.0.attempt pods.0.reason retriesSpent", "2 SupervisorLost 0");
  const Words ends = eventsOf(job, "AttemptEnded", "reason exit.message");
  EXPECT_TRUE(mentions(ends.at(0), {"Disrupted", "EvictionByEvictionAPI"}));
  // No kubelet has said that the second has stopped.
  EXPECT_EQ(ends.at(1), "SupervisorLost its pod was deleted");
}

TEST_F(DisruptionTest, ADeletionAfterTheEndChangesNothing) {
  const auto job = runningJob();
  const auto pod = podOf(job);
  endPod(pod, 0);
  request("DELETE", "pods/" + pod);
  await(job, "finished");
  EXPECT_EQ(eventsOf(job, "AttemptEnded", "attempt reason"), Words{"1 Completed"});
  awaitEmptyNamespace();
}

TEST_F(DisruptionTest, AFailingPullIsOneWait) {
  const auto job = submitFile("{image: missing}");
  const auto pod = podOf(job);
  holdPod(pod, "ErrImagePull", "no such repository");
  holdPod(pod, "ImagePullBackOff", "Back-off pulling image");
  holdPod(pod, "ContainerCreating");
  holdPod(pod, "ErrImagePull", "no such repository, again");
  awaitWhy(job, {"ImagePullBackOff", "no such repository"});
  EXPECT_EQ(show(job).fields("state"), "scheduling");
  ok({"kill", job});
  confirmDeletion(pod);
  await(job, "killed");
  EXPECT_EQ(eventsOf(job, "AttemptWaiting", "reason"), Words{"ImagePullBackOff"});
  awaitEmptyNamespace();
}

TEST_F(DisruptionTest, TheStartDeadlineFailsAJobOnlyForItsOwnFault) {
  const auto missing = lateJob("ImagePullBackOff");
  await(missing, "failed");
  EXPECT_EQ(show(missing).fields("reason"), "StartDeadline");
  EXPECT_TRUE(mentions(ok({"why", missing}), {"ImagePullBackOff"}));
  awaitEmptyNamespace();

  const auto slow = lateJob("ContainerCreating");
  podOf(slow, 2);
  EXPECT_EQ(show(slow).fields("retriesSpent"), "0");
}

TEST_F(DisruptionTest, AnEvictionThatShowsAfterAPeersFailureSpendsNoRetry) {
  const auto job = submitInImage("work", {"--replicas", "2"});
  const Words pods = awaitPods(job, 2);
  runPod(pods[0]);
  endPod(pods[1], 1);
  awaitObject("pods/" + pods[0], "metadata.deletionTimestamp", "");
  api("PATCH", "pods/" + pods[0] + "/status",
      R"({"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on memory"}})");
  awaitShown(job, "pods.0.attempt retriesSpent", "2 0");
}

TEST_F(DisruptionTest, APodThatLosesItsMarksIsStillKnown) {
  const auto job = runningJob();
  const auto pod = podOf(job);
  api("PATCH", "pods/" + pod, R"({"metadata":{"labels":null,"annotations":null}})");
  endPod(pod, 4);
  await(job, "failed");
  EXPECT_EQ(eventsOf(job, "AttemptEnded", "reason exit.code"), Words{"NonZeroExit 4"});
  awaitEmptyNamespace();
}

TEST_F(DisruptionTest, TheApisRefusalsReachWhy) {
  // A resource without a domain passes Rota's checks, and not Kubernetes'.
  addNode(R"({"status":{"allocatable":{"licence":"1"},"capacity":{"licence":"1"}}})");
  const auto invalid = submitInImage("work", {"--resource", "licence=1"});
  await(invalid, "failed");
  EXPECT_EQ(show(invalid).fields("reason"), "StartFailed");
  EXPECT_TRUE(mentions(ok({"why", invalid}), {"is invalid", "licence"}));

  api("POST", "resourcequotas", "{metadata: {name: none}, spec: {hard: {pods: 0}}}");
  awaitObject("resourcequotas/none", "status.hard", "pods");
  const auto held = submitInImage("work");
  const auto killed = submitInImage("work");
  awaitWhy(held, {"Forbidden", "exceeded quota"});
  ok({"kill", killed});
  await(killed, "killed");
  api("DELETE", "resourcequotas/none");
  runPod(podOf(held));
  endPod(podOf(held), 0);
  await(held, "finished");
  awaitEmptyNamespace();
}

TEST_F(DisruptionTest, AnothersObjectOfTheSameNameIsLeftAlone) {
  const auto first = runningJob();
  std::string service = names("services").at(0);
  service.back() = '2';
  api("POST", "services", concat("{metadata: {name: ", service, "}, spec: {clusterIP: None}}"));
  const auto job = submitInImage("work");
  awaitWhy(job, {service, "is not this controller's"});
  ok({"kill", job});
  await(job, "killed");
  endPod(podOf(first), 0);
  until("Rota's objects to go", [&] { return leftovers() == Words{"services/" + service}; });
}

using SlowEndpointDisruptionTest = LauncherTest<NodeTierTest>;

TEST_F(SlowEndpointDisruptionTest, SshGoesPendingAndThenRunning) {
  kubernetesConfig = {"toolsImage: " + toolsImageIn(*lab)};
  startController();
  const auto job = submitInImage("sleep 600", {"--endpoint", "ssh"});
  awaitShown(job, "endpoints.0.state", "running");
  restartController();
  kubectl({"delete", "pod", podOf(job), "--wait=false"});
  awaitShown(job, "pods.0.attempt endpoints.0.state retriesSpent", "2 running 0");
  Words states = eventsOf(job, "EndpointChanged", "state");
  // The pod may tell of its server's end before its own.
  states.erase(std::ranges::unique(states).begin(), states.end());
  EXPECT_EQ(states, (Words{"pending", "running", "pending", "running"}));
  ok({"kill", job});
  awaitEmptyNamespace();
}

}  // namespace
}  // namespace rota::e2e
