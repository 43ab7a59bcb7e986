#pragma once

#include "store/database.h"
#include "store/disk_space.h"
#include "store/store.h"
#include "store/sync_mark.h"
#include "store/worker.h"

namespace rota::store {

/// Group commit: the batches that arrive during one sync share the next.
class LogWriter {
 public:
  /// The references must outlive it. `pruned` is called after each sync that leaves work for a
  /// sweep.
  LogWriter(const Layout& layout, Database& database, DiskSpace& space,
            const Store::Callbacks& callbacks, std::function<void()> pruned);

  /// Syncs what was appended.
  ~LogWriter();

  void append(Batch batch);

 private:
  void write(std::vector<Batch> batches);
  void commit();

  Database& database_;
  DiskSpace& space_;
  const Store::Callbacks& callbacks_;
  std::function<void()> pruned_;
  SyncMarkWriter mark_;
  bool failed_ = false;
  std::vector<Batch> burst_;
  std::unique_ptr<Worker<Batch>> worker_;
};

}  // namespace rota::store
