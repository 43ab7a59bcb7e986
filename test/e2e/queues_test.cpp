// The config file, and what queues allow to whom.

#include <unistd.h>

#include <csignal>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

class Queues : public SiteTest {
 protected:
  void configure(const std::string& text) {
    write("rota.yaml", text);
    startController(flags);
  }

  /// Returns once the controller has logged the difference.
  void reload(const std::string& text) {
    const std::string before = json({"status"}).fields("position");
    write("rota.yaml", text);
    controller->signal(SIGHUP);
    until("the reload",
          [&] { return !!mentions(ok({"events", "--after", before}), {"Configured"}); });
  }

  Json queue(const std::string& name) const {
    return json({"queues"})["queues"].where("name", name)["0"];
  }

  const Words flags{"--gpus", "8", "--config", work / "rota.yaml"};
};

TEST_F(Queues, AQuotaHoldsJobsBackAndBlocksNoOtherQueue) {
  configure("queues: {default: {}, small: {quota: {gpu: 3, cpu: 4}}}");
  const Words twoGpus{"--queue", "small", "--gpus", "2"};
  await(submit(kUntilReleased, twoGpus), "running");
  const std::string held = submit("true", twoGpus);
  await(submit("true", {"--gpus", "6"}), "finished");

  EXPECT_TRUE(mentions(ok({"why", held}), {"queued", "quota", "small"}));
  EXPECT_EQ(queue("small").fields("quota.gpu quota.memory used.gpu queued running"),
            "3 null 2 1 1");
  EXPECT_TRUE(mentions(ok({"queues"}), {"small", "1/4", "2/3", "GPU-HOURS"}));
  EXPECT_EQ(json({"demand"}).each("resources.gpu pending infeasible overQuota"), Words{"2 0 0 1"});
  await(submit("true", twoGpus + Words{"--preemptible"}), "finished");
  EXPECT_EQ(show(held).fields("state"), "queued");

  release();
  await(held, "finished");
  const Json usage = json({"queues"})["usage"].where("queue", "small")["0"];
  EXPECT_EQ(usage.fields("user"), json({"status"}).fields("user"));
  EXPECT_GT(std::stod(usage.fields("gpuHours")), 0);
  EXPECT_NEAR(std::stod(usage.fields("gpuHours")), 2 * std::stod(usage.fields("cpuHours")), 1e-9);
}

TEST_F(Queues, ItsGpuTypeTakesThePlaceOfTheJobs) {
  configure("queues: {default: {gpuType: H100}}");
  const Result result = rota({"submit", "--gpus", "1", "--gpu-type", "T4", "--", "true"});
  EXPECT_TRUE(mentions(result.err, {"warning:", "H100"}));
  EXPECT_EQ(json({"demand"}).each("gpuType infeasible"), Words{"H100 1"});
  await(submit("true"), "finished");
}

TEST_F(Queues, ItsEnvironmentReachesPodsAndNoEvent) {
  configure(R"(
queues:
  default:
    env: {A: secret-queue, B: secret-queue, C: secret-queue}
    multiPodEnv: {B: secret-multi, C: secret-multi}
)");
  env["A"] = "inherited";
  const Words print{"--env", "C=job", "--", "sh", "-c", "[ $ROTA_RANK != 0 ] || echo $A $B $C"};
  EXPECT_EQ(ok(Words{"run"} + print), "secret-queue secret-queue job\n");
  restartController();  // Without the file, the variables come from the store.
  EXPECT_EQ(ok(Words{"run", "--replicas", "2"} + print),
            "[worker-0] secret-queue secret-multi job\n");
  for (const Words& command :
       std::vector<Words>{{"events"}, {"queues"}, {"show", "1"}, {"replay", "state", home}}) {
    EXPECT_FALSE(mentions(ok(command) + ok(command + Words{"--json"}), {"secret-"})) << command[0];
  }
}

TEST_F(Queues, AReloadTakesEffectAndADroppedQueuesJobsGoOn) {
  configure("queues: {default: {quota: {gpu: 1}}, old: {}}");
  const std::string stays = submit(kUntilReleased, {"--queue", "old"});
  await(submit(kUntilReleased, {"--gpus", "1"}), "running");
  const std::string held = submit("true", {"--gpus", "1"});
  EXPECT_EQ(show(held).fields("state"), "queued");

  reload("queues: {default: {quota: {gpu: 2}}, new: {}}");
  await(held, "finished");
  await(submit("true", {"--queue", "new"}), "finished");
  EXPECT_TRUE(fails(rota({"submit", "--queue", "old", "--", "true"}), 1, {"old"}));
  EXPECT_EQ(queue("old").fields("closed running"), "true 1");
  EXPECT_TRUE(mentions(ok({"events"}), {"default; quota gpu 2", "old is closed"}));
  release();
  await(stays, "finished");
  EXPECT_EQ(json({"queues"})["queues"].each("name"), (Words{"default", "new"}));
}

TEST_F(Queues, ABadConfigIsRefusedWithItsLine) {
  const std::string bad = "queues:\n  default:\n    quota: {gpus: 4}\n";
  const Words said{"rota.yaml:3:", "queues.default.quota.gpus", R"(did you mean "gpu"?)"};
  write("rota.yaml", bad);
  spawnController(flags);
  EXPECT_TRUE(fails(controller->finish(), 2, said));
  EXPECT_TRUE(fails(rota({"up", "--config", "rota.yaml"}), 2, said));

  configure("queues: {default: {quota: {gpu: 1}}}");
  await(submit("true"), "finished");
  const std::string before = ok({"status", "--digest"});
  write("rota.yaml", bad);
  controller->signal(SIGHUP);
  until("the refusal", [&] { return !!mentions(controller->err(), said); });
  EXPECT_EQ(ok({"status", "--digest"}), before);
  reload("queues: {default: {quota: {gpu: 4}}}");
  EXPECT_EQ(queue("default").fields("quota.gpu"), "4");
}

TEST_F(Queues, ReplayAndARestartNeedNoFile) {
  configure("scheduler: {policies: [fifo]}\nqueues: {a: {quota: {gpu: 1}}}");
  await(submit("true", {"--queue", "a"}), "finished");
  const Json early = json({"status", "--digest"});
  reload("queues: {a: {quota: {gpu: 5}}}");
  const auto configured = [&] { return events().where("type", "QueueConfigured").items().size(); };
  const std::size_t count = configured();
  restartController(flags);
  EXPECT_EQ(configured(), count);

  std::filesystem::remove(work / "rota.yaml");
  restartController();
  EXPECT_EQ(json({"queues"})["queues"].each("name quota.gpu"), Words{"a 5"});
  const Words then{home, "--at", early.fields("position")};
  EXPECT_EQ(ok(Words{"replay", "digest"} + then), early.fields("digest") + "\n");
  EXPECT_EQ(json(Words{"replay", "state"} + then)["queues"].where("name", "a").each("quota.gpu"),
            Words{"1"});
}

/// In the queue `team`, `nobody` is a member and `daemon` its admin. `bin` is a stranger there.
class Team : public Queues {
 protected:
  void SetUp() override {
    if (geteuid() != 0) {
      GTEST_SKIP() << "acting as several users needs root";
    }
    sharePrograms();
    configure(R"(
queues:
  default:
  team:
    members: [nobody, daemon]
    admins: [daemon]
    gpusPerUser: 2
    onEnd: echo $ROTA_ENDED_STATE $(id -un) >ended-$ROTA_ENDED_JOB_ID
)");
    account = "nobody";
  }

  static Words gpus(const std::string& count) { return {"--queue", "team", "--gpus", count}; }
};

TEST_F(Team, OnlyMembersSubmitOrMoveJobsThere) {
  await(submit("true", gpus("1")), "finished");
  account = "bin";
  EXPECT_TRUE(fails(rota({"submit", "--queue", "team", "--", "true"}), 1, {"bin", "team"}));
  const std::string job = submit("true", {"--suspend"});
  EXPECT_TRUE(fails(rota({"update", job, "queue=team"}), 1, {"bin", "team"}));
  EXPECT_EQ(show(job).fields("queue"), "default");
}

TEST_F(Team, AJobPastTheAllowanceWaitsForAnAdmin) {
  const std::string running = submit(kUntilReleased, gpus("2"));
  await(running, "running");
  const Result past = rota(Words{"submit"} + gpus("1") + Words{"--", "true"});
  const std::string job = linesOf(past.out).at(0);
  EXPECT_TRUE(mentions(past.err, {"warning:", "unapproved", "rota approve"}));
  account = "";
  restartController(flags);
  account = "nobody";
  EXPECT_EQ(ok({"list", "--state", "unapproved", "--ids"}), past.out);
  EXPECT_EQ(queue("team").fields("gpusPerUser unapproved running"), "2 1 1");

  EXPECT_TRUE(fails(rota({"approve", job}), 1, {"only an admin"}));
  account = "bin";
  EXPECT_TRUE(fails(rota({"approve", job}), 1, {"admin"}));
  account = "daemon";
  EXPECT_TRUE(fails(rota({"approve", running}), 1, {"running"}));
  EXPECT_EQ(show(job).fields("state"), "unapproved");
  ok({"approve", job});
  await(job, "finished");
  EXPECT_EQ(events({job}).where("type", "JobApproved").each("by"), Words{"daemon"});
}

TEST_F(Team, AJobPastTheAllowanceGoesOnWhenItsOwnersOthersEnd) {
  submit(kUntilReleased, gpus("2"));
  const std::string job = submit("true", gpus("1"));
  await(submit("true", gpus("3") + Words{"--preemptible"}), "finished");
  EXPECT_EQ(show(job).fields("state"), "unapproved");
  release();
  await(job, "finished");
  EXPECT_TRUE(mentions(ok({"events", job}), {"within its owner's allowance"}));
}

TEST_F(Team, AnAdminCannotApproveTheirOwnJob) {
  account = "daemon";
  const std::string job = submit("true", gpus("3"));
  EXPECT_TRUE(fails(rota({"approve", job}), 1, {"own"}));
  account = "";
  ok({"approve", job});
  await(job, "finished");
}

TEST_F(Team, AStrangersPriorityAndAMalformedOneAreRefusedInDifferentWords) {
  const std::string job = submit("true", {"--queue", "team", "--suspend"});
  ok({"priority", job, "200"});
  EXPECT_TRUE(fails(rota({"priority", job, "201"}), 1, {"admin", "200"}));
  EXPECT_TRUE(fails(rota({"priority", job, "high"}), 2, {"high", "not a whole number"}));
  EXPECT_TRUE(fails(rota({"priority", job, "0"}), 2, {"1 to 1000"}));
  account = "bin";
  EXPECT_TRUE(fails(rota({"priority", job, "5"}), 1, {"belongs to nobody"}));
  account = "daemon";
  EXPECT_TRUE(fails(rota({"priority", job, "1001"}), 2, {"1 to 1000"}));
  EXPECT_EQ(show(job).fields("priority"), "200");
  ok({"priority", job, "1000"});
  EXPECT_EQ(show(job).fields("priority"), "1000");
}

TEST_F(Team, ItsAdminControlsItsJobsAndReadsNoneOfThem) {
  const std::string inside = submit(kSleeper, {"--queue", "team"});
  const std::string outside = submit("true", {"--suspend"});
  ok({"insight", inside, "[1]"});
  await(inside, "running");
  account = "daemon";
  for (const Words& command : std::vector<Words>{{"logs", inside},
                                                 {"insight", inside},
                                                 {"insight", inside, "[2]"},
                                                 {"kill", outside},
                                                 {"update", outside, "timeLimit=1h"}}) {
    EXPECT_TRUE(fails(rota(command), 1, {"belongs to nobody"})) << command[0];
  }
  EXPECT_TRUE(fails(rota({"node", "drain", json({"nodes"}).fields("0.name")}), 1, {"admin"}));
  ok({"kill", inside});
  EXPECT_EQ(lineIn("ended-" + inside), "killed nobody");
  account = "";
  EXPECT_EQ(ok({"insight", inside}), "[1]\n");
}

}  // namespace
}  // namespace rota::e2e
