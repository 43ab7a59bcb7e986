#include "test/unit/store/fixture.h"

namespace rota {
namespace {

using StoreDurability = StoreFixture;

TEST_F(StoreDurability, BatchesThatWaitShareOneSync) {
  open();
  disk.holdSyncs();
  store->append(nextBatch());
  disk.awaitHeldSync();
  for (int i = 0; i < 50; ++i) {
    store->append(nextBatch(2));
  }
  disk.releaseSyncs();
  awaitAppended();
  EXPECT_EQ(syncs, (Positions{1, 101}));
}

TEST_F(StoreDurability, NothingShowsBeforeItsSync) {
  open();
  commit(nextBatch(1, 1));
  disk.holdSyncs();
  Batch batch = nextBatch(1, 1);
  batch.endedJobs = {Shared(jobWithId(1))};
  store->append(batch);
  disk.awaitHeldSync();
  EXPECT_EQ(positionsIn(*store), Positions{1});
  EXPECT_EQ(positionsIn(*store, 0, 1), Positions{1});
  EXPECT_FALSE(store->archivedJob(1));
  disk.releaseSyncs();
  awaitAppended();
  EXPECT_EQ(positionsIn(*store), upTo(2));
}

TEST_F(StoreDurability, AfterAFailedSyncNothingMoreIsSynced) {
  open();
  commit(nextBatch());
  disk.failSyncs(true);
  commit(nextBatch());
  EXPECT_EQ(positionsIn(*store), Positions{1});
  disk.failSyncs(false);
  store->append(nextBatch());
  close();
  EXPECT_EQ(syncs, Positions{1});
  ASSERT_EQ(failures.size(), 1U);
  EXPECT_TRUE(mentions(failures[0], "at position 2"));
  EXPECT_TRUE(mentions(failures[0], "the sync failed"));
}

TEST_F(StoreDurability, AfterAFailedWriteTheStoreOpensAgain) {
  open();
  commit(nextBatch());
  disk.failWrites(true);
  commit(nextBatch());
  close();
  EXPECT_EQ(failures.size(), 1U);
  disk.failWrites(false);
  open();
  commit(nextBatch());
  EXPECT_EQ(positionsIn(*store), upTo(2));
}

TEST_F(StoreDurability, APowerCutTakesOnlyWhatWasNotSynced) {
  open();
  for (int i = 0; i < 12; ++i) {
    commit(nextBatch(100, 1, 5000));  // Enough for RocksDB to flush and change its log file.
  }
  const Position acknowledged = appended;
  disk.failSyncs(true);
  Batch lost = nextBatch(3);
  lost.requestKeys = {{"ada", "key", 1}};
  commit(lost);
  close();
  disk.cutPower();
  disk.failSyncs(false);
  open();
  EXPECT_EQ(positionsIn(*store), upTo(acknowledged));
  EXPECT_FALSE(store->jobOfRequest("ada", "key"));
}

// As after kill -9 between a write and its sync, and a power cut after the restart.
TEST_F(StoreDurability, WhatOpeningFindsInThePageCacheSurvivesAPowerCut) {
  open();
  commit(nextBatch());
  disk.failSyncs(true);
  commit(nextBatch(2));
  close();
  disk.failSyncs(false);
  open();
  ASSERT_EQ(positionsIn(*store), upTo(3));
  disk.failSyncs(true);
  close();
  disk.cutPower();
  disk.failSyncs(false);
  open();
  EXPECT_EQ(positionsIn(*store), upTo(3));
}

TEST_F(StoreDurability, ACreationThatWasInterruptedIsDoneAgain) {
  std::filesystem::create_directories(home / "store.new/db");
  overwrite(home / "store.new/db/CURRENT", "MANIF");
  open();
  commit(nextBatch());
  EXPECT_EQ(positionsIn(*store), Positions{1});
  EXPECT_FALSE(std::filesystem::exists(home / "store.new"));
}

}  // namespace
}  // namespace rota
