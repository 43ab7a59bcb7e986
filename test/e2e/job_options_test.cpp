// Updates, insights, commands at a job's end, and rules for its failures.

#include "test/e2e/harness/fixture.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

using Update = SiteTest;
using Insight = ControllerTest;
using OnEnd = ControllerTest;
using Failures = ControllerTest;

TEST_F(Update, MovesAWaitingJobAndChangesItsLimit) {
  write("rota.yaml", "queues: {default: {quota: {cpu: 0}}, open: {env: {FROM: open}}}");
  startController({"--config", "rota.yaml"});
  const Words flags{"--time-limit", "1ms", "--key", "once"};
  const std::string script = "echo $ROTA_QUEUE $FROM >ran; " + kUntilReleased;
  const std::string job = submit(script, flags);
  ok({"update", job, "timeLimit=2h"});
  restartController();
  EXPECT_EQ(show(job).fields("state queue spec.timeLimit"), "queued default 7200");
  EXPECT_EQ(submit(script, flags), job);

  EXPECT_TRUE(fails(rota({"update", job, "queue=nowhere", "timeLimit=1h"}), 1, {"nowhere"}));
  EXPECT_TRUE(fails(rota({"update", job, "timeLimit=0"}), 2, {"none"}));
  EXPECT_TRUE(fails(rota({"update", job, "gpus=1"}), 2, {"gpus", "queue, timeLimit"}));
  EXPECT_TRUE(fails(rota({"update", "99", "queue=open"}), 1, {"no job 99"}));
  EXPECT_EQ(show(job).fields("queue spec.timeLimit"), "default 7200");

  ok({"update", job, "queue=open", "timeLimit=none"});
  EXPECT_EQ(lineIn("ran"), "open open");
  await(job, "running");
  EXPECT_EQ(show(job).fields("queue spec.timeLimit"), "open null");
  EXPECT_TRUE(fails(rota({"update", job, "timeLimit=1h"}), 1, {"running"}));
  EXPECT_TRUE(mentions(ok({"events", job}), {"time limit 2h", "queue open and no time limit"}));
}

TEST_F(Insight, IsReplacedAndOutlastsTheJobAndARestart) {
  const std::string job = submit(kUntilReleased + "; " + binDir() + "/rota insight $ROTA_JOB_ID 1");
  EXPECT_TRUE(fails(rota({"insight", job}), 1, {"no insight"}));
  release();
  await(job, "finished");
  EXPECT_EQ(ok({"insight", job}), "1\n");

  const std::string document = "{\n\t\"loss\": 0.10, \"note\": \"private 学習\"\n}\n";
  EXPECT_EQ(ok({"insight", job, document}), "");
  restartController();
  EXPECT_EQ(ok({"insight", job}), document);
  EXPECT_EQ(json({"insight", job}).fields("note"), "private 学習");
  EXPECT_FALSE(mentions(ok({"events", "--json"}), {"private"}));
  EXPECT_TRUE(mentions(ok({"events", "-f", job}), {concat(document.size(), " bytes")}));
  EXPECT_EQ(show(job).fields("state"), "finished");
}

TEST_F(Insight, IsJsonOfAtMost256KiB) {
  const std::string job = submit("true", {"--suspend"});
  const auto store = [&](const std::string& document) {
    write("document", document);
    Invocation piped = invocation({"rota", "insight", job, "-"});
    piped.input = work / "document";
    return Child(piped).finish();
  };
  EXPECT_EQ(store("\xef\xbb\xbf[\r\n\"\u009b\"]\r\n").code, 0);
  EXPECT_EQ(ok({"insight", job}), "[\n\"\\u009b\"]\n");
  EXPECT_EQ(store(std::string(64, '[') + std::string(64, ']')).code, 0);
  const std::string largest = '"' + std::string(256 * 1024 - 2, 'x') + '"';
  EXPECT_EQ(store(largest).code, 0);

  for (const auto& [document, said] :
       std::vector<std::pair<std::string, std::string>>{{largest + " ", "256 KiB"},
                                                        {std::string(5 << 20, '1'), "256 KiB"},
                                                        {std::string(200'000, '['), "64 levels"},
                                                        {"{\n  \"loss\": NaN}", "line 2"},
                                                        {"{} {}", "not JSON"},
                                                        {std::string("{}\0x", 4), "NUL"},
                                                        {"\"caf\xe9\"", "UTF-8"},
                                                        {"", "empty"}}) {
    EXPECT_TRUE(fails(store(document), 2, {said}));
  }
  EXPECT_TRUE(ok({"insight", job}) == largest + "\n");
  EXPECT_TRUE(fails(rota({"insight", "99", "{}"}), 1, {"no job 99"}));
}

TEST_F(OnEnd, RunsForAJobThatEndedWhileTheControllerWasDown) {
  const std::string report =
      "echo $GIVEN $ROTA_ENDED_JOB_ID $ROTA_ENDED_NAME $ROTA_ENDED_STATE $ROTA_ENDED_REASON "
      "$ROTA_ENDED_EXIT_CODE >>ended";
  const std::string job = submit("echo $$ >pid; " + kUntilReleased + "; exit 7",
                                 {"--name", "train", "--env", "GIVEN=kept", "--on-end", report});
  const ProcessId pod = processIn("pid");
  killController();
  release();
  awaitEnd(pod);
  startController();
  EXPECT_EQ(lineIn("ended"), "kept " + job + " train failed NonZeroExit 7");
  await("2", "finished");
  restartController();
  EXPECT_EQ(json({"list", "--all"}).each("name state"),
            (Words{"train failed", "on-end-1 finished"}));
  EXPECT_EQ(linesOf(read("ended")).size(), 1);
}

TEST_F(OnEnd, RunsAlthoughTheJobsDirectoryIsGone) {
  await(submit("mkdir scratch"), "finished");
  await(submitFile("directory: scratch\ncommand: rmdir $PWD\nonEnd: [pwd]\n"), "finished");
  await("3", "finished");
  EXPECT_EQ(linesOf(ok({"logs", "3"})).back(), "/");
}

TEST_F(OnEnd, ThatIsDueAtACrashRunsAfterIt) {
  await(submit("true"), "finished");
  const std::string node = json({"nodes"}).fields("0.name");
  ok({"node", "drain", node});
  ok({"kill", submit("true", {"--on-end", "echo $ROTA_ENDED_STATE >ended"})});
  restartController();
  EXPECT_EQ(json({"list"}).each("name state"), Words{"on-end-2 queued"});
  ok({"node", "enable", node});
  EXPECT_EQ(lineIn("ended"), "killed");
}

TEST_F(Failures, RulesRetryForFreeOrFailAtOnce) {
  const std::string job = submitFile(R"(
command: case $ROTA_ATTEMPT in 1 | 2) exit 75 ;; 3) exit 1 ;; *) exit 42 ;; esac
retries: 5
backoff: 1ms
retryRules:
  - {exitCodes: [75], action: free}
  - {exitCodes: [42, 75], action: fail}
)");
  await(job, "failed");
  EXPECT_EQ(show(job).fields("exitCode retriesSpent pods.0.attempt"), "42 1 4");
  EXPECT_EQ(events({job}).where("type", "GangRequeued").each("charged"),
            (Words{"false", "false", "true"}));
  EXPECT_TRUE(mentions(ok({"show", job}), {"75=free 42,75=fail"}));
}

TEST_F(Failures, ARuleCanRetryAtTheTimeLimit) {
  const std::string job =
      submit("exec sleep 600", {"--time-limit", "50ms", "--retries", "1", "--backoff", "1ms",
                                "--retry-rule", "TimeLimit=retry"});
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason retriesSpent pods.0.attempt"), "TimeLimit 1 2");
}

TEST_F(Failures, ASilentJobFailsOrIsOnlyMarked) {
  const std::string fails = submit("exec sleep 600", {"--stall-limit", "1s"});
  const std::string warns = submit(kUntilReleased, {"--stall-limit", "1s", "--on-stall", "warn"});
  await(fails, "failed");
  EXPECT_EQ(show(fails).fields("reason"), "Stalled");
  until("the mark", [&] { return !!mentions(ok({"events", warns}), {"GangStalled", "silent"}); });
  release();
  await(warns, "finished");
}

}  // namespace
}  // namespace rota::e2e
