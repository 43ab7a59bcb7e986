#include <csignal>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

class Service : public ControllerTest {
 protected:
  std::string submitService() {
    return submitFile(R"(
kind: service
roles:
  worker:
    resources: {gpu: 1}
    command: echo $$ >$ROTA_ROLE-$ROTA_INDEX.$ROTA_ATTEMPT; exec sleep 600
  front:
    command: echo $$ >$ROTA_ROLE-$ROTA_INDEX.$ROTA_ATTEMPT; exec sleep 600
)");
  }

  void awaitPods(const std::string& job, const Words& pods) {
    until("the service's pods",
          [&] { return show(job)["pods"].each("name attempt state") == pods; });
  }
};

TEST_F(Service, KeepsEachPodUpAlone) {
  const std::string job = submitService();
  processIn("front-0.1");
  ASSERT_EQ(kill(processIn("worker-0.1").pid, SIGKILL), 0);
  awaitPods(job, {"worker-0 2 running", "front-0 1 running"});
  EXPECT_EQ(show(job).fields("state retriesSpent"), "running 0");

  ok({"pause", job});
  await(job, "paused");
  ok({"resume", job});
  awaitPods(job, {"worker-0 3 running", "front-0 2 running"});
  ok({"kill", job});
  await(job, "killed");
  EXPECT_TRUE(isIdle());
}

TEST_F(Service, ScalesWhileTheOthersRunAndAcrossARestart) {
  const std::string job = submitService();
  ok({"scale", job, "worker=3"});
  awaitPods(job, {"worker-0 1 running", "worker-1 1 running", "front-0 1 running"});
  EXPECT_TRUE(mentions(ok({"why", job}), {"3 of 4 pods", "Insufficient gpu"}));

  const ProcessId second = processIn("worker-1.1");
  restartController();
  ok({"scale", job, "worker=1"});
  awaitEnd(second);
  awaitPods(job, {"worker-0 1 running", "front-0 1 running"});
  ok({"scale", job, "worker=2", "front=0"});
  awaitPods(job, {"worker-0 1 running", "worker-1 2 running"});
  EXPECT_TRUE(fails(rota({"scale", job, "back=1"}), 1, {"back", "worker, front"}));
}

TEST_F(Service, IsEnteredAtTheFirstRoleThatHasPods) {
  const std::string job = submitService();
  ok({"scale", job, "worker=0"});
  awaitPods(job, {"front-0 1 running"});
  for (const char* command : {"exec", "ssh"}) {
    EXPECT_EQ(ok({command, job, "--", "printenv", "ROTA_ROLE"}), "front\n");
  }
}

TEST_F(Service, ScalesOnlyToSizesThatItsFrameworkAllows) {
  const std::string job =
      submitFile("{kind: service, framework: dlts, suspend: true, command: 'true'}");
  EXPECT_TRUE(fails(rota({"scale", job, "master=2"}), 2, {"master"}));
  ok({"scale", job, "worker=0"});
}

}  // namespace
}  // namespace rota::e2e
