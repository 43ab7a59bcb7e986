#include "test/unit/store/fixture.h"

namespace rota {
namespace {

namespace fs = std::filesystem;

class StoreDamage : public StoreFixture {
 protected:
  /// Leaves three synced events and, after them, a batch of three that was never synced.
  void writeUnsyncedTail() {
    open();
    for (int i = 0; i < 3; ++i) {
      commit(nextBatch());
    }
    wal = databaseFile(".log");
    syncedSize = fs::file_size(wal);
    disk.failSyncs(true);
    commit(nextBatch(3));
    close();
    disk.failSyncs(false);
    ASSERT_GT(fs::file_size(wal), syncedSize);
  }

  /// Why opening is refused. It must change nothing, and a reader must say the same.
  template <typename Error = Corruption>
  std::string refusal() {
    const auto before = contents();
    std::string message = messageOf<Error>([&] { open(); });
    EXPECT_EQ(messageOf<Error>([&] { openHistory(home); }), message);
    EXPECT_TRUE(contents() == before);
    return message;
  }

  fs::path wal;
  std::size_t syncedSize = 0;
};

TEST_F(StoreDamage, ATailThatIsCutAnywhereLosesItsWholeBatchAndNoMore) {
  writeUnsyncedTail();
  for (std::size_t size = fs::file_size(wal) - 1; size > syncedSize; --size) {
    fs::resize_file(wal, size);
    ASSERT_EQ(openHistory(home)->end(), 3U) << "cut at " << size;
  }
  open();
  commit(nextBatch());
  reopen();
  EXPECT_EQ(positionsIn(*store), upTo(4));
}

TEST_F(StoreDamage, ATailWithAPageMissingIsTolerated) {
  writeUnsyncedTail();
  overwrite(wal, contentOf(wal).replace(syncedSize + 20, 30, 30, '\0'));
  open();
  commit(nextBatch());
  reopen();
  EXPECT_EQ(positionsIn(*store), upTo(4));
}

// A wrong length makes a record look like a torn one, so every byte is tried.
TEST_F(StoreDamage, AnyFlippedByteInASyncedRecordIsNamed) {
  writeUnsyncedTail();
  const std::size_t recordSize = syncedSize / 3;
  for (std::size_t offset = 0; offset < syncedSize; ++offset) {
    flipByte(wal, offset);
    ASSERT_TRUE(mentions(messageOf<Corruption>([&] { openHistory(home); }),
                         "damaged at position " + std::to_string(offset / recordSize + 1)))
        << "at byte " << offset;
    flipByte(wal, offset);
  }
  flipByte(wal, syncedSize / 2);
  EXPECT_TRUE(mentions(refusal(), "synced up to position 3"));
}

TEST_F(StoreDamage, AMissingRecordIsNamed) {
  writeUnsyncedTail();
  const std::size_t recordSize = syncedSize / 3;
  overwrite(wal, contentOf(wal).erase(recordSize, recordSize));
  EXPECT_TRUE(mentions(refusal(), "damaged at position 2"));
}

TEST_F(StoreDamage, AMissingLogFileIsNamed) {
  writeUnsyncedTail();
  fs::remove(wal);
  EXPECT_TRUE(mentions(refusal(), "damaged at position 1"));
}

TEST_F(StoreDamage, WithoutTheSyncMarkABadRecordCountsAsDamage) {
  writeUnsyncedTail();
  fs::remove(home / "store/synced");
  EXPECT_EQ(openHistory(home)->end(), 6U);
  flipByte(wal, syncedSize - 1);
  EXPECT_TRUE(mentions(refusal(), "damaged at position 3"));
}

TEST_F(StoreDamage, AFlippedByteInATableStopsAScanAtItsPosition) {
  open();
  commit(nextBatch(1000, {}, 200));
  reopen();
  close();
  const fs::path table = databaseFile(".sst");
  flipByte(table, fs::file_size(table) / 2);

  const auto history = openHistory(home);
  Position last = 0;
  const std::string message = messageOf<Corruption>([&] {
    history->scanEvents(0, {}, [&](const Event& event) {
      last = event.position;
      return true;
    });
  });
  EXPECT_GT(last, 0U);
  EXPECT_TRUE(mentions(message, "damaged at position " + std::to_string(last + 1)));
  EXPECT_THROW(history->verifyChecksums(), Corruption);
}

TEST_F(StoreDamage, AStoreThatLacksItsDatabaseIsNotMadeAnew) {
  open();
  close();
  fs::remove(home / "store/db/CURRENT");
  EXPECT_TRUE(mentions(refusal<std::runtime_error>(), "CURRENT"));
}

TEST_F(StoreDamage, ANewerFormatIsRefusedByName) {
  open();
  close();
  overwrite(home / "store/FORMAT", "rota store format 12\n");
  EXPECT_TRUE(mentions(refusal<std::runtime_error>(), "has format version 12"));
  overwrite(home / "store/FORMAT", "rota sto");
  EXPECT_TRUE(mentions(refusal(), "FORMAT is damaged"));
}

}  // namespace
}  // namespace rota
