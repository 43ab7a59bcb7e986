// Real faults in a real store: each is named, and a repair saves the rest and lists the loss.

#include <fstream>
#include <sstream>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

/// Job 1 has finished and job 2 is suspended. Job 3, an array, has filled the log up to a snapshot.
/// Jobs 4 to 6 are suspended, and are in the write-ahead log alone.
class RepairTest : public SiteTest {
 protected:
  void SetUp() override {
    startController();
    await(submit("echo first"), "finished");
    submit("echo $GIVEN", {"--suspend", "--env", "GIVEN=kept", "--key", "second"});
    credential("ann", {"--user", "ann"});
    const std::string array = submit("true", {"--array", "1-100"});
    await(array, "finished");
    write("rota.yaml", "retention: {events: {age: 10h}}");
    killController();
    setFault("clock", "7200");
    startController({"--config", work / "rota.yaml"});
    until("a snapshot", [&] { return !filesIn("snapshots", ".snapshot").empty(); });
    restartController();
    for (const char* name : {"fourth", "fifth", "sixth"}) {
      submit("true", {"--suspend", "--name", name});
    }
    digest = json({"status", "--digest"}).fields("digest");
    ok({"down"});
    controller->finish();
  }

  /// The largest first.
  std::vector<Path> filesIn(const std::string& folder, const std::string& extension) const {
    std::vector<Path> files;
    for (const Path& file : std::filesystem::directory_iterator(home / "store" / folder)) {
      if (file.extension() == extension) {
        files.push_back(file);
      }
    }
    std::ranges::sort(files, std::greater(), [](const Path& file) { return file_size(file); });
    return files;
  }

  static std::string bytesOf(const Path& file) {
    std::ostringstream bytes;
    bytes << std::ifstream(file).rdbuf();
    return bytes.str();
  }

  static void flip(const Path& file, std::size_t offset) {
    std::string bytes = bytesOf(file);
    bytes.at(offset) ^= 1;
    std::ofstream(file) << bytes;
  }

  std::map<Path, std::string> storedBytes() const {
    std::map<Path, std::string> all;
    for (const Path& file : std::filesystem::recursive_directory_iterator(home / "store")) {
      all[file] = is_regular_file(file) ? bytesOf(file) : "";
    }
    return all;
  }

  /// Leaves a controller running on the result.
  Json repairAndRestore() {
    const auto before = storedBytes();
    const Result repair = run({"rota-replay", "repair", "--json", home, repaired});
    EXPECT_EQ(repair.code, 0) << repair;
    EXPECT_TRUE(before == storedBytes());
    const Result verdict = run({"rota-replay", "verify", repaired});
    EXPECT_EQ(verdict.code, 0) << verdict;
    ok({"restore", repaired});
    startController();
    return Json(repair.out);
  }

  Words jobs() const { return json({"list", "--all"}).each("id"); }

  const Path repaired = root / "repaired";
  std::string digest;
};

TEST_F(RepairTest, AStoreWithoutItsListOfFilesIsSavedWhole) {
  for (const char* file : {"db/CURRENT", "FORMAT"}) {
    std::filesystem::remove(home / "store" / file);
  }
  EXPECT_EQ(run({"rota-replay", "verify", home}).code, 1);
  EXPECT_TRUE(mentions(run({"rota-replay", "repair", home, root / "other"}).out,
                       {"nothing is known to be lost"}));
  EXPECT_EQ(repairAndRestore().fields("start unreadableEvents lostJobs"), "0 [] []");
  EXPECT_EQ(run({"rota-replay", "digest", repaired}).out, digest + "\n");
  EXPECT_EQ(submit("echo $GIVEN", {"--suspend", "--env", "GIVEN=kept", "--key", "second"}), "2");
  connectWith(work / "ann.pem");
  EXPECT_EQ(jobs(), (Words{"1", "2", "3", "4", "5", "6"}));
}

TEST_F(RepairTest, AFlippedByteInTheTailCostsTheJobsFromThere) {
  const Path log = filesIn("db", ".log").at(0);
  flip(log, bytesOf(log).find("fifth"));
  EXPECT_TRUE(fails(run({"rotad", "--home", home}), 1, {"damaged at position", "repair"}));
  const Json outcome = repairAndRestore();
  EXPECT_EQ(outcome["unreadableEvents.0.first"].number(), outcome["end"].number() + 1);
  EXPECT_EQ(jobs(), (Words{"1", "2", "3", "4"}));
  EXPECT_EQ(submit("true"), "2000001");
}

TEST_F(RepairTest, AFlippedByteAmongOldEventsCostsNoJob) {
  const Path table = filesIn("db", ".sst").at(0);
  flip(table, file_size(table) / 4);
  EXPECT_TRUE(fails(run({"rota-replay", "verify", home}), 1, {"damaged at position"}));
  const Json outcome = repairAndRestore();
  EXPECT_EQ(outcome.fields("badFiles.0 lostJobs"), table.filename().string() + " []");
  EXPECT_GT(outcome["start"].number(), outcome["unreadableEvents.0.first"].number());
  EXPECT_EQ(
      Json::ofLines(bytesOf(repaired / "unused-events.jsonl")).items().back()["position"].number(),
      outcome["start"].number());
  EXPECT_EQ(run({"rota-replay", "digest", repaired}).out, digest + "\n");
  EXPECT_EQ(jobs(), (Words{"1", "2", "3", "4", "5", "6"}));
  ok({"resume", "2"});
  await("2", "finished");
  EXPECT_EQ(ok({"logs", "2"}), "kept\n");
}

TEST_F(RepairTest, AMissingTableIsNamedAndCostsWhatItHeld) {
  const Path table = filesIn("db", ".sst").at(0);
  std::filesystem::remove(table);
  EXPECT_TRUE(fails(run({"rotad", "--home", home}), 1, {table.stem().string()}));
  const Json outcome = repairAndRestore();
  EXPECT_EQ(outcome.fields("unreadableEvents.0.first"), "1");
  EXPECT_EQ(outcome["absentJobs"].each("first last"), (Words{"1 1", "3 3"}));
  EXPECT_EQ(jobs(), (Words{"2", "4", "5", "6"}));
}

TEST_F(RepairTest, LostSecretsAreListedAndCanBeStoredAnew) {
  for (const Path& table : filesIn("db", ".sst")) {
    if (mentions(bytesOf(table), {"secrets"}) && file_size(table) > 1500) {
      flip(table, 10);
    }
  }
  const Json outcome = repairAndRestore();
  EXPECT_EQ(outcome.fields("jobsWithoutEnvironment.0.first"), "2");
  EXPECT_TRUE(mentions(outcome.fields("lostSecrets"), {"certificate authority"}));
  const std::string job = submit("echo $GIVEN", {"--env", "GIVEN=kept"});
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job}), "kept\n");
  connectWith(credential("bob", {"--user", "bob"}));
  EXPECT_EQ(json({"status"}).fields("user"), "bob");
}

TEST_F(RepairTest, ItWritesOnlyToANewDirectoryAndRefusesANewerFormat) {
  EXPECT_TRUE(fails(run({"rota-replay", "repair", home, home / "new"}), 2, {"within"}));
  EXPECT_TRUE(fails(run({"rota-replay", "repair", home, work}), 1, {"not an empty directory"}));
  std::filesystem::copy(home, repaired, std::filesystem::copy_options::recursive);
  std::ofstream(repaired / "store/FORMAT") << "rota store format 99\n";
  EXPECT_TRUE(
      fails(run({"rota-replay", "repair", repaired, root / "new"}), 1, {"format version 99"}));
  EXPECT_FALSE(std::filesystem::exists(root / "new"));
}

}  // namespace
}  // namespace rota::e2e
