#include "core/job_table.h"

#include <gtest/gtest.h>

#include "core/invariant.h"
#include "core/wording.h"

namespace rota {
namespace {

using Ids = std::vector<JobId>;

Job waitingJob(JobId id) {
  return {.id = id,
          .submission = Shared(Submission{.owner = "ada", .spec = {.name = concat("run-", id)}}),
          .state = JobState::paused};
}

JobTable tableOf(const Ids& ids) {
  JobTable table;
  for (const JobId id : ids) {
    table.insert(waitingJob(id));
  }
  return table;
}

Ids unpackedIn(const JobTable& table) {
  Ids ids;
  table.scanUnpacked([&ids](const Job& job) { ids.push_back(job.id); });
  return ids;
}

TEST(JobTable, PacksAllButTheLastEditedAndThoseWithGangs) {
  JobTable table = tableOf({1, 2, 3, 200});
  table.edit(2).gangs[0] = {};
  const std::string digest = digestOf({{}, table});
  table.settle(2);
  EXPECT_EQ(unpackedIn(table), (Ids{2, 200}));
  table.settle(0);
  EXPECT_EQ(unpackedIn(table), Ids{2});
  EXPECT_EQ(digestOf({{}, table}), digest);
  EXPECT_EQ(*table.find(200), waitingJob(200));
  EXPECT_EQ(table.find(199), nullptr);
}

TEST(JobTable, AnEditOfAPackedJobIsSeenByReadsAndNotByCopies) {
  JobTable table = tableOf({1, 2});
  table.settle(0);
  EXPECT_EQ(table.find(1)->priority, 0U);
  const JobTable copy = table;
  table.edit(1).priority = 7;
  table.settle(0);
  EXPECT_EQ(table.find(1)->priority, 7U);
  EXPECT_EQ(table.take(2), waitingJob(2));
  EXPECT_EQ(table.find(2), nullptr);
  EXPECT_EQ(*copy.find(1), waitingJob(1));
  EXPECT_NE(copy.find(2), nullptr);
}

TEST(JobTable, OutlinesAreTheSamePackedOrNot) {
  JobTable table = tableOf({1, 63, 64, 200});
  for (const std::size_t kept : {4, 0}) {
    table.settle(kept);
    std::string seen;
    const auto note = [&seen](const JobOutline& job) {
      seen += concat(job.id, " ", job.name, " ", job.owner, " ", job.queue, " ", nameOf(job.state),
                     ";");
      return true;
    };
    table.scanOutlines(64, note);
    table.scanOutlinesBack(64, note);
    EXPECT_EQ(
        seen,
        "200 run-200 ada default paused;63 run-63 ada default paused;1 run-1 ada default paused;");
  }
}

TEST(JobTable, ADamagedRecordNamesItsJob) {
  JobTable table;
  table.insertPacked(9, "\xff");
  EXPECT_THROW(table.find(9), Corruption);
}

}  // namespace
}  // namespace rota
