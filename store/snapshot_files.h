#pragma once

#include <filesystem>

#include "core/job_table.h"

namespace rota::store {

/// A folder with one RocksDB table file for each snapshot. They are kept out of the database, where
/// they would fill its memtables, stall its writes, and be rewritten by every compaction.
class SnapshotFiles {
 public:
  explicit SnapshotFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Of the complete ones, oldest first.
  std::vector<Position> positions() const;

  /// Throws Corruption if it is damaged. The log can stand in for it unless it `isStart`.
  Snapshot read(Position position, bool isStart = false) const;

  /// The one that save() did not keep, if its position is above `after`, and at most `last`.
  std::optional<Snapshot> readLatest(Position after, Position last) const;

  /// Throws, and leaves nothing behind, if a write fails or `hasRoom` turns false.
  void write(const Snapshot& snapshot, const std::function<bool()>& hasRoom) const;

  /// As write(), if that would take less room than the events since the last that is kept. Else it
  /// only shortens the next start: it replaces the last such one, and is not among positions().
  void save(const Snapshot& snapshot, const std::function<bool()>& hasRoom) const;

  /// Deletes the unfinished ones, and those past the log's end, which a copied home may hold.
  void clean(Position end) const;

  void removeBefore(Position position) const;
  std::int64_t bytesOf(Position position) const;
  std::filesystem::path pathOf(Position position) const;

 private:
  void writeAs(const std::filesystem::path& complete, const Snapshot& snapshot,
               const std::function<bool()>& hasRoom) const;

  std::filesystem::path folder_;
};

}  // namespace rota::store
