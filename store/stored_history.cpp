#include "store/stored_history.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "core/invariant.h"
#include "core/wording.h"
#include "store/database.h"
#include "store/options.h"
#include "store/sync_mark.h"

namespace rota {
namespace {

using store::Database;
using store::Layout;
using Paths = std::set<std::filesystem::path>;

constexpr int kOpenAttempts = 100;

Paths filesOf(const Layout& layout) {
  const std::filesystem::directory_iterator entries(layout.database());
  return {begin(entries), end(entries)};
}

// Whether the write-ahead log has no bad record, other than one that was cut short at its end.
bool isAtMostCutShort(const Layout& layout) {
  rocksdb::DBOptions options = store::databaseOptions();
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  try {
    const Database database(layout, options, store::Access::read);
    return true;
  } catch (const Corruption&) {
    return false;
  }
}

// RocksDB stops reading at the first bad record. That is harmless only if it was never synced.
std::unique_ptr<Database> openWhole(const Layout& layout) {
  const auto mark = store::SyncMark::read(layout);
  const auto snapshots = store::SnapshotFiles(layout.snapshots()).positions();
  const Position synced =
      std::max(mark ? mark->position : 0, snapshots.empty() ? 0 : snapshots.back());

  auto database = std::make_unique<Database>(layout, store::databaseOptions(), store::Access::read);
  database->requireNoRecoveredGap();
  const Position end = database->end();
  if (mark && end >= synced) {
    return database;
  }
  const bool mayEndHere = end >= synced || (mark && mark->copiedWhileOpen);
  if (mayEndHere && isAtMostCutShort(layout)) {
    return database;
  }
  throw Corruption(concat("the log is damaged at position ", end + 1, ": it cannot be read further",
                          end < synced ? concat(", and was synced up to position ", synced) : "",
                          "; restore a backup, or see `rota-replay repair --help`"));
}

// The last batch may be one that a controller has written and not yet synced.
void syncWriteAheadLogs(const Paths& files) {
  for (const auto& path : files) {
    try {
      if (path.extension() == ".log") {
        store::File(path, O_RDONLY).sync();
      }
    } catch (const std::system_error&) {
      continue;  // It has been flushed and deleted since, or lies on a read-only medium.
    }
  }
}

}  // namespace

void requireStore(const std::filesystem::path& home) {
  if (!std::filesystem::exists(Layout::ofHome(home).root)) {
    throw NoStore(concat(home.string(), " is not a Rota home: it has no folder \"store\""));
  }
}

std::unique_ptr<StoredHistory> openHistory(const std::filesystem::path& home) {
  const Layout layout = Layout::ofHome(home);
  requireStore(home);
  store::checkFormat(layout);
  // A running controller deletes files as it flushes and compacts. A view that was opened
  // meanwhile may lack their records, with or without an error.
  for (int attempt = 0; attempt < kOpenAttempts; ++attempt) {
    const Paths before = filesOf(layout);
    try {
      auto database = openWhole(layout);
      const Paths after = filesOf(layout);
      if (std::ranges::includes(after, before)) {
        syncWriteAheadLogs(after);
        return database;
      }
    } catch (const std::runtime_error&) {
      if (filesOf(layout) == before) {
        throw;
      }
    }
  }
  throw std::runtime_error(concat(layout.root.string(), " changes too fast to be read",
                                  "; try again when the controller is less busy"));
}

}  // namespace rota
