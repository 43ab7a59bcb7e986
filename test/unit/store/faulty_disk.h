#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "store/store.h"

namespace rota {

/// The real disk, as RocksDB sees it, with syncs that can be held or failed, and a power switch.
class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  rocksdb::Env* env() const { return env_.get(); }

  void holdSyncs();
  void awaitHeldSync();
  void releaseSyncs();

  /// While they fail, writes still reach the page cache.
  void failSyncs(bool fail) { failSyncs_ = fail; }
  void failWrites(bool fail) { failWrites_ = fail; }

  /// Cuts each file back to what was synced. The store must be closed.
  void cutPower();

 private:
  class File;
  class FileSystem;

  void waitWhileHeld();
  void recordSynced(const std::string& path, std::uint64_t size);

  std::atomic<bool> failSyncs_ = false;
  std::atomic<bool> failWrites_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool holding_ = false;
  bool held_ = false;
  std::map<std::string, std::uint64_t> syncedSizes_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace rota
