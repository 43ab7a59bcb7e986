// Queues that leave placement to another scheduler. Only kube-scheduler itself is in the lab.

#include "test/kube/launcher_fixture.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

class GangsTest : public LauncherTest<ApiTierTest> {
 protected:
  void SetUp() override {
    LauncherTest::SetUp();
    nodes = {addNode(), addNode()};
    config = R"(
queues:
  default: {}
  kube-scheduler: {kubernetes: {placement: kube-scheduler}}
  volcano: {kubernetes: {placement: volcano}}
  scheduler-plugins: {kubernetes: {placement: scheduler-plugins}}
  kueue: {kubernetes: {placement: kueue, schedulerQueue: team, schedulerName: absent}}
)";
  }

  /// Returns the path of its collection.
  std::string installGroups(const std::string& group, const std::string& version) const {
    const Path file =
        Path(sourceDir()).parent_path() / "shared/samples/crds" / (group + "_podgroups.yaml");
    if (!std::filesystem::exists(file)) {
      skipTest(file.string() + " is absent");
    }
    std::string path = concat("/apis/", group, "/", version, "/namespaces/", space, "/podgroups");
    request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            *local::readFile(file));
    until("the PodGroups to be served", [&] { return exists(path); });
    return path;
  }

  void expectAGroupThatCanBeUpdated(const std::string& queue, const std::string& groups,
                                    const std::string& marks, const std::string& mark) {
    startController();
    const auto job = submitFile(concat("{image: any, queue: ", queue, R"(, replicas: 2,
        resources: {cpu: 0.25, gpu: 2}, kubernetes: {minResources: {cpu: 99.5, gpu: 64}}})"));
    const Words pods = awaitPods(job, 2);
    const std::string name = names(groups).at(0);
    const std::string group = concat(groups, "/", name);
    const std::string uid = get(group).fields("metadata.uid");
    EXPECT_EQ(get(group).fields("spec.minMember spec.minResources"),
              R"(2 {"cpu":"99500m","nvidia.com/gpu":"64"})");
    for (const std::string& pod : pods) {
      EXPECT_EQ(get("pods/" + pod).fields("status.phase"), "Pending");
      EXPECT_EQ(get("pods/" + pod)["metadata"][marks].member(mark).text(), name);
    }
    EXPECT_EQ(conditionsOf(show(job)), Words{"Created"});

    ok({"update", job, "minResources=cpu=0.1"});
    awaitObject(group, "spec.minResources", R"({"cpu":"100m"})");
    restartController();
    ok({"update", job, "minResources=none"});
    awaitObject(group, "spec.minResources", R"({"cpu":"500m","nvidia.com/gpu":"4"})");
    EXPECT_EQ(get(group).fields("metadata.uid"), uid);

    // One is bound while no controller watches.
    bindPod(pods[0], nodes[0]);
    killController();
    bindPod(pods[1], nodes[1]);
    startController();
    for (const std::string& pod : pods) {
      runPod(pod);
    }
    await(job, "running");
    EXPECT_EQ(show(job)["pods"].each("node"), nodes);
    EXPECT_EQ(node(nodes[1]).fields("capacity.gpu free.gpu"), "4 2");
    for (const std::string& pod : pods) {
      endPod(pod, 0);
    }
    await(job, "finished");
    until("the group to go", [&] { return !exists(group); });
    awaitEmptyNamespace();
  }

  Words nodes;
};

TEST_F(GangsTest, VolcanosGroupComesFirstAndCanBeUpdated) {
  expectAGroupThatCanBeUpdated("volcano", installGroups("scheduling.volcano.sh", "v1beta1"),
                               "annotations", "scheduling.k8s.io/group-name");
}

TEST_F(GangsTest, SchedulerPluginsGroupComesFirstAndCanBeUpdated) {
  expectAGroupThatCanBeUpdated("scheduler-plugins",
                               installGroups("scheduling.x-k8s.io", "v1alpha1"), "labels",
                               "scheduling.x-k8s.io/pod-group");
}

TEST_F(GangsTest, KueuesPodsNameTheirGroupAndAKillReachesOneBoundUnseen) {
  Proxy& proxy = proxyApi();
  startController();
  const auto job = submitInImage("work", {"--queue", "kueue", "--replicas", "2"});
  const Words pods = awaitPods(job, 2);
  for (const std::string& pod : pods) {
    const Json metadata = get("pods/" + pod)["metadata"];
    EXPECT_EQ(metadata["labels"].member("kueue.x-k8s.io/queue-name").text(), "team");
    EXPECT_TRUE(pod.starts_with(metadata["labels"].member("kueue.x-k8s.io/pod-group-name").text()));
    EXPECT_EQ(metadata["annotations"].member("kueue.x-k8s.io/pod-group-total-count").text(), "2");
  }
  proxy.refuse();
  restartController();
  ok({"kill", job});
  bindPod(pods[0], nodes[0]);
  proxy.mend();
  confirmDeletion(pods[0]);
  await(job, "killed");
  awaitEmptyNamespace();
}

TEST_F(GangsTest, FiveGpusOfFourAreInsufficientInEveryMode) {
  installGroups("scheduling.volcano.sh", "v1beta1");
  installGroups("scheduling.x-k8s.io", "v1alpha1");
  startController();
  for (const char* queue : {"default", "kube-scheduler", "volcano", "scheduler-plugins", "kueue"}) {
    SCOPED_TRACE(queue);
    const auto job = submitInImage("work", {"--queue", queue, "--gpus", "5"});
    awaitWhy(job, {"Insufficient nvidia.com/gpu"});
    if (queue == std::string("kube-scheduler")) {
      awaitWhy(job, {"Unschedulable"});
    }
    ok({"kill", job});
    await(job, "killed");
  }
  awaitEmptyNamespace();
}

TEST_F(GangsTest, SuspendedJobsAndThoseManagedElsewhereCreateNothing) {
  const auto groups = installGroups("scheduling.volcano.sh", "v1beta1");
  startController();
  const auto suspended = submitInImage("work", {"--queue", "volcano", "--suspend"});
  submitFile("{image: any, queue: volcano, managedBy: kueue.x-k8s.io/multikueue}");
  const auto later = runningJob({"--queue", "kube-scheduler"});
  endPod(podOf(later), 0);
  await(later, "finished");
  awaitEmptyNamespace();
  EXPECT_EQ(names(groups), Words{});

  ok({"resume", suspended});
  awaitPods(suspended, 1);
  EXPECT_EQ(names(groups).size(), 1U);
  ok({"pause", suspended});
  awaitEmptyNamespace();
  until("the group to go", [&] { return names(groups).empty(); });
}

using SlowGangsTest = LauncherTest<OwnApiLabTest>;

TEST_F(SlowGangsTest, WithoutItsGroupsKindAJobWaitsAndHasNoPod) {
  addNode();
  config = "queues: {default: {kubernetes: {placement: volcano}}}";
  startController();
  const auto job = submitInImage("work");
  awaitWhy(job, {"does not serve", "scheduling.volcano.sh"});
  EXPECT_EQ(names("pods"), Words{});
  ok({"kill", job});
  await(job, "killed");
  awaitEmptyNamespace();
}

}  // namespace
}  // namespace rota::e2e
