// The controller is killed, or loses the API server.

#include <chrono>

#include "test/kube/launcher_fixture.h"

namespace rota::e2e {
namespace {

template <typename Tier>
class RecoveryOn : public LauncherTest<Tier> {
 protected:
  void SetUp() override {
    LauncherTest<Tier>::SetUp();
    nodeName = this->addNode();
  }

  void stripAndDelete(const std::string& pod) const {
    this->api("PATCH", "pods/" + pod, R"({"metadata":{"finalizers":null}})");
    this->api("DELETE", "pods/" + pod + "?gracePeriodSeconds=0");
  }

  /// Four jobs meet their fates during an outage, which lasts until `during` returns.
  void expectNoChangeMissed(const std::function<void()>& during) {
    Proxy& proxy = this->proxyApi();
    this->startController({"--node-timeout", "1s"});
    const auto running = this->runningJob();
    const auto ended = this->runningJob();
    const auto vanished = this->runningJob();
    const auto killed = this->runningJob();
    proxy.refuse();
    this->endPod(this->podOf(ended), 5);
    stripAndDelete(this->podOf(vanished));
    const auto added = this->addNode();
    this->awaitNode(nodeName, "unreachable");
    const auto late = this->submitInImage("work");
    EXPECT_TRUE(mentions(this->ok({"why", late}), {"cannot use the Kubernetes API"}));
    this->ok({"kill", killed});
    during();
    EXPECT_EQ(this->show(running).fields("state"), "running");
    proxy.mend();

    this->await(ended, "failed");
    EXPECT_EQ(this->show(ended).fields("exitCode"), "5");
    this->podOf(vanished, 2);
    this->podOf(late);
    this->confirmDeletion(this->podOf(killed));
    this->await(killed, "killed");
    EXPECT_EQ(this->node(added).fields("state"), "ready");
    EXPECT_EQ(this->show(vanished).fields("retriesSpent"), "0");
    EXPECT_EQ(this->show(running).fields("state pods.0.attempt"), "running 1");
  }

  std::string nodeName;
};

using RecoveryTest = RecoveryOn<ApiTierTest>;

TEST_F(RecoveryTest, ARestoreAdoptsPodsAndLeavesUnknownOnesUntilTheyEndOrAreKilled) {
  startController();
  const auto adopted = runningJob();
  const auto ended = runningJob();
  ok({"backup", root / "backup"});
  const auto endedPod = podOf(ended);
  endPod(endedPod, 0);
  await(ended, "finished");
  until("its pod to go", [&] { return !exists("pods/" + endedPod); });
  const Words unknown{runningJob(), runningJob()};
  const Words pods{podOf(adopted), podOf(unknown[0]), podOf(unknown[1])};
  killController();
  ok({"restore", root / "backup"});
  startController();

  await(ended, "paused");
  await(adopted, "running");
  EXPECT_EQ(node(nodeName)["unknownPods"].each("job"), unknown);
  EXPECT_EQ(node(nodeName).fields("state"), "ready");
  EXPECT_EQ(names("pods"), pods);
  endPod(pods[1], 0);
  ok({"kill", unknown[1]});
  confirmDeletion(pods[2]);
  until("the unknown pods to go", [&] { return node(nodeName)["unknownPods"].items().empty(); });
  ok({"kill", ended});
  endPod(pods[0], 0);
  await(adopted, "finished");
  awaitEmptyNamespace();
}

TEST_F(RecoveryTest, KillsAtEachStageLeaveOnePodAndOneOutcomeForEachAttempt) {
  constexpr std::size_t kPods = 12;
  startController();
  awaitNode(nodeName, "ready");
  const auto job = submitInImage("work", {"--array", concat("1-", kPods), "--cpus", "0.1"});
  until("the first pod", [&] { return !names("pods").empty(); });
  restartController();
  const Words pods = awaitPods(job, kPods);
  const Words uids = get("pods")["items"].each("metadata.uid");
  restartController();
  for (const std::string& pod : pods) {
    runPod(pod);
  }
  killController();
  EXPECT_EQ(get("pods")["items"].each("metadata.uid"), uids);
  for (const std::string& pod : pods) {
    endPod(pod, 0);
  }
  startController();
  until("the first clean-up", [&] { return names("pods").size() < kPods; });
  restartController();

  await(job, "finished");
  EXPECT_EQ(eventsOf(job, "AttemptEnded", "attempt reason"), Words(kPods, "1 Completed"));
  awaitEmptyNamespace();
}

TEST_F(RecoveryTest, APodThatVanishesUnseenIsNotMadeAgain) {
  startController();
  const auto unstarted = submitInImage("work");
  const auto finished = submitInImage("work");
  const Words pods{podOf(unstarted), podOf(finished)};
  awaitObject("pods/" + pods[0], "spec.nodeName", nodeName);
  killController();
  endPod(pods[1], 0);
  stripAndDelete(pods[0]);
  stripAndDelete(pods[1]);
  startController();

  podOf(unstarted, 2);
  EXPECT_EQ(eventsOf(unstarted, "AttemptEnded", "attempt reason"), Words{"1 SupervisorLost"});
  until("the other's end", [&] { return !eventsOf(finished, "AttemptEnded", "reason").empty(); });
  EXPECT_FALSE(exists("pods/" + pods[0]) || exists("pods/" + pods[1]));
}

TEST_F(RecoveryTest, ACreateThatNeverArrivedIsSentAgain) {
  Proxy& proxy = proxyApi();
  startController();
  const auto job = submitInImage("work", {"--array", "1-2%1"});
  const auto first = podOf(job);
  runPod(first);
  await(job, "running");
  // The second task needs no other object, so its first request is its pod's.
  api("POST", "resourcequotas", "{metadata: {name: gate}, spec: {hard: {pods: 0}}}");
  endPod(first, 0);
  awaitWhy(job, {"quota"});
  proxy.cut();
  until("a create to be sent",
        [&] { return !std::filesystem::is_empty(home / "kubernetes/creates"); });
  killController();
  proxy.refuse();
  api("DELETE", "resourcequotas/gate");
  proxy.mend();
  startController();
  until("the second task's pod", [&] { return mentions(joined(names("pods")), {"-t2-a1-"}); });
}

TEST_F(RecoveryTest, OrphansGoAndAnotherControllersObjectsStay) {
  startController();
  const auto theirs = runningJob();
  const Words ofTheirs = leftovers();
  killController();

  const Path firstHome = std::exchange(home, root / "second");
  env["ROTA_HOME"] = home;
  startController();
  awaitNodeFields(nodeName, "capacity.cpu", "7");
  const auto ours = submitInImage("work");
  ASSERT_EQ(ours, theirs);
  Words pods = awaitPods(ours, 2);
  std::erase_if(pods, [&](const auto& pod) { return mentions(ofTheirs.at(0), {pod}); });
  const std::string label = get("pods/" + pods.at(0))["metadata.labels"].member("rota/home").text();
  killController();
  const auto orphan =
      concat("metadata: {name: orphan, labels: {jobId: '9', rota/home: '", label, "'}}");
  api("POST", "secrets", orphan);
  api("POST", "services", orphan + "\nspec: {clusterIP: None}");
  endPod(pods[0], 0);
  startController();
  await(ours, "finished");
  until("its objects to go", [&] { return leftovers() == ofTheirs; });

  killController();
  env["ROTA_HOME"] = home = firstHome;
  startController();
  endPod(podOf(theirs), 0);
  await(theirs, "finished");
  awaitEmptyNamespace();
}

TEST_F(RecoveryTest, AHomeWithPodsKeepsToItsClusterAndNamespace) {
  startController();
  const auto job = runningJob();
  killController();
  const Words rotad{"rotad", "--home", home, "--no-local-node", "--kubeconfig"};
  const Words elsewhere{kubeconfig, "--namespace", space + "-other"};
  EXPECT_TRUE(fails(run(rotad + elsewhere), 1, {"has pods in namespace " + space, "-other"}));
  write("other", R"({current-context: c, contexts: [{name: c, context: {cluster: c}}],
      clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]})");
  EXPECT_TRUE(fails(run(rotad + Words{work / "other", "--namespace", space}), 1, {"127.0.0.1:1"}));

  // Another address of the same cluster.
  proxyApi();
  startController();
  endPod(podOf(job), 0);
  await(job, "finished");
  awaitEmptyNamespace();
  killController();
  awaitMessage(Child(invocation(rotad + elsewhere)), "uses namespace");
}

TEST_F(RecoveryTest, AMistypedNamespaceIsToldAndCanBeCorrected) {
  const Words up{"up", "--no-local-node", "--kubeconfig", kubeconfig, "--namespace"};
  ok(up + Words{space + "-typo"});
  EXPECT_TRUE(mentions(ok({"status"}), {"namespace " + space + "-typo at https://"}));
  const auto job = submitInImage("work");
  awaitWhy(job, {"not found", "another --namespace"});
  ok({"down"});
  startController();
  endPod(podOf(job), 0);
  await(job, "finished");
}

TEST_F(RecoveryTest, UpNodesAndRunSayThatTheClusterCannotBeUsed) {
  write("other", R"({current-context: c, contexts: [{name: c, context: {cluster: c}}],
      clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]})");
  const Words said{"warning", "cannot use namespace default at https://127.0.0.1:1"};
  EXPECT_TRUE(mentions(rota({"up", "--kubeconfig", work / "other"}).err, said));
  EXPECT_TRUE(mentions(rota({"nodes"}).err, said));
  awaitMessage(start({"run", "--image", "any", "--", "work"}), "cannot use the Kubernetes API");
}

TEST_F(RecoveryTest, AControllerStartsWithoutItsClusterOnlyIfItsPodsAreGivenUp) {
  startController();
  const auto job = runningJob();
  killController();
  const Path record = home / "kubernetes/cluster.json";
  EXPECT_TRUE(fails(rota({"up"}), 1, {"needs that cluster", "--namespace " + space, record}));
  std::filesystem::remove(record);
  Site::startController({"--no-local-node", "--node-timeout", "200ms"});
  awaitNode(nodeName, "lost");
  awaitWhy(job, {"--kubeconfig"});

  restartController();
  confirmDeletion(podOf(job, 1));
  endPod(podOf(job, 2), 0);
  await(job, "finished");
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");
  awaitEmptyNamespace();
}

TEST_F(RecoveryTest, AnOutageKillsNothingAndHidesNoChange) {
  expectNoChangeMissed([] {});
}

using SlowRecoveryTest = RecoveryOn<OwnApiLabTest>;

TEST_F(SlowRecoveryTest, AnOutageOfMinutesOutlastsTheWatchsHistory) {
  expectNoChangeMissed([&] {
    // The server keeps what the last 75 s brought, once a hundred newer changes need the room.
    const std::string version = get("pods").fields("metadata.resourceVersion");
    api("POST", "pods",
        "{metadata: {name: noise}, spec: {schedulerName: none, containers: [{name: c, image: "
        "any}]}}");
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(5);
    for (int change = 0;; ++change) {
      ASSERT_LT(std::chrono::steady_clock::now(), end) << "the history does not expire";
      for (int more = 0; more < 10; ++more) {
        api("PATCH", "pods/noise",
            concat(R"({"metadata":{"labels":{"n":"n)", change, "-", more, R"("}}})"));
      }
      const std::string path = "pods?watch=1&timeoutSeconds=2&fieldSelector=metadata.name%3Dnone";
      if (mentions(request("GET", concat(path, "&resourceVersion=", version)).body, {"Expired"})) {
        break;
      }
    }
  });
}

}  // namespace
}  // namespace rota::e2e
