// Rota as deploy/chart installs it.

#include "test/e2e/harness/programs.h"
#include "test/kube/harness/fixture.h"
#include "test/kube/tools_image.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

class Chart : public NodeTierTest {
 protected:
  void SetUp() override {
    NodeTierTest::SetUp();
    NEED_PROGRAM(helm_);
    if (lab->isForeign()) {
      GTEST_SKIP() << "its volume is a folder of this machine";
    }
    own = space + "-rota";
    ownPods = concat("/api/v1/namespaces/", own, "/pods");
  }

  void TearDown() override {
    if (!own.empty()) {
      if (HasFailure()) {
        std::cerr << Child(kubectlInvocation({"-n", own, "describe", "pods"})).finish().out
                  << Child(kubectlInvocation({"-n", own, "logs", "deploy/rota"})).finish().out;
      }
      helm({"uninstall", "rota"});
      until("the controller's end", [this] { return names(ownPods).empty(); });
      request("DELETE", concat("/api/v1/namespaces/", own, "/persistentvolumeclaims"));
      request("DELETE", "/api/v1/persistentvolumes/" + space);
    }
    NodeTierTest::TearDown();
  }

  Result helm(const Words& arguments) const {
    Invocation invocation = Lab::command(
        Words{helm_, "--kubeconfig", lab->kubeconfig(), "--namespace", own} + arguments);
    invocation.env["HOME"] = invocation.directory = work;
    return Child(std::move(invocation)).finish();
  }

  std::string controllerImage() const {
    const Path bin = binDir();
    const Path recipe = sourceDir() + "/deploy/images/controller";
    return lab->image("rota", {bin / "rotad", bin / "rota", recipe},
                      [&](const std::string& reference, const Path& archive) {
                        return Words{recipe, bin, reference, archive};
                      });
  }

  /// The lab has no provisioner.
  void provideVolume() const {
    std::filesystem::create_directory(root / "volume");
    api("POST", "/api/v1/persistentvolumes",
        concat("metadata: {name: ", space, "}\nspec:\n  storageClassName: ", space,
               "\n  local: {path: ", (root / "volume").string(), R"(}
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  nodeAffinity:
    required: {nodeSelectorTerms: [matchExpressions: [{key: kubernetes.io/os, operator: Exists}]]}
)"));
  }

  /// Installs or upgrades it, with these values beside those that every test needs.
  testing::AssertionResult release(const std::string& verb, const std::string& values,
                                   const Words& flags = {}) const {
    write("values.yaml", concat("image: ", controllerImage(), "\njobs: {namespace: ", space,
                                ", createNamespace: false}\nvolume: {storageClass: ", space,
                                "}\nremote: {enabled: true}\n", values));
    const Result result =
        helm(Words{verb, "rota", chart, "--create-namespace", "-f", "values.yaml"} + flags);
    return testing::AssertionResult(result.code == 0) << result;
  }

  void connectAsAda(const std::string& pod) {
    write("ada.pem",
          kubectl({"-n", own, "exec", pod, "--", "rota", "credential", "create", "--user", "ada"}));
    env["ROTA_CREDENTIAL"] = work / "ada.pem";
    env["ROTA_ADDRESS"] =
        get(concat("/api/v1/namespaces/", own, "/services/rota")).fields("spec.clusterIP") +
        ":7450";
    awaitService();
  }

  void awaitService() const {
    until("the Service", [this] { return rota({"status"}).code == 0; });
  }

  std::string awaitReadyController(const std::string& other = "") const {
    std::string name;
    until("a ready controller", [&] {
      for (const Json& pod : get(ownPods)["items"].items()) {
        name = pod.fields("metadata.name");
        const char* ready = "status.containerStatuses.0.ready";
        if (name != other && pod.has(ready) && pod.fields(ready) == "true") {
          return true;
        }
      }
      return false;
    });
    return name;
  }

  std::string leaseHolder() const {
    return get(concat("/apis/coordination.k8s.io/v1/namespaces/", space, "/leases/rota"))
        .fields("spec.holderIdentity");
  }

  bool controllerMay(const std::string& verb, const std::string& resource,
                     const std::string& where) const {
    return api("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
               concat("spec: {user: 'system:serviceaccount:", own,
                      ":rota', resourceAttributes: {verb: ", verb, ", resource: ", resource,
                      ", namespace: '", where, "'}}"))
               .fields("status.allowed") == "true";
  }

  const std::string chart = sourceDir() + "/deploy/chart";
  std::string own;  ///< The controller's namespace.
  std::string ownPods;

 private:
  Path helm_ = testPrograms() / "helm/bin/helm";
};

TEST_F(Chart, TheNextControllerFinishesTheJobOfOneThatWasDeleted) {
  EXPECT_TRUE(fails(helm({"template", "rota", chart}), 1, {"set image"}));
  EXPECT_TRUE(fails(helm({"template", "rota", chart, "--set", "image=a,jobs.namespace=" + own}), 1,
                    {"could mount its volume"}));

  provideVolume();
  ASSERT_TRUE(release("install", R"(
config:
  queues: {default: {env: {GREETING: "it's $HOME"}}}
  kubernetes: {accounts: {ada: {uid: 1000}}}
)"));
  const std::string first = awaitReadyController();
  EXPECT_TRUE(leaseHolder().starts_with(first));
  EXPECT_TRUE(controllerMay("create", "pods", space));
  EXPECT_FALSE(controllerMay("create", "pods", own));
  EXPECT_FALSE(controllerMay("get", "secrets", own));
  EXPECT_FALSE(controllerMay("patch", "nodes", ""));

  connectAsAda(first);
  const std::string job = submitInImage(
      R"(echo "$GREETING" $(id -u); until [ -e /tmp/go ]; do sleep 0.1; done; echo done)");
  await(job, "running");

  api("DELETE", concat(ownPods, "/", first));
  const std::string second = awaitReadyController(first);
  EXPECT_TRUE(leaseHolder().starts_with(second));
  awaitService();
  // The job's end may take the command with it.
  until("the job's release", [&] {
    rota({"exec", job, "--", "touch", "/tmp/go"});
    return show(job).fields("state") != "running";
  });
  await(job, "finished");
  EXPECT_EQ(rota({"logs", job}), (Result{0, "it's $HOME 1000\ndone\n", ""}));
  EXPECT_EQ(show(job).fields("pods.0.attempt retriesSpent"), "1 0");
  awaitEmptyNamespace();
  EXPECT_FALSE(mentions(kubectl({"-n", own, "logs", second}), {"forbidden"}));
}

using SlowChart = Chart;

TEST_F(SlowChart, ItsFewestRightsCoverEachWayIntoAPodAndAnUpgradeStopsNoJob) {
  const Words fewest{"--set", "jobs.watchOtherPods=false"};
  const std::string values =
      concat("config:\n  kubernetes: {defaultUid: 1000, toolsImage: '", toolsImageIn(*lab), "'}\n");
  provideVolume();
  ASSERT_TRUE(release("install", values, fewest));
  const std::string first = awaitReadyController();
  EXPECT_FALSE(controllerMay("list", "pods", ""));
  connectAsAda(first);

  write("input", "attached\n");
  Invocation cat =
      invocation({"rota", "run", "-i", "--image", kImage, "--cpus", "0.01", "--", "cat"});
  cat.input = work / "input";
  EXPECT_EQ(Child(cat).finish().out, "attached\n");

  const std::string job = submitInImage("sleep 600", {"--env", "KEPT=secret"});
  await(job, "running");
  ok({"endpoint", "add", job, "ssh", "--wait"});
  EXPECT_EQ(ok({"ssh", job, "--", "echo $KEPT"}), "secret\n");
  EXPECT_FALSE(mentions(kubectl({"-n", own, "logs", first}), {"forbidden"}));

  ASSERT_TRUE(release("upgrade", values + "  queues: {default: {}, added: {}}\n", fewest));
  awaitReadyController(first);
  awaitService();
  EXPECT_TRUE(mentions(ok({"queues"}), {"added"}));
  EXPECT_EQ(show(job).fields("state pods.0.attempt"), "running 1");
  ok({"kill", job});
  await(job, "killed");
  awaitEmptyNamespace();
}

}  // namespace
}  // namespace rota::e2e
