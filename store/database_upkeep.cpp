// The database's part in retention and backups.

#include <rocksdb/convenience.h>
#include <rocksdb/utilities/checkpoint.h>

#include "store/database.h"
#include "store/errors.h"
#include "store/scanning.h"

namespace rota::store {
namespace {

// The log's writes wait behind each of a sweep's.
constexpr std::uint32_t kDeletionsPerWrite = 2000;

constexpr const char* kCannotPrune = "cannot prune the store";

}  // namespace

void Database::stagePruning(const Batch& batch) {
  if (batch.start > 0) {
    put(log_, kStartKey, encodeNumber(batch.start));
    stagedStart_ = batch.start;
    stagedEnd_ = std::max(stagedEnd_, batch.start);
  }
  for (const auto& [request, isArray] : batch.prunedJobs) {
    require(staged_.Delete(archivedJobKey(request.job)), kCannotPrune);
    if (!request.key.empty()) {
      require(staged_.Delete(requestKey(request.owner, request.key)), kCannotPrune);
    }
    if (isArray) {
      require(
          staged_.DeleteRange(archivedTaskKey(request.job, 0), archivedTaskKey(request.job + 1, 0)),
          kCannotPrune);
    }
    lastPrunedJob_ = std::max(lastPrunedJob_.load(), request.job);
  }
  for (const std::string& reference : batch.prunedSecrets) {
    require(staged_.Delete(secrets_.get(), secretKey(reference)), kCannotPrune);
    stagedSecrets_[reference] = false;
  }
}

void Database::sweep(const std::function<bool()>& goesOn, const std::function<bool()>& hasRoom) {
  const Position start = start_;
  snapshots_.removeBefore(start);

  JobId lastIndexed = 0;
  Position swept = 0;
  rocksdb::WriteBatch deletions;
  for (auto record = seek(kEvents); isWithin(*record, kEvents) && goesOn(); record->Next()) {
    const Position position = numberAfter(kEvents, *record);
    if (position > start) {
      break;
    }
    const auto event = unpackStored<Event>(record->value().ToStringView(), kCannotPrune);
    if (event.job) {
      require(deletions.Delete(jobEventKey(*event.job, position)), kCannotPrune);
      lastIndexed = std::max(lastIndexed, *event.job);
    }
    if (position == start || deletions.Count() == kDeletionsPerWrite) {
      require(deletions.DeleteRange(eventKey(swept + 1), eventKey(position + 1)), kCannotPrune);
      require(db_->Write({}, &deletions), kCannotPrune);
      deletions.Clear();
      swept = position;
    }
  }
  if (swept > 0) {
    const std::string last = eventKey(swept);
    const rocksdb::Slice from(kEvents);
    const rocksdb::Slice to(last);
    require(rocksdb::DeleteFilesInRange(db_.get(), log_.get(), &from, &to), kCannotPrune);
  }
  if (swept > 0 && goesOn() && hasRoom()) {
    compact(kEvents, eventKey(swept));
    compact(kJobEvents, jobEventsPrefix(lastIndexed + 1));
  }
  if (const JobId last = lastPrunedJob_.exchange(0); last > 0 && goesOn() && hasRoom()) {
    compact(kArchivedJobs, archivedJobKey(last));
    compact(kArchivedTasks, archivedTaskKey(last + 1, 0));
  }
}

void Database::compact(const std::string& first, const std::string& end) {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  const rocksdb::Slice from(first);
  const rocksdb::Slice to(end);
  require(db_->CompactRange(options, log_.get(), &from, &to), kCannotPrune);
}

std::int64_t Database::bytesBetween(const std::string& first, const std::string& end) const {
  rocksdb::SizeApproximationOptions options;
  options.include_memtables = true;
  const rocksdb::Range range(first, end);
  std::uint64_t bytes = 0;
  require(db_->GetApproximateSizes(options, log_.get(), &range, 1, &bytes), "cannot size the log");
  return static_cast<std::int64_t>(bytes);
}

std::vector<Inventory::Cut> Database::cuts() const {
  std::vector<Position> positions = snapshotPositions();
  if (positions.empty() || positions.front() != start_) {
    positions.insert(positions.begin(), start_);
  }
  const Position last = end_;
  const double indexPerEvent =
      static_cast<double>(bytesBetween(kJobEvents, jobEventsPrefix(UINT64_MAX))) /
      static_cast<double>(last - positions.front() + 1);
  std::vector<Inventory::Cut> cuts(positions.size());
  std::int64_t snapshotBytes = 0;
  for (std::size_t i = positions.size(); i-- > 0;) {
    Inventory::Cut& cut = cuts[i];
    cut.position = positions[i];
    snapshotBytes += cut.position == 0 ? 0 : snapshots_.bytesOf(cut.position);
    cut.bytesKept =
        snapshotBytes + bytesBetween(eventKey(cut.position + 1), eventKey(last + 1)) +
        static_cast<std::int64_t>(indexPerEvent * static_cast<double>(last - cut.position));
    // The start's own event is gone, and the next one's time is near enough.
    scanLog(std::max<Position>(cut.position, 1) - 1, [&cut](const Event& event) {
      cut.time = event.time;
      return false;
    });
  }
  return cuts;
}

std::int64_t Database::bytesOfTasks(JobId job) const {
  const std::string prefix = kArchivedTasks + encodeNumber(job);
  std::size_t bytes = 0;
  const auto record = seek(prefix);
  for (; isWithin(*record, prefix); record->Next()) {
    bytes += record->value().size();
  }
  require(record->status(), "the archive is damaged at a task of job ", job);
  return static_cast<std::int64_t>(bytes);
}

void Database::checkpoint(const std::filesystem::path& folder) const {
  rocksdb::Checkpoint* made = nullptr;
  require(rocksdb::Checkpoint::Create(db_.get(), &made), "cannot copy the database");
  const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
  require(checkpoint->CreateCheckpoint(folder), "cannot copy the database");
}

}  // namespace rota::store
