// Which pods `logs` and `run` show, and what `scale` does to that.

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using DecidingPod = ControllerTest;
using ServiceOutput = ControllerTest;

TEST_F(DecidingPod, IsShownAloneUnlessAllAreAskedFor) {
  const std::string script =
      "echo pod $ROTA_INDEX; touch $ROTA_INDEX; until [ -e 1 ]; do sleep 0.01; done";
  EXPECT_EQ(rota({"run", "--success", "lead", "--replicas", "2", "--", "sh", "-c", script}),
            (Result{0, "pod 0\n", ""}));
  EXPECT_EQ(ok({"logs", "1"}), "pod 0\n");
  EXPECT_EQ(ok({"logs", "1", "--pod", "worker-1"}), "pod 1\n");
  EXPECT_EQ(ok({"logs", "1", "--all-pods"}), "[worker-0] pod 0\n[worker-1] pod 1\n");
}

TEST_F(DecidingPod, IsAlsoTheOnlyOneThatIsNoDaemon) {
  write("job.yaml", R"(roles:
    helper: {daemon: true, command: "echo helps; touch ready; exec sleep 600"}
    main: {command: "until [ -e ready ]; do sleep 0.01; done; echo works"})");
  EXPECT_EQ(ok({"run", "job.yaml"}), "works\n");
  EXPECT_TRUE(mentions(ok({"run", "--all-pods", "job.yaml"}), {"[main-0] works"}));
}

TEST_F(ServiceOutput, FollowsPodsThroughScaling) {
  Child running = start({"run", "--kind", "service", "--", "sh", "-c",
                         "echo up $ROTA_INDEX $ROTA_ATTEMPT; exec sleep 600"});
  running.awaitOutput("up 0 1\n");
  EXPECT_EQ(ok({"logs", "1"}), "up 0 1\n");
  Child second = start({"logs", "-f", "1", "--pod", "worker-1"});
  ok({"scale", "1", "worker=2"});
  running.awaitOutput("[worker-1] up 1 1\n");
  EXPECT_TRUE(mentions(ok({"show", "1"}), {"service", "worker-0", "worker-1"}));

  ok({"scale", "1", "worker=0"});
  until("the pods' end", [&] { return isIdle(); });
  EXPECT_EQ(ok({"logs", "1"}), "[worker-0] up 0 1\n[worker-1] up 1 1\n");
  ok({"scale", "1", "worker=2"});
  running.awaitOutput("[worker-0] up 0 2\n");
  second.awaitOutput("up 1 2\n");
  ok({"kill", "1"});
  EXPECT_EQ(second.finish(), (Result{0, "up 1 1\nup 1 2\n", ""}));
  EXPECT_TRUE(mentions(running.finish().err, {"killed"}));

  const std::string events = ok({"events", "1"});
  EXPECT_TRUE(mentions(events, {"worker to 2 pods by", "worker-1: ScaledDown"}));
  EXPECT_FALSE(mentions(events, {"task"}));
  EXPECT_TRUE(fails(rota({"logs", "1", "--pod", "web-0"}), 1, {"no pod"}));
}

TEST_F(ServiceOutput, ScaleSaysWhatIsWrong) {
  const std::string service = submit(kSleeper, {"--kind", "service", "--suspend"});
  EXPECT_TRUE(fails(rota({"scale", service, "3"}), 2, {"worker=4"}));
  EXPECT_TRUE(fails(rota({"scale", service, "worker=-1"}), 2, {"whole number"}));
  EXPECT_TRUE(fails(rota({"scale", service, "worker=+1"}), 2, {"new number"}));
  EXPECT_TRUE(mentions(rota({"scale", service, "worker=2", "web=1"}).err, {"web"}));
  EXPECT_TRUE(
      mentions(rota({"scale", submit("true", {"--suspend"}), "worker=2"}).err, {"service"}));
  EXPECT_EQ(show(service).fields("spec.roles.worker.replicas"), "1");
}

}  // namespace
}  // namespace rota::e2e
