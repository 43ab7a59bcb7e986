// A job's life, from submission to each kind of end.

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using Jobs = ControllerTest;

/// Says why it is asked to stop, and goes on until it is released.
const std::string kSlowToStop =
    "trap 'cat \"$ROTA_STOP_FILE\" >>why' TERM; echo $$ >pid; " + kUntilReleased;

TEST_F(Jobs, ExitZeroIsFinished) {
  EXPECT_EQ(rota({"submit", "--", "true"}), (Result{0, "1\n", ""}));
  await("1", "finished");
  const Json job = show("1");
  EXPECT_EQ(job.fields("name state reason exitCode retriesSpent"), "true finished Completed 0 0");
  EXPECT_EQ(job["conditions"].each("type status"),
            (Words{"Created true", "Running false", "Restarting false", "Suspended false",
                   "Succeeded true", "Failed false"}));
  EXPECT_TRUE(isIdle());
}

TEST_F(Jobs, FalseIsFailed) {
  ok({"submit", "--", "false"});
  await("1", "failed");
  EXPECT_EQ(show("1").fields("reason exitCode"), "NonZeroExit 1");
  EXPECT_EQ(conditionsOf(show("1")), (Words{"Created", "Failed"}));
}

TEST_F(Jobs, AMissingProgramOrDirectoryIsNamed) {
  ok({"submit", "--", "no-such-program"});
  ok({"submit", "--directory", "no-such-directory", "--", "true"});
  for (const auto& [job, name] : {std::pair{"1", "no-such-program"}, {"2", "no-such-directory"}}) {
    await(job, "failed");
    EXPECT_TRUE(mentions(show(job).fields("reason message"), {"StartFailed", name}));
    EXPECT_TRUE(mentions(ok({"why", job}), {name, "No such file"}));
  }
  EXPECT_TRUE(fails(rota({"run", "--", "no-such-program"}), 127, {"no-such-program"}));
}

TEST_F(Jobs, AnEmptyCommandStringFinishes) {
  EXPECT_EQ(rota({"wait", submitFile("command: \"\"\n")}).code, 0);
}

TEST_F(Jobs, EndedJobsAreInListAllWithTheirOutput) {
  await(submit("echo good"), "finished");
  await(submit("echo bad; exit 3"), "failed");
  restartController();
  EXPECT_EQ(ok({"list", "--json"}), "[]\n");
  EXPECT_EQ(json({"list", "--all"}).each("id state exitCode"),
            (Words{"1 finished 0", "2 failed 3"}));
  EXPECT_EQ(ok({"logs", "1"}) + ok({"logs", "2"}), "good\nbad\n");
}

TEST_F(Jobs, PauseFreesEverythingAndResumeRunsAgain) {
  const std::string job =
      submit("echo attempt $ROTA_ATTEMPT; sleep 600 & echo $! >child$ROTA_ATTEMPT; " + kSleeper,
             {"--gpus", "2", "--memory", "64Mi"});
  const std::vector processes{processIn("pid"), processIn("child1")};
  EXPECT_FALSE(isIdle());
  EXPECT_EQ(rota({"pause", job}), (Result{0, "", ""}));
  await(job, "paused");
  EXPECT_FALSE(isAlive(processes[0]) || isAlive(processes[1]));
  EXPECT_TRUE(isIdle());
  EXPECT_EQ(conditionsOf(show(job)), (Words{"Created", "Suspended"}));

  ok({"resume", job});
  await(job, "running");
  EXPECT_TRUE(isAlive(processIn("child2")));
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "0 2");
  EXPECT_EQ(conditionsOf(show(job)), (Words{"Created", "Running"}));
  EXPECT_EQ(ok({"logs", job}), "attempt 1\nattempt 2\n");
}

TEST_F(Jobs, KillIsKillingThenKilled) {
  const std::string job = submit(kSlowToStop, {"--retries", "3"});
  const ProcessId pod = processIn("pid");
  EXPECT_EQ(rota({"kill", job}), (Result{0, "", ""}));
  lineIn("why");
  EXPECT_EQ(show(job).fields("state pods.0.state"), "killing stopping");
  EXPECT_FALSE(isIdle());
  release();
  await(job, "killed");
  EXPECT_FALSE(isAlive(pod));
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "0 1");
  EXPECT_TRUE(isIdle());
}

TEST_F(Jobs, ARefusalNamesTheStateAndChangesNothing) {
  const std::string running = submit(kSleeper);
  const std::string finished = submit("true");
  await(running, "running");
  await(finished, "finished");
  const std::string before = ok({"status", "--digest"});
  for (const char* command : {"resume", "retry"}) {
    EXPECT_TRUE(fails(rota({command, running}), 1, {"job 1 is running"}));
  }
  for (const char* command : {"kill", "pause", "resume", "retry"}) {
    EXPECT_TRUE(fails(rota({command, finished}), 1, {"job 2 is finished"}));
    EXPECT_TRUE(fails(rota({command, "9"}), 1, {"no job 9"}));
  }
  EXPECT_EQ(ok({"status", "--digest"}), before);
  EXPECT_TRUE(isAlive(processIn("pid")));

  // Each job of a command is accepted or refused alone.
  EXPECT_TRUE(fails(rota({"kill", finished, running}), 1, {"job 2 is finished"}));
  await(running, "killed");
}

TEST_F(Jobs, SuspendedStartsNothingUntilResumed) {
  const std::string job = submit("echo ran >ran", {"--suspend"});
  restartController();
  await(submit("true"), "finished");
  EXPECT_EQ(show(job).fields("state"), "paused");
  EXPECT_TRUE(events({job}).where("type", "GangPlaced").items().empty());
  EXPECT_EQ(read("ran"), "");
  ok({"resume", job});
  await(job, "finished");
  EXPECT_EQ(read("ran"), "ran\n");
}

TEST_F(Jobs, NRetriesAreNPlusOneAttemptsAcrossRestarts) {
  const std::string job =
      submit("echo $ROTA_ATTEMPT >>runs; until [ -e go$ROTA_ATTEMPT ]; do sleep 0.01; done; exit 5",
             {"--retries", "3", "--backoff", "20ms"});
  for (int attempt = 1; attempt <= 4; ++attempt) {
    until("the attempt", [&] { return read("runs") == sequence(1, attempt); });
    restartController();
    write(concat("go", attempt), "");
    restartController();
  }
  await(job, "failed");
  EXPECT_EQ(read("runs"), sequence(1, 4));
  EXPECT_EQ(show(job).fields("exitCode retriesSpent"), "5 3");
  EXPECT_EQ(events({job}).where("type", "GangRequeued").each("charged backoff"),
            (Words{"true 0.02", "true 0.04", "true 0.08"}));
}

TEST_F(Jobs, RetryRunsAnEndedJobAgainUnderItsId) {
  const std::string job = submit("echo $ROTA_ATTEMPT; test -e released");
  await(job, "failed");
  release();
  EXPECT_EQ(rota({"retry", job}), (Result{0, "", ""}));
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job}), "1\n2\n");
  EXPECT_EQ(conditionsOf(show(job)), (Words{"Created", "Succeeded"}));
}

TEST_F(Jobs, FourWaysToEndHaveFourReasons) {
  const std::string killed = submit(kSleeper);
  const std::string signaled = submit("echo $$ >victim; exec sleep 600");
  const std::string exited = submit("exit 137");
  const std::string late = submit("exec sleep 600", {"--time-limit", "100ms", "--retries", "1"});
  await(killed, "running");
  ok({"kill", killed});
  local::killProcess(processIn("victim"));
  await(killed, "killed");
  for (const std::string& job : {signaled, exited, late}) {
    await(job, "failed");
  }
  EXPECT_EQ(show(killed).fields("reason"), "Killed");
  EXPECT_EQ(show(signaled).fields("reason exitCode"), "Signaled 137");
  EXPECT_EQ(show(exited).fields("reason exitCode"), "NonZeroExit 137");
  EXPECT_EQ(show(late).fields("reason retriesSpent"), "TimeLimit 0");
  EXPECT_TRUE(mentions(ok({"why", signaled}), {"SIGKILL"}));
  EXPECT_TRUE(mentions(ok({"why", late}), {"time limit of 100ms"}));
}

TEST_F(Jobs, TheKernelsOomKillIsAFifthReason) {
  const std::string problem = json({"nodes"}).fields("0.limitsProblem");
  if (mentions(problem, {"memory"})) {
    GTEST_SKIP() << problem;
  }
  const std::string job =
      submit("exec dd if=/dev/zero of=/dev/null bs=512M count=1", {"--memory", "16Mi"});
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason exitCode"), "OutOfMemory 137");
  EXPECT_TRUE(mentions(ok({"why", job}), {"out of memory", "--memory"}));
}

TEST_F(Jobs, AJobBeingStoppedReadsWhyAndCheckpoints) {
  const std::string script =
      "trap 'cat \"$ROTA_STOP_FILE\"; exit' USR1; echo >ready$ROTA_JOB_ID.$ROTA_ATTEMPT; "
      "while :; do sleep 0.01; done";
  const std::string limited = submit(script, {"--stop-signal", "USR1", "--time-limit", "2s"});
  const std::string job = submit(script, {"--stop-signal", "USR1"});
  lineIn("ready2.1");
  ok({"pause", job});
  await(job, "paused");
  ok({"resume", job});
  lineIn("ready2.2");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_EQ(ok({"logs", job}), "Paused\nKilled\n");
  await(limited, "failed");
  EXPECT_EQ(ok({"logs", limited}), "TimeLimit\n");
}

TEST_F(Jobs, AfterWaitsForAllItsJobs) {
  const std::string done = submit("true");
  const std::string slow = submit(kUntilReleased + "; echo first >>order");
  await(done, "finished");
  const std::string last = submit("echo last >>order", {"--after", done, "--after", slow});
  EXPECT_EQ(json({"why", last}).fields("state reason message"),
            "queued Dependency it waits for job 2 to finish");
  release();
  await(last, "finished");
  EXPECT_EQ(read("order"), "first\nlast\n");
  EXPECT_TRUE(fails(rota({"submit", "--after", "99", "--", "true"}), 1, {"no job 99"}));
}

TEST_F(Jobs, AFailureReachesAllThatWaitAndRetryMendsTheChain) {
  submit(kUntilReleased + "; test -e mended");
  submit("echo 2 >>ran", {"--after", "1"});
  submit("echo 3 >>ran", {"--after", "2"});
  release();
  await("3", "failed");
  EXPECT_EQ(show("2").fields("reason") + " " + show("3").fields("reason"),
            "DependencyFailed DependencyFailed");
  EXPECT_EQ(read("ran"), "");
  EXPECT_TRUE(fails(rota({"retry", "2"}), 1, {"rota retry 1 2"}));
  write("mended", "");
  ok({"retry", "1", "2", "3"});
  await("3", "finished");
  EXPECT_EQ(read("ran"), "2\n3\n");
}

TEST_F(Jobs, RunByPriorityAndThenByAge) {
  submit(kUntilReleased, {"--gpus", "2"});
  for (const char* priority : {"100", "100", "100", "150", "1"}) {
    submit("echo $ROTA_JOB_ID >>order", {"--gpus", "2", "--priority", priority});
  }
  EXPECT_EQ(rota({"priority", "4", "101"}), (Result{0, "", ""}));
  EXPECT_TRUE(fails(rota({"priority", "4", "1001"}), 2, {"1 to 1000"}));
  release();
  await("6", "finished");
  EXPECT_EQ(read("order"), "5\n4\n2\n3\n6\n");
}

TEST_F(Jobs, AKeyGivesOneJobForEver) {
  const Words key{"--key", "nightly"};
  EXPECT_EQ(submit("echo >>runs", key), "1");
  EXPECT_EQ(submit("echo >>runs", key), "1");
  await("1", "finished");
  restartController();
  EXPECT_EQ(submit("echo >>runs", key), "1");
  EXPECT_TRUE(fails(rota({"submit", "--key", "nightly", "--", "false"}), 1, {"job 1"}));
  EXPECT_EQ(ok({"list", "--all", "--ids"}), "1\n");
  EXPECT_EQ(read("runs"), "\n");
}

}  // namespace
}  // namespace rota::e2e
