#include <future>

#include "test/unit/store/fixture.h"

namespace rota {
namespace {

class StoreReader : public StoreFixture {
 protected:
  std::filesystem::path copyOfHome() {
    std::filesystem::copy(home, scratch / "copy", std::filesystem::copy_options::recursive);
    return scratch / "copy";
  }
};

TEST_F(StoreReader, RefusesADirectoryThatIsNoHome) {
  EXPECT_THROW(openHistory(home), NoStore);
  EXPECT_TRUE(std::filesystem::is_empty(home));
}

TEST_F(StoreReader, WritesNothing) {
  open();
  commit(nextBatch(5));
  store->saveSnapshot(snapshotWith(5, 2));
  close();
  const auto before = contents();
  {
    const auto history = openHistory(home);
    EXPECT_EQ(positionsIn(*history), upTo(5));
    EXPECT_TRUE(history->snapshotAtOrBefore(5));
    history->verifyChecksums();
  }
  EXPECT_TRUE(contents() == before);
}

TEST_F(StoreReader, KeepsItsViewWhileTheWriterGoesOn) {
  open();
  commit(nextBatch(5));
  reopen();
  const auto history = openHistory(home);
  for (int i = 0; i < 6; ++i) {  // Each opening adds a table, and these are then compacted.
    commit(nextBatch(5, 1));
    store->saveSnapshot(snapshotWith(appended, 1));
    reopen();
  }
  EXPECT_EQ(history->end(), 5U);
  EXPECT_EQ(positionsIn(*history), upTo(5));
  EXPECT_FALSE(history->snapshotAtOrBefore(appended));
}

TEST_F(StoreReader, SeesWholeBatchesBesideAWriterThatFlushesAndCompacts) {
  constexpr Position kBatchSize = 10;
  constexpr JobId kBatches = 1000;
  open();
  auto writer = std::async(std::launch::async, [&] {
    for (JobId id = 1; id <= kBatches; ++id) {
      Batch batch = nextBatch(kBatchSize, id, 4000);
      batch.endedJobs = {Shared(jobWithId(id))};
      commit(std::move(batch));
    }
  });
  for (Position end = 0; end < kBatches * kBatchSize;) {
    const auto history = openHistory(home);
    ASSERT_GE(history->end(), end);
    end = history->end();
    ASSERT_EQ(end % kBatchSize, 0U);
    ASSERT_EQ(positionsIn(*history), upTo(end));
    ASSERT_EQ(history->archivedJob(end / kBatchSize).has_value(), end > 0);
    ASSERT_FALSE(history->archivedJob(end / kBatchSize + 1));
  }
  writer.get();
}

TEST_F(StoreReader, ACopyOfARunningHomeCanBeReadAndRun) {
  open();
  commit(nextBatch(3));
  const auto copy = copyOfHome();

  // A slow copy takes the sync mark and the snapshots later than the log.
  commit(nextBatch(3));
  std::filesystem::copy(home / "store/synced", copy / "store/synced",
                        std::filesystem::copy_options::overwrite_existing);
  store->saveSnapshot(snapshotWith(6, 1));
  close();
  std::filesystem::copy(home / "store/snapshots", copy / "store/snapshots");

  EXPECT_EQ(positionsIn(*openHistory(copy)), upTo(3));
  home = copy;

  // A start that ends before it has deleted that snapshot must not make it look like damage.
  const auto obstacle = home / "store/snapshots/1.unfinished";
  std::filesystem::create_directories(obstacle / "inside");
  EXPECT_THROW(open(), std::filesystem::filesystem_error);
  std::filesystem::remove_all(obstacle);

  open();
  commit(nextBatch(5));
  EXPECT_FALSE(store->snapshotAtOrBefore(8));
}

TEST_F(StoreReader, DamageInACopyOfARunningHomeIsNamed) {
  open();
  commit(nextBatch(3));
  commit(nextBatch(3));
  home = copyOfHome();
  flipByte(databaseFile(".log"), 30);
  EXPECT_TRUE(mentions(messageOf<Corruption>([&] { openHistory(home); }), "at position 1"));
}

TEST_F(StoreReader, ACopyOfAStoppedHomeMustBeWhole) {
  open();
  commit(nextBatch(3));
  commit(nextBatch(3));
  close();
  home = copyOfHome();
  EXPECT_EQ(openHistory(home)->end(), 6U);
  const auto wal = databaseFile(".log");
  std::filesystem::resize_file(wal, std::filesystem::file_size(wal) - 1);
  EXPECT_TRUE(mentions(messageOf<Corruption>([&] { openHistory(home); }), "at position 4"));
}

}  // namespace
}  // namespace rota
