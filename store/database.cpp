#include "store/database.h"

#include <algorithm>
#include <limits>

#include "store/errors.h"
#include "store/options.h"
#include "store/scanning.h"

namespace rota::store {
namespace {

constexpr const char* kLogDamaged = "the log is damaged at position ";

Event unpackEvent(std::string_view bytes, Position position) {
  auto event = unpackStored<Event>(bytes, kLogDamaged, position);
  if (event.position != position) {
    throw Corruption(concat(kLogDamaged, position, ": it holds event ", event.position));
  }
  return event;
}

[[noreturn]] void throwMissing(Position position) {
  throw Corruption(concat(kLogDamaged, position, ": the event is missing"));
}

}  // namespace

Database::Database(const Layout& layout, const rocksdb::DBOptions& options, Access access)
    : snapshots_(layout.snapshots()) {
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  db_ = openRocks(options, layout.database(), access, families);
  log_.reset(families[0]);
  secrets_.reset(families[1]);
  const auto start = get(log_, kStartKey, "the store is damaged where it names the log's start");
  stagedStart_ = start ? decodeNumber(*start) : 0;
  start_ = stagedStart_;
  stagedEnd_ = std::max(findEnd(), stagedStart_);
  end_ = stagedEnd_;
}

template <typename... Parts>
std::optional<std::string> Database::get(const Family& family, const std::string& key,
                                         const Parts&... otherwise) const {
  std::string value;
  const rocksdb::Status status = db_->Get({}, family.get(), key, &value);
  if (status.IsNotFound()) {
    return std::nullopt;
  }
  require(status, otherwise...);
  return value;
}

std::unique_ptr<rocksdb::Iterator> Database::seek(const std::string& key) const {
  rocksdb::ReadOptions options;
  options.fill_cache = false;  // A long scan would push the filters out.
  std::unique_ptr<rocksdb::Iterator> record(db_->NewIterator(options, log_.get()));
  record->Seek(key);
  return record;
}

void Database::put(const Family& family, const std::string& key, const std::string& value) {
  require(staged_.Put(family.get(), key, value), "cannot store a record");
}

Position Database::findEnd() const {
  const std::unique_ptr<rocksdb::Iterator> record(db_->NewIterator({}, log_.get()));
  record->SeekForPrev(eventKey(std::numeric_limits<Position>::max()));
  if (record->status().IsCorruption()) {
    scanLog(0, [](const Event&) { return true; });  // Throws with the position.
  }
  require(record->status(), "cannot find the end of the log");
  return isWithin(*record, kEvents) ? numberAfter(kEvents, *record) : 0;
}

void Database::requireNoRecoveredGap() const {
  rocksdb::ReadOptions memtableOnly;
  memtableOnly.read_tier = rocksdb::kMemtableTier;
  const std::unique_ptr<rocksdb::Iterator> record(db_->NewIterator(memtableOnly, log_.get()));
  Position previous = 0;
  for (record->Seek(kEvents); isWithin(*record, kEvents); record->Next()) {
    const Position before = numberAfter(kEvents, *record) - 1;
    if (before != previous && before > start_ &&
        !get(log_, eventKey(before), kLogDamaged, before)) {
      scanLog(previous, [](const Event&) { return true; });  // Throws with the position.
    }
    previous = before + 1;
  }
}

void Database::stage(const Batch& batch) {
  stagePruning(batch);
  for (const Event& event : batch.events) {
    if (event.position != ++stagedEnd_) {
      throw Corruption(concat("event ", event.position, " was appended at position ", stagedEnd_));
    }
    put(log_, eventKey(event.position), event.pack());
    if (event.job) {
      put(log_, jobEventKey(*event.job, event.position), "");
    }
  }
  for (const Shared<Job>& job : batch.endedJobs) {
    put(log_, archivedJobKey(job->id), job->pack());
  }
  for (const auto& [job, gang] : batch.endedTasks) {
    put(log_, archivedTaskKey(job, gang.task), gang.pack());
  }
  for (const auto& [owner, key, job] : batch.requestKeys) {
    put(log_, requestKey(owner, key), encodeNumber(job));
  }
  for (const auto& [reference, content, replaces] : batch.secrets) {
    const auto staged = stagedSecrets_.find(reference);
    if (replaces || (staged == stagedSecrets_.end() ? !secret(reference) : !staged->second)) {
      put(secrets_, secretKey(reference), content);
    }
    stagedSecrets_[reference] = true;
  }
}

void Database::commit() {
  rocksdb::WriteOptions options;
  options.sync = true;
  require(db_->Write(options, &staged_), "cannot write the log at position ", end_ + 1);
  end_ = stagedEnd_;
  start_ = stagedStart_;
  rocksdb::WriteBatch empty;
  std::swap(staged_, empty);  // Clear() would keep the largest batch's memory.
  stagedSecrets_.clear();
}

void Database::setHmacKey(const std::string& key) {
  put(secrets_, kHmacKey, key);
  commit();
}

std::string Database::hmacKey() const {
  auto key = get(secrets_, kHmacKey, "cannot read the key for secrets");
  if (!key) {
    throw Corruption("the store is damaged: its key for secrets is missing");
  }
  return *key;
}

void Database::scanEvents(Position after, std::optional<JobId> job,
                          const std::function<bool(Event&&)>& visit) const {
  if (after == std::numeric_limits<Position>::max()) {
    return;
  }
  if (job) {
    scanJobEvents(std::max(after, start()), *job, visit);
  } else {
    scanLog(after, visit);
  }
}

void Database::scanLog(Position after, const std::function<bool(Event&&)>& visit) const {
  const Position knownEnd = end_;
  const auto record = seek(eventKey(std::max(after, start()) + 1));
  // A sweep may have come before the seek. It deletes nothing above the start.
  Position next = std::max(after, start()) + 1;
  if (isWithin(*record, kEvents) && numberAfter(kEvents, *record) < next) {
    record->Seek(eventKey(next));
  }
  for (; isWithin(*record, kEvents); record->Next(), ++next) {
    if (numberAfter(kEvents, *record) != next) {
      throwMissing(next);
    }
    if (!visit(unpackEvent(record->value().ToStringView(), next))) {
      return;
    }
  }
  require(record->status(), kLogDamaged, next);
  if (next <= knownEnd) {
    throwMissing(next);
  }
}

void Database::scanJobEvents(Position after, JobId job,
                             const std::function<bool(Event&&)>& visit) const {
  const std::string prefix = jobEventsPrefix(job);
  const auto entry = seek(jobEventKey(job, after + 1));
  for (; isWithin(*entry, prefix); entry->Next()) {
    after = numberAfter(prefix, *entry);
    const auto bytes = get(log_, eventKey(after), kLogDamaged, after);
    if (!bytes && after > start_) {
      throwMissing(after);
    }
    if (bytes && !visit(unpackEvent(*bytes, after))) {
      return;
    }
  }
  require(entry->status(), "the index of job ", job, " is damaged after position ", after);
}

std::optional<Position> Database::keptAtOrBefore(Position position) const {
  const std::vector<Position> positions = snapshotPositions();
  const auto later = std::ranges::upper_bound(positions, position);
  return later == positions.begin() ? std::nullopt : std::optional(*std::prev(later));
}

std::optional<Snapshot> Database::snapshotAtOrBefore(Position position) const {
  const std::optional<Position> kept = keptAtOrBefore(position);
  if (auto latest = snapshots_.readLatest(kept.value_or(start()), std::min(position, end()))) {
    return latest;
  }
  return kept ? std::optional(snapshots_.read(*kept, *kept == start())) : std::nullopt;
}

std::optional<Snapshot> Database::latestSnapshot() const {
  return snapshots_.readLatest(keptAtOrBefore(end()).value_or(start()), end());
}

std::vector<Position> Database::snapshotPositions() const {
  std::vector<Position> positions = snapshots_.positions();
  // A running controller adds snapshots that are past a reader's view.
  positions.erase(std::ranges::upper_bound(positions, end()), positions.end());
  positions.erase(positions.begin(), std::ranges::lower_bound(positions, start()));
  return positions;
}

std::optional<Job> Database::archivedJob(JobId id) const {
  const auto bytes = get(log_, archivedJobKey(id), "the archive is damaged at job ", id);
  if (!bytes) {
    return std::nullopt;
  }
  return unpackStored<Job>(*bytes, "the archive is damaged at job ", id);
}

void Database::scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const {
  if (after == std::numeric_limits<JobId>::max()) {
    return;
  }
  const auto record = seek(archivedJobKey(after + 1));
  for (; isWithin(*record, kArchivedJobs); record->Next()) {
    after = numberAfter(kArchivedJobs, *record);
    const std::string_view bytes = record->value().ToStringView();
    if (!visit(unpackStored<Job>(bytes, "the archive is damaged at job ", after))) {
      return;
    }
  }
  require(record->status(), "the archive is damaged after job ", after);
}

std::optional<Gang> Database::archivedTask(JobId job, TaskId task) const {
  const std::string otherwise = concat("the archive is damaged at task ", task, " of job ", job);
  const auto bytes = get(log_, archivedTaskKey(job, task), otherwise);
  if (!bytes) {
    return std::nullopt;
  }
  return unpackStored<Gang>(*bytes, otherwise);
}

void Database::scanArchivedTasks(const std::function<void(JobId, const Gang&)>& visit) const {
  JobId job = 0;
  const auto record = seek(kArchivedTasks);
  for (; isWithin(*record, kArchivedTasks); record->Next()) {
    job = numberAfter(kArchivedTasks, *record);
    const std::string_view bytes = record->value().ToStringView();
    visit(job, unpackStored<Gang>(bytes, "the archive is damaged at a task of job ", job));
  }
  require(record->status(), "the archive of tasks is damaged at or after job ", job);
}

std::optional<JobId> Database::jobOfRequest(const std::string& owner,
                                            const std::string& key) const {
  const auto bytes = get(log_, requestKey(owner, key), "cannot look up a request key");
  if (!bytes) {
    return std::nullopt;
  }
  return decodeNumber(*bytes);
}

std::optional<std::string> Database::secret(const std::string& reference) const {
  return get(secrets_, secretKey(reference), "cannot read secret ", reference);
}

void Database::verifyChecksums() const { require(db_->VerifyChecksum(), "the store is damaged"); }

}  // namespace rota::store
