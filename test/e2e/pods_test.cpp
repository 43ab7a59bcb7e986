// Gangs, arrays, and what their pods hold and see.

#include <algorithm>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using Pods = ControllerTest;

Words sorted(Words words) {
  std::ranges::sort(words);
  return words;
}

TEST_F(Pods, OneFailureRestartsAllForOneRetry) {
  const std::string job = submit(R"(
    echo $$ >pid$ROTA_RANK.$ROTA_ATTEMPT
    [ $ROTA_RANK = 1 ] || exec sleep 600
    until [ -e fail$ROTA_ATTEMPT ]; do sleep 0.01; done
    seq 100; echo "loss is NaN in attempt $ROTA_ATTEMPT" >&2; exit 7)",
                                 {"--replicas", "3", "--retries", "1", "--backoff", "10ms"});
  const std::vector peers{processIn("pid0.1"), processIn("pid2.1")};
  write("fail1", "");
  for (const char* pod : {"pid0.2", "pid1.2", "pid2.2"}) {
    lineIn(pod);
    EXPECT_FALSE(isAlive(peers[0]) || isAlive(peers[1]));
  }
  await(job, "running");
  EXPECT_EQ(show(job)["pods"].each("name attempt"),
            (Words{"worker-0 2", "worker-1 2", "worker-2 2"}));
  EXPECT_EQ(show(job).fields("retriesSpent"), "1");
  EXPECT_TRUE(mentions(ok({"why", job}), {"In attempt 1, pod worker-1 exited with code 7",
                                          "loss is NaN in attempt 1"}));

  write("fail2", "");
  await(job, "failed");
  EXPECT_EQ(show(job)["pods"].each("state reason"),
            (Words{"stopped PeerFailed", "failed NonZeroExit", "stopped PeerFailed"}));
  EXPECT_EQ(json({"why", job}).fields("failure.name failure.attempt"), "worker-1 2");
  EXPECT_TRUE(mentions(ok({"why", job}),
                       {"pod worker-1 exited with code 7", "| 100\n  | loss is NaN in attempt 2"}));
  EXPECT_EQ(show(job).fields("exitCode retriesSpent"), "7 1");
}

TEST_F(Pods, AGangIsPlacedWholeOrNotAtAll) {
  await(submit(kUntilReleased, {"--gpus", "1", "--name", "holder"}), "running");
  const std::string gang = submit("true", {"--replicas", "2", "--gpus", "1"});
  EXPECT_EQ(show(gang).fields("state pods"), "queued []");
  EXPECT_EQ(json({"nodes"}).fields("0.free.gpu"), "1");
  EXPECT_TRUE(mentions(ok({"why", gang}), {"Insufficient gpu: needs 2", "job 1 (holder)"}));
  release();
  await(gang, "finished");
}

TEST_F(Pods, OneThatExitsFreesItsGpuWhileItsPeerGoesOn) {
  const std::string pair =
      submit("[ $ROTA_RANK = 0 ] || " + kUntilReleased, {"--replicas", "2", "--gpus", "1"});
  const std::string device = ok({"run", "--gpus", "1", "--", "printenv", "CUDA_VISIBLE_DEVICES"});
  await(pair, "running");
  const Json pods = show(pair)["pods"];
  EXPECT_EQ(pods.each("state"), (Words{"finished", "running"}));
  EXPECT_EQ(device, pods.fields("0.gpus.0") + "\n");
  release();
  await(pair, "finished");
}

TEST_F(Pods, SeeExactlyTheirGpus) {
  env["CUDA_VISIBLE_DEVICES"] = "0,1";
  const std::string say = "echo \"[${CUDA_VISIBLE_DEVICES-unset}]\"";
  EXPECT_EQ(ok({"run", "--gpus", "2", "--", "sh", "-c", say}), "[0,1]\n");
  EXPECT_EQ(ok({"run", "--", "sh", "-c", say}), "[]\n");
  EXPECT_EQ(ok({"run", "--env", "CUDA_VISIBLE_DEVICES=0", "--", "sh", "-c", say}), "[]\n");

  const std::string job = submit(say, {"--replicas", "2", "--gpus", "1"});
  await(job, "finished");
  EXPECT_EQ(sorted(show(job)["pods"].each("gpus")), (Words{"[0]", "[1]"}));
  for (const Json& pod : show(job)["pods"].items()) {
    EXPECT_EQ(ok({"logs", job, "--pod", pod.fields("name")}), pod.fields("gpus") + "\n");
  }
}

TEST_F(Pods, KnowTheirPlace) {
  const std::string job = submitFile(R"(
x-say: &say echo $ROTA_JOB_ID $ROTA_ROLE $ROTA_INDEX $ROTA_RANK/$ROTA_WORLD_SIZE $ROTA_ATTEMPT
  $ROTA_QUEUE $ROTA_USER $ROTA_NODE ${ROTA_TASK-none} $(wc -l <$ROTA_HOSTFILE) $WHO
env: {WHO: job}
roles:
  chief: {command: *say, env: {WHO: role}}
  worker: {command: *say, replicas: 2}
)");
  await(job, "finished");
  const std::string rest = " 1 default " + show(job).fields("owner pods.0.node") + " none 3 ";
  EXPECT_EQ(linesOf(ok({"logs", job})), (Words{"[chief-0] 1 chief 0 0/3" + rest + "role",
                                               "[worker-0] 1 worker 0 1/3" + rest + "job",
                                               "[worker-1] 1 worker 1 2/3" + rest + "job"}));
}

TEST_F(Pods, ADaemonRoleIsStoppedWithTheOthersAndDecidesNothing) {
  const std::string job = submitFile(concat("roles:\n",  //
                                            "  server: {daemon: true, command: '", kSleeper, "'}\n",
                                            "  monitor: {daemon: true, command: exit 9}\n",
                                            "  client: {command: '", kUntilReleased, "'}\n"));
  const ProcessId server = processIn("pid");
  until("the monitor's end", [&] { return show(job).fields("pods.1.state") == "failed"; });
  release();
  await(job, "finished");
  EXPECT_FALSE(isAlive(server));
  EXPECT_EQ(show(job)["pods"].each("name reason"),
            (Words{"server-0 PeersFinished", "monitor-0 NonZeroExit", "client-0 Completed"}));
  EXPECT_EQ(show(job).fields("exitCode"), "0");
}

TEST_F(Pods, InAnArrayOneFailureDisturbsNoOtherAndRetryRerunsItAlone) {
  const std::string job = submit(
      "echo $ROTA_TASK >>runs; [ $ROTA_TASK != 2 ] || [ -e mended ] || exit 4; " + kUntilReleased,
      {"--array", "0-3", "--retries", "1", "--backoff", "10ms"});
  until("the task's failure",
        [&] { return show(job).fields("tasks.failed tasks.running") == "1 3"; });
  release();
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason tasks.finished tasks.failedTasks"), "TasksFailed 3 2");
  EXPECT_EQ(sorted(linesOf(read("runs"))), (Words{"0", "1", "2", "2", "3"}));
  EXPECT_EQ(json({"show", job, "--task", "2"})["pods"].each("attempt exitCode"), Words{"2 4"});
  EXPECT_TRUE(ok({"why", job, "--task", "1"}).starts_with("task 1 of job 1 finished"));
  const std::string submitted = events({job}).fields("0.position");
  for (const Words& command : std::vector<Words>{
           {"events"}, {"events", job, "--after", submitted}, {"replay", "events", home}}) {
    EXPECT_TRUE(mentions(ok(command), {"task 0: finished", "task 2: failed"}));
  }

  write("runs", "");
  write("mended", "");
  ok({"retry", job});
  await(job, "finished");
  EXPECT_EQ(read("runs"), "2\n");
}

TEST_F(Pods, AnArrayKeepsToItsLimit) {
  const std::string job = submit(kUntilReleased + "; echo $ROTA_TASK", {"--array", "1,3,5-7%2"});
  until("two tasks", [&] { return show(job).fields("tasks.running") == "2"; });
  EXPECT_EQ(show(job).fields("tasks.total tasks.queued tasks.scheduling"), "5 3 0");
  release();
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job}), "[task 1] 1\n[task 3] 3\n[task 5] 5\n[task 6] 6\n[task 7] 7\n");
  EXPECT_EQ(ok({"logs", job, "--task", "5"}), "5\n");
  EXPECT_TRUE(fails(rota({"logs", job, "--task", "2"}), 1, {"no task 2", "1,3,5-7"}));
}

TEST_F(Pods, RunStreamsEveryTaskOfAnArray) {
  Words expected;
  for (int task = 0; task < 300; ++task) {
    expected.push_back(concat("[task ", task, "] ", task));
  }
  // More at a time than one call to the controller can follow.
  const std::string out =
      ok({"run", "--array", "0-299", "--cpus", "0.01", "--", "printenv", "ROTA_TASK"});
  EXPECT_EQ(sorted(linesOf(out)), sorted(expected));
  EXPECT_EQ(linesOf(ok({"logs", "1"})), expected);
}

TEST_F(Pods, TheLargestArrayStartsAndEndsAtOnce) {
  const std::string job = submit("exec sleep 600", {"--array", "1-10000000", "--gpus", "1"});
  await(job, "running");
  EXPECT_EQ(show(job).fields("tasks.total tasks.queued"), "10000000 9999998");
  ok({"kill", job});
  await(job, "killed");
  EXPECT_TRUE(isIdle());
}

TEST_F(Pods, ADoubleForkedChildIsDeadBeforeItsGpuIsHandedOn) {
  write("escape", "trap '' TERM; echo $$ >escaped$ROTA_JOB_ID; exec sleep 600\n");
  const Words flags{"--gpus", "2", "--stop-grace", "200ms"};
  for (const bool killed : {true, false}) {
    const std::string job = submit("(setsid sh escape &); " + kUntilReleased, flags);
    const ProcessId escaped = processIn("escaped" + job);
    const std::string heir = submit(concat("test ! -e /proc/", escaped.pid), flags);
    EXPECT_EQ(show(heir).fields("state"), "queued");
    if (killed) {
      ok({"kill", job});
    } else {
      release();
    }
    EXPECT_EQ(rota({"wait", heir}).code, 0) << "the child was there, with killed=" << killed;
  }
}

/// Holds a launch at the step that makes this call: in the zygote, in a shim before and after its
/// claim, or in the pod's process.
class LaunchStep : public SiteTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    setFault("hold", GetParam());
    startController();
    job = submit("echo $ROTA_ATTEMPT >>runs; exec sleep 600", {"--gpus", "2", "--memory", "64Mi"});
    held = processIn("../faults/held");
    ASSERT_EQ(show(job).fields("state"), "scheduling");
  }

  void expectKilledWithNothingLeft() {
    await(job, "killed");
    EXPECT_TRUE(isIdle());
    EXPECT_EQ(rota({"run", "--gpus", "2", "--cpus", "8", "--", "true"}).code, 0);
    until("no process but the controller and its zygote", [] { return descendants().size() == 2; });
  }

  std::string job;
  ProcessId held;
};

TEST_P(LaunchStep, KillingTheJobLeavesAllFree) {
  ok({"kill", job});
  clearFault("hold");
  expectKilledWithNothingLeft();
}

TEST_P(LaunchStep, KillingTheControllerStartsItOnceAndLeavesAllFree) {
  restartController();
  clearFault("hold");
  lineIn("runs");
  ok({"kill", job});
  expectKilledWithNothingLeft();
  EXPECT_EQ(read("runs"), "1\n");
}

TEST_P(LaunchStep, KillingTheLaunchingProcessLeavesAllFree) {
  local::killProcess(held);
  awaitEnd(held);
  clearFault("hold");
  // The pod's own death is the job's failure. Any other is not.
  if (GetParam() == std::string("execvp")) {
    await(job, "failed");
    EXPECT_TRUE(isIdle());
    ok({"retry", job});
  }
  lineIn("runs");
  ok({"kill", job});
  expectKilledWithNothingLeft();
  EXPECT_EQ(linesOf(read("runs")).size(), 1);
}

INSTANTIATE_TEST_SUITE_P(At, LaunchStep, testing::Values("fork", "setsid", "lchown", "execvp"),
                         [](const auto& call) { return std::string(call.param); });

}  // namespace
}  // namespace rota::e2e
