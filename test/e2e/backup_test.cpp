// Backups and restores.

#include <fstream>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

class BackupTest : public ControllerTest {
 protected:
  void restore(const Words& flags = {}, const Words& controllerFlags = {}) {
    killController();
    ok(Words{"restore", backup} + flags);
    startController(controllerFlags);
  }

  std::string runningJob(const std::string& script, const Words& flags = {}) {
    std::string job = submit(script, flags);
    await(job, "running");
    return job;
  }

  Path backup = root / "backup";
};

TEST_F(BackupTest, HoldsAllThatWasAcknowledgedWhileWorkGoesOn) {
  const std::string sweep = submit("true", {"--array", "1-3000", "--cpus", "2"});
  until("a snapshot", [&] { return json({"status"})["position"].number() > 10'100; });
  const std::string last = submit("true", {"--suspend"});
  const Json taken = json({"backup", backup});
  ok({"kill", sweep});

  const Json verified(run({"rota-replay", "verify", "--json", backup}).out);
  EXPECT_EQ(verified.fields("position"), taken.fields("position"));
  EXPECT_TRUE(mentions(run({"rota-replay", "why", last, backup}).out, {"suspended"}));
  EXPECT_EQ(std::filesystem::status(backup / "store").permissions(),
            std::filesystem::perms::owner_all);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(backup / "store/db")) {
    EXPECT_EQ(entry.hard_link_count(), 1U) << entry;
  }
  until("the controller's copy to go",
        [&] { return std::filesystem::is_empty(home / "store/outgoing"); });
}

TEST_F(BackupTest, ARestoreAdoptsReportsAndPauses) {
  const std::string adopted = runningJob("echo before; " + kUntilReleased + "; echo after; exit 7");
  const std::string ended =
      runningJob("echo ran >>ended; until [ -e go ]; do sleep 0.01; done", {"--gpus", "2"});
  const std::string waited = submit("echo ran >>waited", {"--gpus", "1"});
  lineIn("ended");
  ok({"backup", backup});
  write("go", "");
  await(waited, "finished");
  const std::string unknown = runningJob(kSleeper);
  const ProcessId sleeper = processIn("pid");
  restore();

  await(ended, "paused");
  EXPECT_EQ(json({"list"}).each("id state pausedByRestore"),
            (Words{adopted + " running false", ended + " paused true", waited + " paused true"}));
  EXPECT_TRUE(mentions(ok({"why", waited}), {"restored from a backup", "rota resume"}));
  EXPECT_EQ(json({"nodes"}).fields("0.state 0.unknownPods.0.job"), "draining " + unknown);
  EXPECT_TRUE(mentions(ok({"nodes"}), {"rota kill " + unknown}));
  awaitMessage(*controller, "job " + unknown + ", attempt 1, which the restored log does not know");

  const std::string next = submit("true");
  EXPECT_EQ(next, "2000001");
  release();
  await(adopted, "failed");
  EXPECT_EQ(show(adopted).fields("exitCode pods.0.attempt"), "7 1");
  EXPECT_EQ(ok({"logs", adopted}), "before\nafter\n");
  EXPECT_EQ(show(next).fields("state"), "queued");

  // A later start is no restore, and still knows the pod.
  restartController();
  EXPECT_EQ(json({"nodes"}).fields("0.unknownPods.0.job"), unknown);
  ok({"kill", unknown});
  awaitEnd(sleeper);
  await(next, "finished");
  EXPECT_EQ(read("ended") + read("waited"), "ran\nran\n");

  ok({"resume", "--restored"});
  await(ended, "finished");
  await(waited, "finished");
  EXPECT_EQ(read("waited"), "ran\nran\n");
  EXPECT_EQ(show(ended).fields("retriesSpent"), "0");
  EXPECT_GT(show(waited)["pods.0.epoch"].number(), 1);
  EXPECT_EQ(json({"list", "--all"}).each("id"), (Words{adopted, ended, waited, next}));
}

TEST_F(BackupTest, ASecondRestoreUsesNoIdOrEpochOfTheFirst) {
  ok({"backup", backup});
  restore();
  const std::string first = submit("echo first");
  await(first, "finished");
  const std::int64_t epoch = show(first)["pods.0.epoch"].number();
  restore();
  const std::string second = submit("echo second");
  await(second, "finished");
  EXPECT_EQ(second, "4000001");
  EXPECT_GT(show(second)["pods.0.epoch"].number(), epoch);
  EXPECT_TRUE(std::filesystem::exists(home / "replaced-2/store/FORMAT"));
  restore({"--last-id", "70000000"});
  EXPECT_EQ(submit("true"), "72000001");
}

TEST_F(BackupTest, AgentsFindAControllerThatIsRestoredToANewHome) {
  restartController({"--no-local-node"});
  startAgent("n1");
  const std::string job = runningJob(kUntilReleased + "; echo done");
  connectWith(credential("boss", {"--user", "boss", "--admin"}));
  ok({"backup", backup});
  connectLocally();
  killController();
  std::filesystem::remove_all(home);
  ok({"restore", backup});
  startController({"--no-local-node"});

  await(job, "running");
  release();
  await(job, "finished");
  EXPECT_EQ(show(job).fields("pods.0.attempt"), "1");
  EXPECT_EQ(ok({"logs", job}), "done\n");
}

TEST_F(BackupTest, WhatEndedDuringTheOutageIsToldAndOldLimitsRemoveNothing) {
  write("rota.yaml", "retention: {output: {size: 1Mi}}");
  restartController({"--config", work / "rota.yaml"});
  const std::string suspended = submit("true", {"--suspend"});
  ok({"backup", backup});
  const std::string unknown = runningJob("echo $$ >pid; " + kUntilReleased + "; exit 4");
  const ProcessId shim = parentOf(processIn("pid"));
  killController();
  release();
  awaitEnd(shim);
  ok({"restore", backup});
  startController();

  EXPECT_EQ(events().where("type", "UnknownPodEnded").each("pod.job exitCode"),
            Words{unknown + " 4"});
  EXPECT_EQ(events().where("type", "ClusterConfigured").each("retention.output.size"),
            (Words{"1048576", "null"}));
  EXPECT_TRUE(mentions(ok({"why", suspended}), {"suspended", "may have run"}));
  EXPECT_TRUE(mentions(run({"rota-replay", "why", unknown, home / "replaced-1"}).out, {"running"}));
}

TEST_F(BackupTest, ADamagedStoreGivesNone) {
  await(submit("true"), "finished");
  restartController();
  std::vector<std::pair<Path, Path>> saved;
  for (const Path& table : std::filesystem::directory_iterator(home / "store/db")) {
    if (table.extension() == ".sst") {
      std::filesystem::copy(table, saved.emplace_back(table, work / table.filename()).second);
      std::fstream(table, std::ios::in | std::ios::out).seekp(20) << "spoilt";
    }
  }
  EXPECT_TRUE(fails(rota({"backup", backup}), 1, {"cannot be copied", "Corruption"}));
  EXPECT_FALSE(std::filesystem::exists(backup));
  for (const auto& [table, whole] : saved) {
    std::filesystem::rename(whole, table);
  }
}

TEST_F(BackupTest, AControllerThatIsStartedOnABackupRestoresIt) {
  const std::string job = submit("true", {"--gpus", "3"});
  ok({"backup", backup});
  killController();
  home = backup;
  env["ROTA_HOME"] = backup;
  startController({"--gpus", "4"});
  EXPECT_EQ(show(job).fields("state reason"), "paused Restored");
}

TEST_F(BackupTest, WhatCannotBeDoneChangesNothing) {
  const std::string job = submit("true", {"--suspend"});
  ok({"backup", backup});
  EXPECT_TRUE(fails(rota({"backup", backup}), 1, {"not an empty directory"}));
  EXPECT_TRUE(fails(rota({"restore", backup}), 1, {"another controller is running"}));
  connectWith(credential("ann", {"--user", "ann"}));
  EXPECT_TRUE(fails(rota({"backup", root / "mine"}), 1, {"only an admin"}));
  EXPECT_FALSE(std::filesystem::exists(root / "mine"));
  connectLocally();
  killController();

  EXPECT_TRUE(fails(rota({"restore", work}), 2, {"is no backup"}));
  EXPECT_TRUE(fails(rota({"restore", home}), 2, {"the home itself"}));
  const Path other = root / "other";
  ok({"up", "--home", other});
  ok({"submit", "--home", other, "--suspend", "--", "true"});
  ok({"down", "--home", other});
  EXPECT_TRUE(fails(rota({"restore", other}), 1, {"another controller"}));
  for (const auto& entry : std::filesystem::directory_iterator(backup / "store/db")) {
    if (entry.path().extension() == ".sst") {
      std::fstream(entry.path(), std::ios::in | std::ios::out).seekp(20) << "spoilt";
    }
  }
  EXPECT_TRUE(fails(rota({"restore", backup}), 1, {"damaged"}));

  startController();
  EXPECT_EQ(show(job).fields("reason"), "Paused");
  EXPECT_EQ(submit("true"), "2");
}

}  // namespace
}  // namespace rota::e2e
