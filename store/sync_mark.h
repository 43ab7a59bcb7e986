#pragma once

#include <optional>

#include "core/record.h"
#include "store/file.h"
#include "store/layout.h"

namespace rota::store {

/// How far the log is known to have been synced. RocksDB cannot tell a write that a power cut tore
/// from a synced one that was damaged later; this can. It is written after each sync and is not
/// synced itself, so it may be behind the log, and never ahead.
struct SyncMark {
  /// None if the file is missing or damaged.
  static std::optional<SyncMark> read(const Layout& layout);

  Position position = 0;

  /// It was copied from an open store, perhaps later than the log was, and so may be ahead.
  bool copiedWhileOpen = false;
};

class SyncMarkWriter {
 public:
  explicit SyncMarkWriter(const Layout& layout);

  void advance(Position position) const;

  /// The log ends here for now, so the mark holds in copies too.
  void close(Position position) const;

 private:
  void write(Position position, std::uint64_t inode) const;

  File file_;
  std::uint64_t inode_;
};

}  // namespace rota::store
