// What a node watches for: its own health, silence, the time limit's approach, and a start that
// hangs.

#include "test/e2e/harness/fixture.h"
#include "test/unit/local/lease.h"

namespace rota::e2e {
namespace {

using NodeFlags = SiteTest;
using Supervision = ControllerTest;

const std::string kSpin = "while :; do sleep 0.01; done";

class Health : public SiteTest {
 protected:
  /// The check hangs while there is a file `hold`, and then fails if there is a file `broken`.
  const Words flags{"--health-interval", "20ms", "--health-command", R"(
    while [ -e hold ]; do echo >>held; sleep 0.01; done
    [ ! -e broken ] || { echo "Xid 79"; exit 1; })"};

  void SetUp() override { startController(flags); }
  void remove(const std::string& name) const { std::filesystem::remove(work / name); }

  void awaitNode(const std::string& state) const {
    until("a node that is " + state, [&] { return json({"nodes"}).fields("0.state") == state; });
  }
};

TEST_F(Health, ABrokenNodeStartsNothingUntilItRecovers) {
  write("broken", "");
  const std::string job = submit("echo $ROTA_ATTEMPT >>ran");
  awaitNode("quarantined");
  EXPECT_TRUE(mentions(json({"nodes"}).fields("0.message"), {"exited with code 1: Xid 79"}));
  restartController(flags);
  EXPECT_EQ(json({"nodes"}).fields("0.state"), "quarantined");
  EXPECT_EQ(show(job).fields("state"), "queued");

  remove("broken");
  await(job, "finished");
  EXPECT_EQ(read("ran"), "2\n");
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");
  EXPECT_EQ(json({"nodes"}).fields("0.state"), "ready");
}

TEST_F(Health, AFailureIsFreeOnlyOnABrokenNodeAlsoAcrossACrash) {
  const std::string job = submit("[ $ROTA_ATTEMPT = 2 ] || touch hold broken; echo >>ran; exit 7");
  lineIn("held");
  restartController(flags);
  remove("hold");
  awaitNode("quarantined");
  EXPECT_EQ(show(job).fields("state pods.0.reason"), "queued NodeUnhealthy");

  remove("broken");
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason exitCode retriesSpent"), "NonZeroExit 7 0");
  EXPECT_EQ(read("ran"), "\n\n");
}

TEST_F(Health, ASlowCheckMissesTheStartDeadlineForFree) {
  write("hold", "");
  const std::string job = submit("true", {"--start-deadline", "2s"});
  until("a requeue", [&] { return !events({job}).where("type", "GangRequeued").items().empty(); });
  remove("hold");
  await(job, "finished");
  EXPECT_EQ(events({job}).where("type", "GangRequeued").fields("0.reason"), "StartDeadline");
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");
}

TEST_F(Supervision, AProgramThatHangsUntilTheStartDeadlineFailsItsJob) {
  const local::HangingProgram program(work / "train");
  const std::string job = submitFile("{command: [./train], startDeadline: 2s}");
  await(job, "failed");
  EXPECT_TRUE(mentions(ok({"why", job}), {"opening \"./train\" hung until the start deadline"}));
  EXPECT_TRUE(isIdle());
}

TEST_F(Supervision, ASilentGangFailsAndSpendsARetry) {
  const std::string job =
      submit("trap 'cat $ROTA_STOP_FILE >>why; exit' TERM; " + kSpin,
             {"--replicas", "2", "--stall-limit", "1s", "--retries", "1", "--backoff", "0"});
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason retriesSpent"), "Stalled 1");
  EXPECT_EQ(linesOf(read("why")), Words(4, "Stalled"));
}

TEST_F(Supervision, OnePodThatWritesKeepsItsGangAliveUntilALimitAfterItsEnd) {
  const std::string job =
      submit("[ $ROTA_RANK = 1 ] && exec sleep 600; for i in $(seq 30); do echo; sleep 0.1; done",
             {"--replicas", "2", "--stall-limit", "2s"});
  await(job, "failed");
  EXPECT_EQ(show(job)["pods"].each("reason"), (Words{"Completed", "Stalled"}));
  const Json log = events({job});
  EXPECT_GE(log.where("type", "GangStopping")["0.clock"].number() -
                log.where("type", "AttemptEnded")["0.clock"].number(),
            2 * kSecond);
}

TEST_F(Supervision, AWarnOnlyStallIsMarkedUntilTheJobWritesAgain) {
  const std::string job = submit(kUntilReleased + "; until [ -e end ]; do echo; sleep 0.01; done",
                                 {"--stall-limit", "1s", "--on-stall", "warn"});
  const auto marks = [&] { return events({job}).where("type", "GangStalled").each("stalled"); };
  until("the mark", [&] { return !marks().empty(); });
  restartController();
  EXPECT_EQ(marks(), Words{"true"});
  EXPECT_EQ(show(job).fields("state"), "running");
  EXPECT_TRUE(mentions(ok({"why", job}), {"running (Stalled)"}));

  release();
  until("the mark's end", [&] { return marks().back() == "false"; });
  write("end", "");
  await(job, "finished");
  EXPECT_EQ(show(job).fields("pods.0.attempt"), "1");
}

TEST_F(Supervision, SilenceIgnoresTheWallClockAndOutlastsTheController) {
  setFault("clock", "0");
  restartController();
  const std::string patient = submit(kUntilReleased, {"--stall-limit", "1h"});
  await(patient, "running");
  setFault("clock", "86400");
  const std::string silent = submit(kSleeper, {"--stall-limit", "2s"});
  lineIn("pid");
  setFault("clock", "-86400");
  restartController();
  await(silent, "failed");
  EXPECT_EQ(show(silent).fields("reason"), "Stalled");
  release();
  await(patient, "finished");
}

TEST_F(Supervision, AWarnedJobCheckpointsAndGoesOnForFree) {
  const std::string job = submitFile(R"(
timeLimit: 1h
timeWarning: {before: 59m59s}
retryRules: [{exitCodes: [75], action: free}]
command: |
  [ -e checkpoint ] && exit
  trap 'touch checkpoint; exit 75' USR1
  )" + kSpin);
  const std::string unprepared = submit(
      "exec sleep 600", {"--time-limit", "1h", "--time-warning", "59m59s", "--retries", "3"});
  await(job, "finished");
  EXPECT_EQ(show(job).fields("pods.0.attempt retriesSpent"), "2 0");
  await(unprepared, "failed");
  EXPECT_EQ(show(unprepared).fields("reason retriesSpent"), "TimeLimit 0");
  EXPECT_TRUE(mentions(ok({"why", unprepared}), {"did not handle its time warning, SIGUSR1"}));
}

TEST_F(Supervision, FractionsOfAGpuSeeTheDeviceThatTheyShare) {
  const std::string job = submit("echo $CUDA_VISIBLE_DEVICES >gpu$ROTA_RANK; " + kUntilReleased,
                                 {"--replicas", "2", "--gpus", "0.5"});
  const std::string whole = ok({"run", "--gpus", "1", "--", "printenv", "CUDA_VISIBLE_DEVICES"});
  EXPECT_EQ(lineIn("gpu0"), lineIn("gpu1"));
  EXPECT_EQ(lineIn("gpu0"), whole == "0\n" ? "1" : "0");
  release();
  await(job, "finished");
}

TEST_F(NodeFlags, BadOnesAreRefusedWithTheirCause) {
  const auto refuses = [this](const Words& flags, const std::string& cause) {
    return fails(run(Words{"rotad", "--home", home} + flags), 2, {flags[0], cause});
  };
  EXPECT_TRUE(refuses({"--label", "rack"}, "KEY=VALUE"));
  EXPECT_TRUE(refuses({"--label", "a b=c"}, "a b"));
  EXPECT_TRUE(refuses({"--label", "node=x"}, "built in"));
  EXPECT_TRUE(refuses({"--label", "rack=a", "--label", "rack=b"}, "given twice"));
  EXPECT_TRUE(refuses({"--address", "gpu1:22"}, "has a port"));
  EXPECT_TRUE(refuses({"--address", "a\nb"}, "a host's name or address"));
  EXPECT_TRUE(refuses({"--health-timeout", "0"}, "longer than 0"));
}

}  // namespace
}  // namespace rota::e2e
