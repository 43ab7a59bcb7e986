#include "store/disk_space.h"

#include <fcntl.h>

#include <algorithm>

#include "core/wording.h"
#include "store/file.h"

namespace rota::store {
namespace {

constexpr std::uintmax_t kMiB = 1U << 20U;

// Opening rewrites the memtables as table files, and must fit in this.
constexpr std::uintmax_t kBallastSize = 8 * kMiB;

// For a flush that RocksDB may begin beside a write.
constexpr std::uintmax_t kFlushRoom = 4 * kMiB;

std::uintmax_t reserveOf(const std::filesystem::space_info& disk) {
  return std::clamp(disk.capacity / 20, 16 * kMiB, 256 * kMiB);
}

}  // namespace

DiskSpace::DiskSpace(Layout layout, Note note)
    : layout_(std::move(layout)),
      note_(std::move(note)),
      hasBallast_(std::filesystem::exists(layout_.ballast())) {}

bool DiskSpace::hasRoom() const {
  const auto disk = std::filesystem::space(layout_.root);
  return disk.available > reserveOf(disk);
}

void DiskSpace::prepareToWrite(std::uintmax_t bytes) {
  const auto disk = std::filesystem::space(layout_.root);
  if (hasBallast_ && disk.available < bytes + kFlushRoom) {
    std::filesystem::remove(layout_.ballast());
    hasBallast_ = false;
    note_(concat("the disk is full; deleted ", layout_.ballast().string(),
                 " to go on recording exits"));
  } else if (!hasBallast_ && disk.available > bytes + kBallastSize + reserveOf(disk)) {
    takeBallast();
  }
}

void DiskSpace::takeBallast() {
  hasBallast_ = true;  // Whatever part of it there is can be given up.
  try {
    File(layout_.ballast(), O_WRONLY | O_CREAT).allocate(kBallastSize);
  } catch (const std::system_error& error) {
    note_(concat("no space is set aside for a full disk: ", error.what()));
  }
}

}  // namespace rota::store
