#include <sys/mount.h>

#include <fstream>

#include "test/unit/store/fixture.h"

namespace rota {
namespace {

/// The home is a tmpfs of 64 MiB.
class StoreOnASmallDisk : public StoreFixture {
 protected:
  void SetUp() override {
    mounted_ = mount("tmpfs", home.c_str(), "tmpfs", 0, "size=64m") == 0;
    if (!mounted_) {
      GTEST_SKIP() << "mounting a small disk needs root, with CAP_SYS_ADMIN";
    }
    open();
  }

  void TearDown() override {
    close();
    if (mounted_) {
      umount2(home.c_str(), MNT_DETACH);
    }
  }

  void fillDisk() {
    const std::string block(4096, 'x');
    std::ofstream filler(home / "filler", std::ios::app);
    while (filler << block) {
    }
    ASSERT_EQ(std::filesystem::space(home).available, 0U);
  }

 private:
  bool mounted_ = false;
};

TEST_F(StoreOnASmallDisk, RoomEndsWhileExitsCanStillBeRecorded) {
  while (store->hasRoom()) {
    commit(nextBatch(100, 1, 1000));
    ASSERT_TRUE(failures.empty()) << failures[0];
  }
  EXPECT_GT(appended, 20'000U);
  for (int i = 0; i < 200; ++i) {
    commit(nextBatch(100, 1, 100));
  }
  EXPECT_TRUE(failures.empty()) << failures[0];
  const Position last = appended;
  reopen();
  EXPECT_EQ(appended, last);
}

TEST_F(StoreOnASmallDisk, GoesOnWhenSomethingElseFillsIt) {
  commit(nextBatch());
  fillDisk();
  EXPECT_FALSE(store->hasRoom());
  commit(nextBatch(1000, 1, 100));
  EXPECT_TRUE(failures.empty());
  EXPECT_TRUE(mentions(notes, "the disk is full"));

  std::filesystem::remove(home / "filler");
  EXPECT_TRUE(store->hasRoom());
  commit(nextBatch());
  EXPECT_TRUE(std::filesystem::exists(home / "store/ballast"));
}

TEST_F(StoreOnASmallDisk, OpensWhenItIsFull) {
  commit(nextBatch(3000, 1, 1000));
  close();
  fillDisk();
  EXPECT_EQ(openHistory(home)->end(), 3000U);
  open();
  commit(nextBatch());
  EXPECT_EQ(positionsIn(*store), upTo(3001));
}

TEST_F(StoreOnASmallDisk, LosesNothingWhenEvenTheBallastIsTaken) {
  fillDisk();
  commit(nextBatch(10));
  fillDisk();
  commit(nextBatch(100, 1, 1000));
  close();
  EXPECT_EQ(failures.size(), 1U);
  EXPECT_TRUE(mentions(messageOf<std::runtime_error>([&] { open(); }), "No space left"));
  std::filesystem::remove(home / "filler");
  open();
  EXPECT_EQ(positionsIn(*store), upTo(10));
}

TEST_F(StoreOnASmallDisk, DropsASnapshotThatWouldUseTheReserve) {
  commit(nextBatch());
  fillDisk();
  store->saveSnapshot(snapshotWith(1, 10));
  close();
  EXPECT_TRUE(mentions(notes, "dropped the snapshot at position 1: the disk is nearly full"));
  EXPECT_TRUE(std::filesystem::is_empty(home / "store/snapshots"));
}

}  // namespace
}  // namespace rota
