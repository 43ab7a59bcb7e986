#include "tools/replay/verify.h"

#include "core/invariant.h"
#include "test/unit/replay/recorded_home.h"

namespace rota {
namespace {

class Verify : public RecordedHome {
 protected:
  std::string fault() {
    store();
    try {
      verify(Source(home));
    } catch (const Corruption& error) {
      return error.what();
    }
    return "";
  }
};

TEST_F(Verify, PassesAWholeHistory) {
  store();
  const Verified found = verify(Source(home));
  EXPECT_EQ(found.events, state.cluster.position);
  EXPECT_EQ(found.snapshots, 1U);
  EXPECT_EQ(found.archivedJobs, 2U);
  EXPECT_EQ(found.archivedTasks, 2U);
  EXPECT_EQ(found.digest, digests.back());
}

TEST_F(Verify, FindsASnapshotThatDisagrees) {
  ++snapshot.jobs.edit(1).priority;
  EXPECT_EQ(fault(), "the snapshot at position 10 disagrees with the log");
}

TEST_F(Verify, FindsAJobMissingFromTheArchive) {
  batches[arrayEnd].endedJobs.clear();
  EXPECT_EQ(fault(), "the archive lacks job 1, which ended at position 13");
}

TEST_F(Verify, FindsAJobArchivedAsItEndedBeforeARetry) {
  batches[batches.size() - 2].endedJobs.clear();
  EXPECT_EQ(fault(), "the archive disagrees with the log about job 2, which ended at position 19");
}

TEST_F(Verify, FindsAnArchivedJobThatNeverEnded) {
  batches.back().endedJobs.emplace_back(state.job(3));
  EXPECT_EQ(fault(), "the archive holds job 3, which the log never ends");
}

TEST_F(Verify, FindsTheLastTaskMissingFromTheArchive) {
  batches[arrayEnd].endedTasks.clear();
  EXPECT_EQ(fault(), "the archive lacks task 1 of job 1, which ended at position 12");
}

TEST_F(Verify, FindsAMissingRequestKey) {
  batches[firstSubmission].requestKeys.clear();
  EXPECT_EQ(fault(), "at position 4: the job's request key is not stored");
}

TEST_F(Verify, FindsAMissingEnvironment) {
  batches[firstSubmission].secrets.clear();
  EXPECT_EQ(fault(), "at position 4: the job's environment is not stored");
}

TEST_F(Verify, FindsACommandThatLeavesAJobBroken) {
  command(3, {JobKilling{Reason::killed, "ada"}});
  command(3, {JobEnded{JobState::killed, Reason::killed}});
  const std::string message = fault();
  EXPECT_TRUE(message.starts_with("at position 21: job 3: ")) << message;
}

TEST_F(Verify, FindsACommandThatIsCutShort) {
  batches.back().events.back().continued = true;
  EXPECT_EQ(fault(), "at position 20: the log ends in the middle of a command");
}

TEST_F(Verify, FindsAnEventThatCannotBeApplied) {
  batches.back().events.back().body = JobPaused{};
  const std::string message = fault();
  EXPECT_TRUE(message.starts_with("the JobPaused event at position 20")) << message;
}

}  // namespace
}  // namespace rota
