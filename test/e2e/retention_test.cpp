// Retention, with a wall clock that the tests put forward.

#include <csignal>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

class RetentionTest : public SiteTest {
 protected:
  void SetUp() override {
    setFault("clock", "0");
    startController();
  }

  /// A start prunes at once.
  void restartWith(const std::string& retention, int hoursLater) {
    write("rota.yaml", "retention: " + retention + "\n");
    killController();
    setFault("clock", concat(hoursLater * 3600));
    startController({"--config", work / "rota.yaml"});
  }

  std::string endedJob(const std::string& script, const Words& flags = {}) {
    std::string job = submit(script, flags);
    until("job " + job + " to end", [&] { return show(job).fields("endedAt") != "null"; });
    return job;
  }

  void awaitGone(const Path& path) const {
    until(path.string() + " to go", [&] { return !std::filesystem::exists(path); });
  }

  Result replay(const Words& arguments, const Path& source) const {
    return run(Words{"rota-replay"} + arguments + Words{source});
  }
};

TEST_F(RetentionTest, OldJobsLeaveTheArchiveButForThoseThatOthersNeed) {
  const Words shared{"--env", "SHARED=yes"};
  const std::string old = endedJob("true", shared + Words{"--key", "nightly"});
  const std::string array = endedJob("true", {"--array", "1-3", "--env", "OWN=yes"});
  ok({"insight", array, "{}"});
  const std::string failed = endedJob("exit 1");
  const std::string waiting = submit("echo $SHARED", shared + Words{"--suspend", "--after", old});
  setFault("clock", "7200");
  const std::string dependent = endedJob("true", {"--after", failed});
  restartWith("{archive: {age: 1h}}", 2);

  until("the pruning", [&] { return rota({"show", old}).code != 0; });
  EXPECT_EQ(json({"list", "--all"}).each("id"), (Words{failed, waiting, dependent}));
  EXPECT_TRUE(fails(rota({"retry", dependent}), 1, {"which is failed"}));
  EXPECT_TRUE(fails(rota({"submit", "--after", old, "--", "true"}), 1, {"there is no job"}));
  ok({"resume", waiting});
  await(waiting, "finished");
  EXPECT_EQ(ok({"logs", waiting}), "yes\n");

  // A key and an environment that went can be used anew, and an id cannot.
  const std::string again = endedJob("echo $OWN", {"--key", "nightly", "--env", "OWN=yes"});
  EXPECT_EQ(again, "6");
  EXPECT_EQ(ok({"logs", again}), "yes\n");
}

TEST_F(RetentionTest, TheLogBeginsAtASnapshotOnceItsEventsAreOld) {
  const std::string ended = endedJob("echo ended");
  const std::string array = endedJob("echo task $ROTA_TASK", {"--array", "1-2"});
  const std::string running = submit("echo begun; " + kUntilReleased + "; echo over");
  await(running, "running");
  restartWith("{events: {age: 10h}}", 2);
  until("a snapshot", [&] { return mentions(replay({"verify"}, home).out, {"1 snapshot"}); });
  restartWith("{events: {age: 10h}}", 13);
  until("the pruning", [&] { return !events().where("type", "EventsPruned").items().empty(); });
  const std::int64_t start = events().where("type", "EventsPruned")["0.through"].number();

  EXPECT_EQ(events()["0.position"].number(), start + 1);
  EXPECT_TRUE(mentions(rota({"events", "-f", ended}).err, {"have been pruned"}));
  EXPECT_EQ(ok({"logs", ended}), "ended\n");
  EXPECT_EQ(ok({"logs", array}), "[task 1] task 1\n[task 2] task 2\n");
  Child follower = Site::start({"logs", "-f", running});
  release();
  EXPECT_EQ(follower.finish().out, "begun\nover\n");

  const std::string digest = json({"status", "--digest"}).fields("digest") + "\n";
  write("log.jsonl", replay({"export"}, home).out);
  write("masked.jsonl", replay({"export", "--mask"}, home).out);
  EXPECT_EQ(replay({"digest"}, work / "log.jsonl").out, digest);
  EXPECT_FALSE(mentions(read("masked.jsonl"), {"begun"}));
  EXPECT_TRUE(mentions(replay({"why", ended}, home).out, {"finished"}));
  for (const Path& source : {home, work / "log.jsonl", work / "masked.jsonl"}) {
    for (const Words& command : std::vector<Words>{{"verify"},
                                                   {"events"},
                                                   {"report"},
                                                   {"timeline"},
                                                   {"what-if"},
                                                   {"why", running},
                                                   {"state", "--at", concat(start)},
                                                   {"diff", concat(start), concat(start + 1)}}) {
      const Result result = replay(command, source);
      EXPECT_EQ(result.code, 0) << command[0] << " " << source << result;
    }
    EXPECT_TRUE(
        fails(replay({"state", "--at", "3"}, source), 1, {"pruned", concat("position ", start)}));
  }
  restartController();
  EXPECT_EQ(show(running).fields("state"), "finished");
}

TEST_F(RetentionTest, OutputGoesOldestFirstOnEveryNodeAndNeverWhileItsPodRuns) {
  startAgent("n1");
  const Words onAgent{"--node-selector", "node=n1"};
  const std::string script = "head -c 700000 /dev/zero";
  const std::string running = submit("echo kept; " + kUntilReleased, onAgent);
  const std::string oldest = endedJob(script, onAgent);
  const std::string newest = endedJob(script, onAgent);
  const std::string quiet = endedJob("true", onAgent);
  const Path jobs = root / "agent-n1/node/jobs";
  until("the exits to be forgotten", [&] {
    return std::distance(std::filesystem::directory_iterator(jobs / "../attempts"), {}) == 1;
  });
  until("the first output", [&] { return ok({"logs", running}) == "kept\n"; });
  for (const auto& [job, hours] : {std::pair(running, 9), {oldest, 8}, {newest, 7}, {quiet, 6}}) {
    for (const auto& file : std::filesystem::directory_iterator(jobs / job)) {
      last_write_time(file, file.last_write_time() - std::chrono::hours(hours));
    }
  }
  restartWith("{output: {size: 1Mi}}", 0);
  awaitNode("n1", "ready");
  write("rota.yaml", "retention: {output: {size: 1Mi, age: 30d}}\n");
  controller->signal(SIGHUP);

  awaitGone(jobs / oldest);
  EXPECT_TRUE(fails(rota({"logs", oldest}), 1, {"pruned"}));
  EXPECT_EQ(ok({"logs", newest}).size(), 700'000U);
  EXPECT_EQ(ok({"logs", running}), "kept\n");
  EXPECT_EQ(ok({"logs", quiet}), "");
}

TEST_F(RetentionTest, ALimitThatLacksItsUnitIsRefused) {
  killController();
  for (const auto& [limit, advice] : {std::pair("{age: 6m}", "90d"), {"{size: 500}", "20Gi"}}) {
    write("rota.yaml", concat("retention:\n  archive: ", limit, "\n"));
    EXPECT_TRUE(fails(run({"rotad", "--home", home, "--config", work / "rota.yaml"}), 2,
                      {"rota.yaml:2", "retention.archive", advice}));
  }
}

}  // namespace
}  // namespace rota::e2e
