#include <limits>

#include "test/unit/store/fixture.h"

namespace rota {
namespace {

using StoreRecords = StoreFixture;
using StoreSnapshots = StoreFixture;

TEST_F(StoreRecords, ANewStoreIsEmptyAndPrivate) {
  open();
  EXPECT_EQ(positionsIn(*store), Positions{});
  EXPECT_FALSE(store->snapshotAtOrBefore(100));
  EXPECT_TRUE(store->hasRoom());
  EXPECT_EQ(std::filesystem::status(home / "store").permissions(),
            std::filesystem::perms::owner_all);
  reopen();
  close();
  EXPECT_EQ(notes, "");
}

TEST_F(StoreRecords, ClosingFinishesWhatWasAppended) {
  open();
  const Batch batch = nextBatch(300);
  store->append(batch);
  reopen();
  std::vector<Event> events;
  store->scanEvents(0, {}, [&](Event&& event) {
    events.push_back(std::move(event));
    return true;
  });
  EXPECT_TRUE(events == batch.events);
}

TEST_F(StoreRecords, ScansAllEventsOrOneJobsFromAPosition) {
  open();
  store->append(nextBatch(2, 255));
  store->append(nextBatch(1));
  store->append(nextBatch(1, 256));
  commit(nextBatch(1, 255));
  EXPECT_EQ(positionsIn(*store, 2), (Positions{3, 4, 5}));
  EXPECT_EQ(positionsIn(*store, 0, 255), (Positions{1, 2, 5}));
  EXPECT_EQ(positionsIn(*store, 2, 255), Positions{5});
  EXPECT_EQ(positionsIn(*store, 0, 7), Positions{});
  EXPECT_EQ(positionsIn(*store, 9), Positions{});
  EXPECT_EQ(positionsIn(*store, std::numeric_limits<Position>::max()), Positions{});

  int visits = 0;
  store->scanEvents(0, {}, [&](const Event&) { return ++visits < 2; });
  store->scanEvents(0, 255, [&](const Event&) { return ++visits < 0; });
  EXPECT_EQ(visits, 3);
}

TEST_F(StoreRecords, TheArchiveKeepsEachJobAndTaskAsItLastEnded) {
  open();
  Batch first = nextBatch();
  first.endedJobs = {Shared(jobWithId(300)), Shared(jobWithId(2)), Shared(jobWithId(1))};
  first.endedTasks = {{2, {.task = 0, .attempt = 1}}, {2, {.task = 1, .attempt = 1}}};
  store->append(first);
  Job retried = jobWithId(2);
  retried.highestAttempt = 2;
  Batch second = nextBatch();
  second.endedJobs = {Shared(retried)};
  second.endedTasks = {{2, {.task = 1, .attempt = 2}}};
  store->append(second);
  reopen();

  EXPECT_TRUE(store->archivedJob(2) == retried);
  EXPECT_FALSE(store->archivedJob(3));
  EXPECT_EQ(store->archivedTask(2, 0).value().attempt, 1U);
  EXPECT_EQ(store->archivedTask(2, 1).value().attempt, 2U);
  EXPECT_FALSE(store->archivedTask(1, 0));
  std::vector<JobId> ids;
  store->scanArchive(1, [&](const Job& job) {
    ids.push_back(job.id);
    return true;
  });
  EXPECT_EQ(ids, (std::vector<JobId>{2, 300}));
}

TEST_F(StoreRecords, ARequestKeyBelongsToItsOwner) {
  open();
  Batch batch = nextBatch();
  batch.requestKeys = {{"ada", "key", 7}};
  store->append(batch);
  reopen();
  EXPECT_EQ(store->jobOfRequest("ada", "key"), 7U);
  EXPECT_FALSE(store->jobOfRequest("bob", "key"));
  EXPECT_FALSE(store->jobOfRequest("ad", "akey"));
}

TEST_F(StoreRecords, ASecretsReferenceDependsOnOwnerContentAndStore) {
  open();
  const std::string reference = store->secretReference("ada", "TOKEN=1");
  EXPECT_FALSE(store->secret(reference));
  EXPECT_NE(store->secretReference("bob", "TOKEN=1"), reference);
  EXPECT_NE(store->secretReference("ada", "TOKEN=2"), reference);
  EXPECT_NE(store->secretReference("adaT", "OKEN=1"), reference);
  reopen();
  EXPECT_EQ(store->secretReference("ada", "TOKEN=1"), reference);
  home = scratch / "other";
  reopen();
  EXPECT_NE(store->secretReference("ada", "TOKEN=1"), reference);
}

TEST_F(StoreRecords, ASecretIsWrittenOnce) {
  open();
  const std::string content(10'000, 's');
  const std::string reference = store->secretReference("ada", content);
  for (int i = 0; i < 3; ++i) {
    Batch batch = nextBatch();
    batch.secrets = {{reference, content}, {reference, content}};
    commit(batch);
  }
  EXPECT_LT(std::filesystem::file_size(databaseFile(".log")), 2 * content.size());
  reopen();
  EXPECT_EQ(store->secret(reference), content);
}

TEST_F(StoreRecords, AnEventOutOfOrderIsAFailure) {
  open();
  ++appended;
  commit(nextBatch());
  ASSERT_EQ(failures.size(), 1U);
  EXPECT_TRUE(mentions(failures[0], "event 2 was appended at position 1"));
}

TEST_F(StoreSnapshots, OlderOnesAreKept) {
  open();
  commit(nextBatch(20));
  store->saveSnapshot(snapshotWith(5, 0));
  reopen();
  const Snapshot large = snapshotWith(12, 3000);
  store->saveSnapshot(large);
  reopen();

  EXPECT_FALSE(store->snapshotAtOrBefore(4));
  EXPECT_EQ(store->snapshotAtOrBefore(5).value().cluster.position, 5U);
  EXPECT_EQ(store->snapshotAtOrBefore(11).value().cluster.position, 5U);
  EXPECT_EQ(digestOf(store->snapshotAtOrBefore(20).value()), digestOf(large));
}

TEST_F(StoreSnapshots, LargeOnesThatComeOftenReplaceEachOther) {
  constexpr JobId kJobs = 6000;
  open();
  commit(nextBatch(2 * kJobs + 10));
  for (const Position position : Positions{100, 200, 2 * kJobs, 2 * kJobs + 5}) {
    store->saveSnapshot(snapshotWith(position, kJobs));
    reopen();
    EXPECT_EQ(store->snapshotAtOrBefore(appended).value().cluster.position, position);
  }
  EXPECT_FALSE(store->snapshotAtOrBefore(200));
  EXPECT_EQ(store->snapshotAtOrBefore(2 * kJobs + 4).value().cluster.position, 2 * kJobs);
  EXPECT_EQ(openHistory(home)->snapshotPositions(), Positions{2 * kJobs});
  EXPECT_EQ(digestOf(openHistory(home)->latestSnapshot().value()),
            digestOf(snapshotWith(2 * kJobs + 5, kJobs)));
}

TEST_F(StoreSnapshots, TheLatestIsDeletedIfItIsPastTheLogsEnd) {
  open();
  commit(nextBatch(3));
  store->saveSnapshot(snapshotWith(5, 6000));
  reopen();
  commit(nextBatch(3));
  EXPECT_FALSE(store->snapshotAtOrBefore(appended));
}

TEST_F(StoreSnapshots, AnUnfinishedOneIsIgnoredAndDeleted) {
  open();
  commit(nextBatch(5));
  const auto unfinished = home / "store/snapshots/5.unfinished";
  overwrite(unfinished, "half a table");
  EXPECT_FALSE(store->snapshotAtOrBefore(5));
  reopen();
  EXPECT_FALSE(std::filesystem::exists(unfinished));
}

TEST_F(StoreSnapshots, ADamagedOneIsNamedAndMayBeDeleted) {
  open();
  commit(nextBatch(5));
  store->saveSnapshot(snapshotWith(5, 100));
  reopen();
  const auto file = home / "store/snapshots/5.snapshot";
  flipByte(file, 50);
  const std::string message = messageOf<Corruption>([&] { store->snapshotAtOrBefore(5); });
  EXPECT_TRUE(mentions(message, "the snapshot at position 5 is damaged"));
  EXPECT_TRUE(mentions(message, file));
  std::filesystem::remove(file);
  EXPECT_FALSE(store->snapshotAtOrBefore(5));
}

}  // namespace
}  // namespace rota
