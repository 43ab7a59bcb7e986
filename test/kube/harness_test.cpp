// What the other tests rely on.

#include "test/kube/harness/fixture.h"

namespace rota::e2e {
namespace {

using PlayedKubelet = ApiTierTest;

TEST_F(PlayedKubelet, TakesAPodThroughItsLife) {
  const std::string node = addNode(R"({"status":{"allocatable":{"cpu":"2"}}})");
  EXPECT_EQ(get("/api/v1/nodes/" + node).fields("status.allocatable.cpu"), "2");
  api("POST", "pods",
      concat("{metadata: {name: a, finalizers: [rota.test/held]}, spec: {restartPolicy: Never, "
             "nodeSelector: {rota-test: ",
             space, "}, containers: [{name: main, image: none}]}}"));
  holdPod("a", "ErrImagePull", "no \"none\"\n");
  EXPECT_EQ(get("pods/a").fields("spec.nodeName status.containerStatuses.0.state.waiting.message"),
            node + " no \"none\"\n");
  runPod("a");
  api("DELETE", "pods/a");
  confirmDeletion("a");
  EXPECT_EQ(
      get("pods/a").fields("status.phase status.containerStatuses.0.state.terminated.exitCode"),
      "Failed 143");
  EXPECT_EQ(leftovers(), Words{"pods/a"});
}

TEST_F(PlayedKubelet, TheProxyTakesTheApiAway) {
  Proxy& proxy = proxyApi();
  const Invocation probe =
      kubectlInvocation({"--kubeconfig", kubeconfig, "get", "--raw", "/readyz"});
  EXPECT_EQ(Child(probe).finish().out, "ok");
  proxy.refuse();
  EXPECT_EQ(Child(kubectlInvocation({"--kubeconfig", kubeconfig, "--request-timeout=1s", "get",
                                     "--raw", "/readyz"}))
                .finish()
                .code,
            1);
  proxy.mend();
  EXPECT_EQ(Child(probe).finish().out, "ok");
}

}  // namespace
}  // namespace rota::e2e
