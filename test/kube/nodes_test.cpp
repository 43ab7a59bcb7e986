// How Kubernetes' nodes appear in Rota, and what follows from their changes.

#include <chrono>
#include <csignal>

#include "test/kube/launcher_fixture.h"

namespace rota::e2e {
namespace {

class MirrorTest : public LauncherTest<ApiTierTest> {
 protected:
  void addForeignPod(const std::string& name, const std::string& node, int gpus) const {
    api("POST", "pods",
        concat("{metadata: {name: ", name, "}, spec: {nodeName: ", node,
               ", containers: [{name: c, image: any, resources: {requests: {cpu: 1500m}, limits: "
               "{nvidia.com/gpu: ",
               gpus, "}}}]}}"));
  }

  /// Has later controllers act as a service account with all rights in the namespace, and no other.
  void useNamespaceRights() {
    kubectl({"create", "rolebinding", "rota", "--clusterrole=admin",
             concat("--serviceaccount=", space, ":default")});
    write("limited", kubectl({"config", "view", "--minify", "--flatten"}));
    kubeconfig = work / "limited";
    const std::string token = linesOf(kubectl({"create", "token", "default"})).at(0);
    kubectl({"--kubeconfig", kubeconfig, "config", "set-credentials", "limited", "--token", token});
    kubectl({"--kubeconfig", kubeconfig, "config", "set-context", "--current", "--user=limited"});
  }
};

TEST_F(MirrorTest, ANodeOffersWhatOthersLeaveAndFollowsItsObject) {
  const auto name = addNode(R"({"metadata":{"labels":{"chip":"A100","rack":"r1"}},
      "status":{"allocatable":{"example.com/fpga":"2"},"capacity":{"example.com/fpga":"2"}}})");
  const std::string path = "/api/v1/nodes/" + name;
  addForeignPod("other", name, 3);
  startController();
  awaitNodeFields(name, "state capacity.cpu capacity.gpu labels.rack", "ready 6.5 1 r1");
  EXPECT_EQ(node(name)["capacity"].member("example.com/fpga").text(), "2");

  const auto job = submitInImage("work", {"--gpus", "2", "--gpu-type", "A100"});
  api("PATCH", path, R"({"spec":{"unschedulable":true}})");
  awaitNode(name, "draining");
  api("PATCH", path,
      R"({"spec":{"unschedulable":false,"taints":[{"key":"fans","effect":"NoSchedule"}]}})");
  awaitWhy(job, {"taint"});
  api("PATCH", path, R"({"spec":{"taints":null}})");

  kubernetesConfig = {"gpuTypeLabel: chip"};
  controllerFlags();
  controller->signal(SIGHUP);
  awaitWhy(job, {"pods that are not Rota's hold the room"});
  endPod("other", 0);
  awaitObject("pods/" + podOf(job), "spec.nodeName", name);
  awaitNodeFields(name, "capacity.cpu capacity.gpu free.gpu", "8 4 2");
}

TEST_F(MirrorTest, OthersPodsAreLoggedAboutOnceASecond) {
  const auto name = addNode();
  startController();
  awaitNode(name, "ready");
  const auto begin = std::chrono::steady_clock::now();
  for (int pod = 1; pod <= 5; ++pod) {
    addForeignPod(concat("other", pod), name, 0);
    addNode();  // Its report must not hurry the first node's.
  }
  awaitNodeFields(name, "capacity.cpu", "0.5");
  const auto reports = std::ssize(events().where("type", "NodeResized").items());
  EXPECT_LE(reports, 1 + (std::chrono::steady_clock::now() - begin) / std::chrono::seconds(1));
}

TEST_F(MirrorTest, ALostNodesPodIsLetGoAndHoldsItsRoomUntilItHasEnded) {
  const auto first = addNode();
  startController({"--node-timeout", "300ms"});
  const auto job = runningJob({"--gpus", "4"});
  const auto second = addNode();
  setNodeReady(first, false);
  awaitNode(first, "lost");

  const std::string old = "pods/" + podOf(job, 1);
  awaitObject("pods/" + podOf(job, 2), "spec.nodeName", second);
  awaitObject(old, "metadata.deletionGracePeriodSeconds", "30");
  EXPECT_FALSE(get(old).has("metadata.finalizers"));
  EXPECT_FALSE(mentions(get(old).fields("metadata.labels"), {"rota/member"}));
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");

  setNodeReady(first, true);
  awaitNodeFields(first, "state free.gpu", "ready 0");
  confirmDeletion(podOf(job, 1));
  awaitNodeFields(first, "free.gpu", "4");
  api("DELETE", "/api/v1/nodes/" + first);
  awaitNode(first, "lost");
}

TEST_F(MirrorTest, LosingTheRaceForANodeIsAFreeRequeue) {
  const auto first = addNode();
  // The quota holds Rota's pod back until the other has taken the node.
  api("POST", "resourcequotas", "{metadata: {name: gate}, spec: {hard: {services: 0}}}");
  startController();
  const auto job = submitInImage("work", {"--gpus", "4"});
  awaitWhy(job, {"quota"});
  addForeignPod("other", first, 1);
  const auto second = addNode();
  api("DELETE", "resourcequotas/gate");

  awaitObject("pods/" + podOf(job, 2), "spec.nodeName", second);
  api("PATCH", "pods/" + podOf(job, 2) + "/status",
      R"({"status":{"phase":"Failed","reason":"OutOfcpu","message":"Node didn't have enough"}})");
  awaitShown(job, "pods.0.reason retriesSpent", "Outraced 0");
  const Words ends = eventsOf(job, "AttemptEnded", "reason exit.message");
  EXPECT_TRUE(mentions(ends.at(0), {"Outraced", "Insufficient nvidia.com/gpu"}));
  EXPECT_TRUE(mentions(ends.at(1), {"Outraced", "OutOfcpu"}));
}

TEST_F(MirrorTest, ANameThatAnAgentHoldsIsSkipped) {
  startController();
  startAgent(space + "-1");
  const auto name = addNode();
  awaitMessage(*controller, "node " + name + " is left out");
  EXPECT_EQ(node(name).fields("state capacity.cpu"), "ready 4");
}

TEST_F(MirrorTest, RightsInTheNamespaceAloneLeavePlacementToKubernetes) {
  addNode();
  useNamespaceRights();
  config = "queues: {default: {}, theirs: {kubernetes: {placement: kube-scheduler}}}";
  startController();
  awaitWhy(submitInImage("work"), {"may not list the cluster's nodes", "kube-scheduler"});
  awaitMessage(*controller, "cannot see what others hold");

  const auto job = runningJob({"--queue", "theirs"});
  endPod(podOf(job), 0);
  await(job, "finished");
  awaitEmptyNamespace();
}

}  // namespace
}  // namespace rota::e2e
