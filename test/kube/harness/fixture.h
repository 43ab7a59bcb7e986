#pragma once

// Tests on a real cluster. Derive a suite from one of the four classes at the end.

#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/proxy.h"
#include "test/kube/harness/lab.h"

namespace rota::e2e {

/// On every node: bash, coreutils, nc, ssh and sshd, and the users root and `user` (1000).
inline const std::string kImage = "kube-lab.test/workload:1";

/// A Site with a cluster, and a new namespace in it. The test starts the controller.
class KubeTest : public SiteTest {
 public:
  ~KubeTest() noexcept override = default;  // The proxy's may throw.

 protected:
  KubeTest(Tier tier, bool ownLab) : tier_(tier), ownLab_(ownLab) {}
  void SetUp() override;
  void TearDown() override;

  // The controller.

  /// With `kubeconfig`, the namespace and the config, and no local node.
  void startController(const Words& flags = {});
  void restartController(const Words& flags = {});

  /// What startController() passes. It writes the config's file, rota.yaml, anew.
  Words controllerFlags() const;

  /// Site::submit(), in kImage. In tier node it asks for little CPU, so that no other test
  /// outraces it.
  std::string submitInImage(const std::string& script, const Words& flags = {}) const;

  /// Has later controllers reach the API through a proxy, for the test to cut() or refuse().
  Proxy& proxyApi();

  // The cluster, as its admin. A path that does not begin with a slash is below
  // /api/v1/namespaces/SPACE/, as in "pods/NAME". These start no program, so they can be polled.

  struct Reply {
    long code;
    std::string body;
  };

  /// A PATCH is a JSON merge patch. Any other body may be YAML.
  Reply request(const std::string& method, const std::string& path,
                const std::string& body = "") const;

  /// Throws unless it succeeds.
  Json api(const std::string& method, const std::string& path, const std::string& body = "") const;
  Json get(const std::string& path) const { return api("GET", path); }
  bool exists(const std::string& path) const { return request("GET", path).code == 200; }

  /// The names of a collection's items.
  Words names(const std::string& path) const { return get(path)["items"].each("metadata.name"); }

  /// Waits until the job has `count` pods, and returns their names.
  Words awaitPods(const std::string& job, std::size_t count) const;

  /// Waits until the object has this text in its `fields`, as in Json::fields().
  void awaitObject(const std::string& path, const std::string& fields,
                   const std::string& text) const;

  /// The pods, Services, Secrets and ConfigMaps that are left, as KIND/NAME.
  Words leftovers() const;
  void awaitEmptyNamespace() const;

  /// In the namespace. kubectl() throws if it fails, and returns its stdout.
  Invocation kubectlInvocation(const Words& arguments) const;
  std::string kubectl(const Words& arguments) const;
  Json kubectlJson(const Words& arguments) const {
    return Json(kubectl(arguments + Words{"-ojson"}));
  }

  // Playing nodes and their kubelets, in tier api.

  /// A Ready node of 8 CPUs, 32Gi, 110 pods and 4 GPUs, for this test's controllers alone. Returns
  /// its name, SPACE-1 and so on. `patch` is merged into it, as {"status":{"allocatable":{...}}}.
  std::string addNode(const std::string& patch = "");

  void setNodeReady(const std::string& node, bool ready) const;

  /// As a scheduler does.
  void bindPod(const std::string& pod, const std::string& node) const;

  // These wait until the pod is bound, and then report its containers' state.
  void holdPod(const std::string& pod, const std::string& reason,
               const std::string& message = "") const;
  void runPod(const std::string& pod) const;
  void endPod(const std::string& pod, int code, const std::string& reason = "") const;

  /// Waits until the pod is being deleted, ends it with `code` if it has not ended, and lets it go.
  void confirmDeletion(const std::string& pod, int code = 143) const;

  std::optional<Lab> lab;
  std::string space;  ///< The namespace.

  // For the controllers that are started from now on.
  Path kubeconfig;
  std::string config;      ///< YAML, without the key `kubernetes` at its top.
  Words kubernetesConfig;  ///< The entries of that key, as in "toolsImage: NAME".
  bool withLocalNode = false;

 private:
  void reportContainers(const std::string& pod, const std::string& phase,
                        const std::string& state) const;
  Path adminSocket() const;
  void cleanCluster() const;

  Tier tier_;
  bool ownLab_;
  Words nodes_;
  std::optional<Proxy> proxy_;
  mutable std::unique_ptr<Child> adminProxy_;
};

/// No pod runs. There are no nodes but those of addNode(), so the test may do anything to them.
class ApiTierTest : public KubeTest {
 protected:
  ApiTierTest() : KubeTest(Tier::api, false) {}
};

/// Pods run, on nodes that other tests use at the same time.
class NodeTierTest : public KubeTest {
 protected:
  NodeTierTest() : KubeTest(Tier::node, false) {}
};

// For Slow* suites that break the cluster: each test starts a lab, which takes 10 to 20 s.

class OwnApiLabTest : public KubeTest {
 protected:
  OwnApiLabTest() : KubeTest(Tier::api, true) {}
};

class OwnNodeLabTest : public KubeTest {
 protected:
  OwnNodeLabTest() : KubeTest(Tier::node, true) {}
};

}  // namespace rota::e2e
