#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <map>

#include "core/retention.h"
#include "store/layout.h"
#include "store/options.h"
#include "store/snapshot_files.h"
#include "store/stored_history.h"

namespace rota::store {

/// Records in RocksDB. Any thread may read; one at a time may stage and commit.
class Database : public StoredHistory {
 public:
  Database(const Layout& layout, const rocksdb::DBOptions& options, Access access);

  /// Adds a batch to those that commit() will store together.
  void stage(const Batch& batch);
  std::size_t stagedBytes() const { return staged_.GetDataSize(); }

  /// Writes and syncs what is staged. RocksDB shows it to readers only after the sync.
  void commit();

  /// Throws Corruption at a gap in the events that were recovered from the write-ahead log.
  /// RocksDB notices none where a whole file or record is missing.
  void requireNoRecoveredGap() const;

  void setHmacKey(const std::string& key);
  std::string hmacKey() const;

  /// Deletes what lies before the log's start, and frees the room of all that was pruned. Stops
  /// early, to be called again, if `goesOn` turns false. Without room it rewrites no file.
  void sweep(const std::function<bool()>& goesOn, const std::function<bool()>& hasRoom);

  /// Makes `folder` a database that shares this one's finished files.
  void checkpoint(const std::filesystem::path& folder) const;

  // As in Inventory.
  std::vector<Inventory::Cut> cuts() const;
  std::int64_t bytesOfTasks(JobId job) const;

  Position start() const override { return start_; }
  Position end() const override { return end_; }
  void scanEvents(Position after, std::optional<JobId> job,
                  const std::function<bool(Event&&)>& visit) const override;
  std::optional<Snapshot> snapshotAtOrBefore(Position position) const override;
  std::vector<Position> snapshotPositions() const override;
  std::optional<Snapshot> latestSnapshot() const override;
  std::optional<Job> archivedJob(JobId id) const override;
  void scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const override;
  std::optional<Gang> archivedTask(JobId job, TaskId task) const override;
  void scanArchivedTasks(const std::function<void(JobId, const Gang&)>& visit) const override;
  std::optional<JobId> jobOfRequest(const std::string& owner,
                                    const std::string& key) const override;
  std::optional<std::string> secret(const std::string& reference) const override;
  void verifyChecksums() const override;

 private:
  using Family = std::unique_ptr<rocksdb::ColumnFamilyHandle>;

  Position findEnd() const;
  std::optional<Position> keptAtOrBefore(Position position) const;  // Among snapshotPositions().
  void stagePruning(const Batch& batch);
  std::int64_t bytesBetween(const std::string& first, const std::string& end) const;
  void compact(const std::string& first, const std::string& end);
  void scanLog(Position after, const std::function<bool(Event&&)>& visit) const;
  void scanJobEvents(Position after, JobId job, const std::function<bool(Event&&)>& visit) const;
  std::unique_ptr<rocksdb::Iterator> seek(const std::string& key) const;
  void put(const Family& family, const std::string& key, const std::string& value);

  template <typename... Parts>
  std::optional<std::string> get(const Family& family, const std::string& key,
                                 const Parts&... otherwise) const;

  SnapshotFiles snapshots_;
  std::unique_ptr<rocksdb::DB> db_;
  Family log_;
  Family secrets_;
  std::atomic<Position> start_ = 0;
  std::atomic<Position> end_ = 0;
  std::atomic<JobId> lastPrunedJob_ = 0;  // Since the last sweep.

  rocksdb::WriteBatch staged_;
  Position stagedEnd_ = 0;
  Position stagedStart_ = 0;
  std::map<std::string, bool> stagedSecrets_;  // Whether each will be there.
};

}  // namespace rota::store
