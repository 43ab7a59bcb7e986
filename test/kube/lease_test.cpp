// Only one controller acts, and its probes say which.

#include <csignal>

#include "test/kube/harness/fixture.h"

namespace rota::e2e {
namespace {

class Leases : public ApiTierTest {
 protected:
  static Words leaseFor(const std::string& duration) {
    return {"--lease", "rota", "--lease-duration", duration};
  }

  /// For the same home. Returns once it waits.
  std::unique_ptr<Child> startRival() {
    kubeconfig = lab->kubeconfig();
    auto rival = std::make_unique<Child>(
        invocation(Words{"rotad", "--home", home} + controllerFlags() + leaseFor("60s")));
    awaitMessage(*rival, "holds it");
    return rival;
  }

  std::string leasePath() const {
    return concat("/apis/coordination.k8s.io/v1/namespaces/", space, "/leases/rota");
  }

  /// The HTTP status of /healthz, /readyz and /metrics.
  std::string probe(const Child& daemon) const {
    const std::string said = daemon.err();
    const std::size_t start = said.find("http://");
    const std::string base = said.substr(start, said.find('/', start + 7) - start);
    return Child(Lab::command({"curl", "-s", "--noproxy", "*", "-w", "%{stderr}%{http_code} ",
                               base + "/healthz", base + "/readyz", base + "/metrics"}))
        .finish()
        .err;
  }
};

TEST_F(Leases, ARivalWaitsAndTakesOverAtOnceAfterACleanStop) {
  addNode();
  startController(leaseFor("10m"));
  const std::string job = submitInImage("true");
  const std::string pod = awaitPods(job, 1)[0];
  const auto rival = startRival();
  EXPECT_EQ(probe(*controller), "200 200 200 ");
  EXPECT_EQ(probe(*rival), "200 503 503 ");

  controller->signal(SIGTERM);
  EXPECT_EQ(controller->finish().code, 0);
  awaitMessage(*rival, " serves ");
  EXPECT_EQ(probe(*rival), "200 200 200 ");
  EXPECT_EQ(get(leasePath()).fields("spec.leaseTransitions"), "1");
  endPod(pod, 0);
  await(job, "finished");
}

TEST_F(Leases, AHolderThatIsCutOffEndsBeforeARivalBegins) {
  Proxy& proxy = proxyApi();
  startController(leaseFor("4s"));
  const auto rival = startRival();
  const std::string taken = get(leasePath()).fields("spec.renewTime");
  until("a renewal", [&] { return get(leasePath()).fields("spec.renewTime") != taken; });
  proxy.cut();
  awaitMessage(*rival, "holding the Lease");
  ASSERT_TRUE(controller->hasEnded());
  EXPECT_TRUE(fails(controller->finish(), 1, {"the Lease rota could not be renewed"}));
  awaitMessage(*rival, " serves ");
}

TEST_F(Leases, AFrozenHolderIsKilledBeforeARivalBegins) {
  startController(leaseFor("3s"));
  const auto rival = startRival();
  controller->signal(SIGSTOP);
  awaitMessage(*rival, "holding the Lease");
  ASSERT_TRUE(controller->hasEnded());
  EXPECT_EQ(controller->finish().code, 128 + SIGKILL);
  awaitMessage(*rival, " serves ");
}

TEST_F(Leases, AHolderEndsWhenItsLeaseIsGivenToAnother) {
  startController(leaseFor("6s"));
  api("PATCH", leasePath(), R"({"spec":{"holderIdentity":"another"}})");
  EXPECT_TRUE(fails(controller->finish(), 1, {"taken by another"}));
  EXPECT_EQ(get(leasePath()).fields("spec.holderIdentity"), "another");
}

TEST_F(Leases, OneThatCannotBeHadLeavesTheHomeAlone) {
  const Words rotad{"rotad", "--home", home};
  EXPECT_TRUE(fails(run(rotad + controllerFlags() + Words{"--lease", "No Name"}), 1,
                    {"cannot take the Lease No Name", "Invalid value"}));
  EXPECT_TRUE(fails(run(rotad + Words{"--lease", "rota"}), 2, {"--kubeconfig"}));
  EXPECT_TRUE(fails(run(rotad + controllerFlags() + leaseFor("1s")), 2, {"at least 3s"}));
  EXPECT_FALSE(std::filesystem::exists(home));
}

}  // namespace
}  // namespace rota::e2e
