#include <thread>

#include "test/unit/store/fixture.h"

namespace rota {
namespace {

class StorePruning : public StoreFixture {
 protected:
  /// Each of a thousand events of 1,000 bytes, and ends at a snapshot.
  void addStretches(int count) {
    for (; count > 0; --count) {
      commit(nextBatch(1000, 1, 1000));
      store->saveSnapshot(snapshotWith(appended, 1));
      reopen();
    }
  }

  void beginAt(Position start) {
    Batch batch = nextBatch();
    batch.start = start;
    commit(std::move(batch));
  }

  std::uintmax_t bytesOnDisk() const {
    std::uintmax_t bytes = 0;
    std::error_code gone;
    for (const auto& file : std::filesystem::directory_iterator(home / "store/db")) {
      const std::uintmax_t size = file.file_size(gone);
      bytes += gone ? 0 : size;
    }
    return bytes;
  }
};

TEST_F(StorePruning, EventsBeforeTheStartGoAtOnceAndTheirRoomLater) {
  open();
  addStretches(5);
  const auto reader = openHistory(home);
  beginAt(4000);
  for (const std::optional<JobId> job : {std::optional<JobId>(), std::optional<JobId>(1)}) {
    EXPECT_EQ(positionsIn(*store, 0, job).front(), 4001U);
  }
  EXPECT_FALSE(store->snapshotAtOrBefore(3999));
  EXPECT_EQ(positionsIn(*reader), upTo(5000));

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (bytesOnDisk() > 1'500'000 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
  EXPECT_LT(bytesOnDisk(), 1'500'000U);
  EXPECT_FALSE(std::filesystem::exists(home / "store/snapshots/3000.snapshot"));
  reopen();
  EXPECT_EQ(store->start(), 4000U);
  EXPECT_EQ(positionsIn(*store).size(), 1001U);
  EXPECT_EQ(notes, "");
}

TEST_F(StorePruning, ALimitOnSizeKeepsTheMostThatFits) {
  open();
  addStretches(5);
  Snapshot state = snapshotWith(appended, 0);
  for (const auto& [size, start] : {std::pair(9'000'000, 0U), {2'500'000, 3000}, {1, 5000}}) {
    state.cluster.retention.events.size = size;
    EXPECT_EQ(planPruning(*store, *store, state, 0).start, start) << size;
  }
}

TEST_F(StorePruning, ADamagedSnapshotIsNotMadeTheStart) {
  open();
  addStretches(1);
  flipByte(home / "store/snapshots/1000.snapshot", 10);
  Snapshot state = snapshotWith(appended, 0);
  state.cluster.retention.events.size = 1;
  EXPECT_THROW(planPruning(*store, *store, state, 0), Corruption);
}

TEST_F(StorePruning, ASecretThatIsStoredAgainWithinTheSameSyncStays) {
  open();
  Batch first = nextBatch();
  first.secrets = {{"env", "content"}, {"other", "content"}};
  commit(std::move(first));

  disk.holdSyncs();
  store->append(nextBatch());
  disk.awaitHeldSync();
  Batch pruning = nextBatch();
  pruning.prunedSecrets = {"env", "other"};
  store->append(std::move(pruning));
  Batch again = nextBatch();
  again.secrets = {{"env", "content"}};
  store->append(std::move(again));
  disk.releaseSyncs();
  awaitAppended();

  EXPECT_EQ(store->secret("env"), "content");
  EXPECT_FALSE(store->secret("other"));
}

}  // namespace
}  // namespace rota
