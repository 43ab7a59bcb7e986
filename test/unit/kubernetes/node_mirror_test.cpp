#include "plugins/kubernetes/nodes/node_mirror.h"

#include <gtest/gtest.h>

#include "core/wording.h"

namespace rota::kube {
namespace {

std::string requestsIn(const std::string& spec) {
  return formatResources(requestsOfPod(JsonView(*JsonView::parse(R"({"spec":)" + spec + "}"))));
}

std::string asking(const std::string& requests, const std::string& more = "") {
  return concat(R"({"resources":{"requests":{)", requests, "}}", more, "}");
}

std::shared_ptr<const Json> tenant(const std::string& uid, const std::string& phase = "Running") {
  return JsonView::parse(concat(R"({"metadata":{"uid":")", uid, R"("},"status":{"phase":")", phase,
                                R"("},"spec":{"nodeName":"n1","containers":[)",
                                asking(R"("cpu":"3","amd.com/gpu":"1")"), "]}}"));
}

TEST(PodRequests, AreCountedAsTheSchedulerDoes) {
  const std::string main = asking(R"("cpu":"1","memory":"1Gi")");
  const std::string sidecar = asking(R"("cpu":"500m")", R"(,"restartPolicy":"Always")");
  const std::string init = asking(R"("cpu":"2")");
  const auto withInit = [&](const std::string& list) {
    return requestsIn(concat(R"({"containers":[)", main, R"(],"initContainers":[)", list, "]}"));
  };
  EXPECT_EQ(withInit(sidecar), "cpu 1.5, memory 1Gi");
  EXPECT_EQ(withInit(init + "," + sidecar), "cpu 2, memory 1Gi");
  EXPECT_EQ(withInit(sidecar + "," + init), "cpu 2.5, memory 1Gi");
  EXPECT_EQ(requestsIn(concat(R"({"overhead":{"cpu":"250m"},"resources":{"requests":{"cpu":"4"}},)",
                              R"("containers":[)", main, ",", main, "]}")),
            "cpu 4.25, memory 2Gi");
}

TEST(NodeMirror, OffersWhatIsNeitherBookedNorOver) {
  const KubernetesConfig config{.gpuResource = "amd.com/gpu", .gpuTypeLabel = "chip"};
  NodeMirror mirror;
  mirror.nodeChanged(JsonView(*JsonView::parse(R"({
      "metadata": {"name": "n1", "labels": {"chip": "MI300", "node": "other"}},
      "spec": {"taints": [{"key": "soft", "effect": "PreferNoSchedule"}]},
      "status": {"allocatable": {"cpu": "4", "memory": "1Gi", "pods": "10", "amd.com/gpu": "2"}}})")));
  const auto info = [&] {
    return nodeInfoOf("n1", *mirror.find("n1"), mirror.loadOn("n1"), config);
  };
  EXPECT_EQ(info().labels, (std::vector<Variable>{{"chip", "MI300"}}));
  EXPECT_EQ(info().gpus, (std::vector<Gpu>{{0, "MI300"}, {1, "MI300"}}));
  EXPECT_TRUE(info().kubernetes->taints.empty());

  mirror.podChanged(JsonView(*tenant("a")), std::nullopt);
  mirror.podChanged(JsonView(*tenant("b")), std::nullopt);
  EXPECT_EQ(info().capacity, (Resources{.memory = 1 << 30}));
  EXPECT_EQ(info().kubernetes->heldByOthers, (Resources{.cpu = 4000, .gpu = 2000}));
  EXPECT_EQ(info().kubernetes->pods, 8U);

  mirror.takeChanged();
  mirror.podChanged(JsonView(*tenant("a")), std::nullopt);
  EXPECT_TRUE(mirror.takeChanged().empty());

  // A new list lacks b, and has one of Rota's that asks for more than its booking.
  mirror.beginPods();
  mirror.podChanged(JsonView(*tenant("a", "Succeeded")), std::nullopt);
  mirror.podChanged(JsonView(*tenant("c")), Resources{.cpu = 2500, .custom = {{"amd.com/gpu", 1}}});
  mirror.endPods();
  EXPECT_EQ(info().kubernetes->heldByOthers, (Resources{.cpu = 500}));
  EXPECT_EQ(info().kubernetes->pods, 10U);

  mirror.beginNodes();
  mirror.endNodes();
  EXPECT_EQ(mirror.find("n1"), nullptr);
}

}  // namespace
}  // namespace rota::kube
