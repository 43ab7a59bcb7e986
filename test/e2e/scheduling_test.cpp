// Who runs when on one node, and what the commands say about those that wait.

#include <csignal>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using Scheduling = ControllerTest;

TEST_F(Scheduling, APreemptedJobCanReadWhyAndSpendsNoRetry) {
  const std::string victim = submit(
      "[ $ROTA_ATTEMPT = 1 ] || exit 0; trap 'cat $ROTA_STOP_FILE; exit 1' TERM; "
      "echo >ready; sleep 600 & wait",
      {"--preemptible", "--gpus", "2"});
  lineIn("ready");
  const std::string job = submit(kUntilReleased, {"--gpus", "1"});
  await(job, "running");
  EXPECT_EQ(ok({"logs", victim}), "Preempted\n");
  EXPECT_EQ(show(victim).fields("state pods.0.reason"), "queued Preempted");
  EXPECT_TRUE(mentions(ok({"events", victim}), {"Preempted, for job " + job, "spends no retry"}));
  release();
  await(victim, "finished");
  EXPECT_EQ(show(victim).fields("retriesSpent pods.0.attempt"), "0 2");
}

TEST_F(Scheduling, FractionsShareOneDevice) {
  const std::string script = "echo $CUDA_VISIBLE_DEVICES >gpu-$ROTA_JOB_ID; " + kUntilReleased;
  for (const char* part : {"0.25", "0.5", "1"}) {
    submit(script, {"--gpus", part});
  }
  EXPECT_EQ(lineIn("gpu-1"), lineIn("gpu-2"));
  EXPECT_NE(lineIn("gpu-1"), lineIn("gpu-3"));
  EXPECT_EQ(json({"nodes"}).fields("0.free.gpu"), "0.25");
  const std::string half = submit("true", {"--gpus", "0.5"});
  EXPECT_TRUE(mentions(ok({"why", half}), {"queued", "gpu", "0.5"}));
  EXPECT_TRUE(fails(rota({"submit", "--gpus", "1.5", "--", "true"}), 2, {"--gpus", "whole"}));
  release();
  await(half, "finished");
}

TEST_F(Scheduling, ALargeJobStartsUnderAStreamOfSmallOnes) {
  // The stream is older, and its tasks overlap, so the node never empties by itself.
  const std::string stream =
      submit("sleep 0.0$((ROTA_TASK % 7))", {"--array", "0-9999999", "--cpus", "2"});
  await(stream, "running");
  const std::string large = submit("true", {"--cpus", "8"});
  await(large, "finished");
  EXPECT_TRUE(mentions(ok({"events", large}), {"RoomReserved"}));
  ok({"kill", stream});
  await(stream, "killed");
}

TEST_F(Scheduling, OnlyAShortJobFillsTheGapBeforeAReservation) {
  await(submit(kUntilReleased, {"--gpus", "1", "--time-limit", "1h"}), "running");
  const std::string large = submit("true", {"--gpus", "2", "--time-limit", "1h"});
  const std::string tooLong = submit("true", {"--gpus", "1", "--time-limit", "2h"});
  await(submit("true", {"--gpus", "1", "--time-limit", "10m"}), "finished");

  const Json why = json({"why", large});
  EXPECT_EQ(why.fields("state position"), "queued 1");
  EXPECT_EQ(why.types("expectedStart"), "string");
  EXPECT_GT(why.fields("expectedStart"), show(large).fields("submittedAt"));
  EXPECT_TRUE(mentions(ok({"why", large}), {"Position in its queue: 1", "Expected start: "}));
  EXPECT_EQ(json({"why", tooLong}).fields("state position"), "queued 2");
  release();
  await(tooLong, "finished");
  EXPECT_LT(show(large).fields("startedAt"), show(tooLong).fields("startedAt"));
}

TEST_F(Scheduling, TheDemandOfAKilledRunIsGoneAndADetachedJobsStays) {
  const Result detached = rota({"submit", "--gpus", "5", "--", "true"});
  EXPECT_TRUE(mentions(detached.err, {"warning:", "needs 5 on one node, the largest has 2"}));
  await(submit(kSleeper, {"--gpus", "2"}), "running");
  Child client = start({"run", "--array", "0-9999", "--gpus", "1", "--", "true"});
  const auto shapes = [this] { return json({"demand"}).each("resources.gpu pending infeasible"); };
  until("the backlog", [&] { return shapes().size() == 2; });
  EXPECT_EQ(shapes(), (Words{"1 10000 0", "5 0 1"}));
  EXPECT_TRUE(mentions(ok({"demand"}), {"10000", "cpu 1, gpu 5"}));

  const auto killed = std::chrono::steady_clock::now();
  client.signal(SIGKILL);
  until("the end of the backlog", [&] { return shapes() == Words{"5 0 1"}; });
  EXPECT_LT(std::chrono::steady_clock::now() - killed, std::chrono::seconds(10));
}

TEST_F(Scheduling, SelectorsAndExclusionsKeepAJobOffANode) {
  restartController({"--label", "rack=a1"});
  await(submit("true", {"--node-selector", "rack=a1", "--within", "rack"}), "finished");
  const Json node = json({"nodes"})["0"];
  EXPECT_EQ(node.fields("labels.rack"), "a1");
  EXPECT_TRUE(mentions(ok({"nodes"}), {"rack=a1"}));
  for (const Words& flags : std::vector<Words>{{"--node-selector", "rack=b2"},
                                               {"--exclude-nodes", node.fields("name")},
                                               {"--within", "zone"}}) {
    const Result result = rota(Words{"submit"} + flags + Words{"--", "true"});
    EXPECT_TRUE(mentions(result.err, {"warning:", "queued"})) << flags[0];
    EXPECT_TRUE(mentions(ok({"show", linesOf(result.out).at(0)}), {flags[1]}));
  }
}

TEST_F(Scheduling, DrainLetsAJobFinishAndDisableEvictsIt) {
  const std::string job = submit(kUntilReleased);
  await(job, "running");
  const std::string node = json({"nodes"}).fields("0.name");
  EXPECT_TRUE(fails(rota({"node", "drain", node, "nowhere"}), 1, {"nowhere"}));
  EXPECT_EQ(json({"nodes"}).fields("0.state"), "ready");

  ok({"node", "drain", node, "--note", "new \x1b driver"});
  const std::string later = submit("true");
  EXPECT_TRUE(mentions(ok({"nodes"}), {"draining", R"(new \x1b driver)"}));
  EXPECT_EQ(json({"list"}).each("state"), (Words{"running", "queued"}));

  ok({"node", "disable", node});
  await(job, "queued");
  EXPECT_EQ(json({"nodes"}).fields("0.state"), "disabled");
  release();
  ok({"node", "enable", node});
  await(job, "finished");
  await(later, "finished");
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "0 2");
  EXPECT_EQ(events().where("type", "NodeModeSet").each("mode"),
            (Words{"draining", "disabled", "enabled"}));
}

}  // namespace
}  // namespace rota::e2e
