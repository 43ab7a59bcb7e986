#include "store/sync_mark.h"

#include <fcntl.h>

#include "store/keys.h"

namespace rota::store {
namespace {

// The file holds the position, its own inode while the store is open, and a check of both.
constexpr std::size_t kMarkSize = 3 * kNumberSize;
constexpr std::uint64_t kClosed = 0;

std::string encodeMark(Position position, std::uint64_t inode) {
  return encodeNumber(position) + encodeNumber(inode) + encodeNumber(~(position ^ inode));
}

}  // namespace

std::optional<SyncMark> SyncMark::read(const Layout& layout) {
  if (!std::filesystem::exists(layout.syncMark())) {
    return std::nullopt;
  }
  const File file(layout.syncMark(), O_RDONLY);
  const std::string bytes = file.readStart(kMarkSize);
  if (bytes.size() != kMarkSize) {
    return std::nullopt;
  }
  const Position position = decodeNumber(bytes);
  const std::uint64_t inode = decodeNumber(bytes.substr(kNumberSize));
  if (bytes != encodeMark(position, inode)) {
    return std::nullopt;
  }
  return SyncMark{position, inode != kClosed && inode != file.inode()};
}

SyncMarkWriter::SyncMarkWriter(const Layout& layout)
    : file_(layout.syncMark(), O_WRONLY | O_CREAT), inode_(file_.inode()) {}

void SyncMarkWriter::advance(Position position) const { write(position, inode_); }

void SyncMarkWriter::close(Position position) const {
  write(position, kClosed);
  file_.sync();
}

void SyncMarkWriter::write(Position position, std::uint64_t inode) const {
  file_.writeStart(encodeMark(position, inode));
}

}  // namespace rota::store
