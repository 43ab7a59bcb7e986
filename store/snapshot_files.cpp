#include "store/snapshot_files.h"

#include <fcntl.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>

#include <algorithm>
#include <charconv>

#include "store/errors.h"
#include "store/file.h"
#include "store/keys.h"
#include "store/options.h"
#include "store/scanning.h"

namespace rota::store {
namespace {

constexpr const char* kComplete = ".snapshot";
constexpr const char* kUnfinished = ".unfinished";
constexpr const char* kLatest = "latest";
constexpr std::size_t kJobsPerRoomCheck = 1024;
constexpr std::size_t kJobsAlwaysKept = 5000;

// Jobs come first, by id. The last record holds their number and the rest of the state.
constexpr const char* kJobs = "j";
constexpr const char* kLastRecord = "z";

void writeTable(const std::filesystem::path& path, const Snapshot& snapshot,
                const std::function<bool()>& hasRoom) {
  const rocksdb::Options options = snapshotOptions();
  rocksdb::SstFileWriter table(rocksdb::EnvOptions(options), options);
  require(table.Open(path), "cannot create it");
  std::size_t jobs = 0;
  const auto requireRoom = [&] {
    if (!hasRoom()) {
      throw std::runtime_error("the disk is nearly full");
    }
  };
  snapshot.jobs.scanPacked([&](JobId id, std::string_view record) {
    if (jobs++ % kJobsPerRoomCheck == 0) {
      requireRoom();
    }
    require(table.Put(kJobs + encodeNumber(id), record), "cannot write it");
  });
  requireRoom();
  require(table.Put(kLastRecord, encodeNumber(jobs) + snapshot.cluster.pack()), "cannot write it");
  require(table.Finish(), "cannot sync it");
}

/// An open file, which stays the same if another is renamed over it.
class SnapshotReader {
 public:
  explicit SnapshotReader(const std::filesystem::path& path) {
    require(table_.Open(path), "cannot open it");
    record_.reset(table_.NewIterator({}));
    record_->Seek(kLastRecord);
    require(record_->status(), "cannot read it");
    invariant(record_->Valid(), "its last record is missing");
    const std::string_view last = record_->value().ToStringView();
    jobs_ = decodeNumber(last);
    snapshot_.cluster =
        unpackStored<Cluster>(last.substr(kNumberSize), "cannot read its last record");
  }

  Position position() const { return snapshot_.cluster.position; }

  Snapshot read() && {
    for (record_->SeekToFirst(); isWithin(*record_, kJobs); record_->Next()) {
      snapshot_.jobs.insertPacked(numberAfter(kJobs, *record_), record_->value().ToStringView());
    }
    require(record_->status(), "cannot read it");
    invariant(jobs_ == snapshot_.jobs.size(), "jobs are missing");
    return std::move(snapshot_);
  }

 private:
  rocksdb::SstFileReader table_{snapshotOptions()};
  std::unique_ptr<rocksdb::Iterator> record_;
  std::uint64_t jobs_ = 0;
  Snapshot snapshot_;
};

std::string adviceToDelete(const std::filesystem::path& path) {
  return concat("; the log holds the same, so delete ", path.string(), " and try again");
}

template <typename Read>
auto readingLatest(const std::filesystem::path& path, Read read) try {
  SnapshotReader reader(path);
  return read(reader);
} catch (const Corruption& damage) {
  throw Corruption(concat("the latest snapshot is damaged: ", damage.what(), adviceToDelete(path)));
}

}  // namespace

std::vector<Position> SnapshotFiles::positions() const {
  std::vector<Position> found;
  if (!std::filesystem::exists(folder_)) {
    return found;
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    Position position = 0;
    std::from_chars(name.data(), name.data() + name.size(), position);
    if (entry.path() == pathOf(position)) {
      found.push_back(position);
    }
  }
  std::ranges::sort(found);
  return found;
}

Snapshot SnapshotFiles::read(Position position, bool isStart) const {
  try {
    Snapshot snapshot = SnapshotReader(pathOf(position)).read();
    invariant(snapshot.cluster.position == position, "it holds the state at another position");
    return snapshot;
  } catch (const Corruption& damage) {
    throw Corruption(concat("the snapshot at position ", position, " is damaged: ", damage.what(),
                            isStart
                                ? "; the log begins with it, so restore a backup or repair the home"
                                : adviceToDelete(pathOf(position))));
  }
}

std::optional<Snapshot> SnapshotFiles::readLatest(Position after, Position last) const {
  if (after >= last || !std::filesystem::exists(folder_ / kLatest)) {
    return std::nullopt;
  }
  return readingLatest(folder_ / kLatest, [&](SnapshotReader& reader) {
    const bool isWithin = reader.position() > after && reader.position() <= last;
    return isWithin ? std::optional(std::move(reader).read()) : std::nullopt;
  });
}

void SnapshotFiles::write(const Snapshot& snapshot, const std::function<bool()>& hasRoom) const {
  writeAs(pathOf(snapshot.cluster.position), snapshot, hasRoom);
}

void SnapshotFiles::save(const Snapshot& snapshot, const std::function<bool()>& hasRoom) const {
  const std::vector<Position> kept = positions();
  const Position events = snapshot.cluster.position - (kept.empty() ? 0 : kept.back());
  const bool isKept = snapshot.jobs.size() <= kJobsAlwaysKept || events >= 2 * snapshot.jobs.size();
  writeAs(isKept ? pathOf(snapshot.cluster.position) : folder_ / kLatest, snapshot, hasRoom);
}

void SnapshotFiles::writeAs(const std::filesystem::path& complete, const Snapshot& snapshot,
                            const std::function<bool()>& hasRoom) const {
  const auto unfinished = std::filesystem::path(complete).replace_extension(kUnfinished);
  std::filesystem::create_directory(folder_);
  try {
    writeTable(unfinished, snapshot, hasRoom);
    std::filesystem::rename(unfinished, complete);
  } catch (const std::exception&) {
    std::filesystem::remove(unfinished);
    throw;
  }
  File(folder_, O_RDONLY).sync();
}

void SnapshotFiles::clean(Position end) const {
  std::filesystem::create_directory(folder_);
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().extension() == kUnfinished) {
      std::filesystem::remove(entry);
    }
  }
  const auto removeForGood = [this](const std::filesystem::path& path) {
    std::filesystem::remove(path);
    // It must not come back once other events have taken those positions.
    File(folder_, O_RDONLY).sync();
  };
  for (const Position position : positions()) {
    if (position > end) {
      removeForGood(pathOf(position));
    }
  }
  if (const auto latest = folder_ / kLatest;
      exists(latest) && readingLatest(latest, std::mem_fn(&SnapshotReader::position)) > end) {
    removeForGood(latest);
  }
}

void SnapshotFiles::removeBefore(Position position) const {
  for (const Position older : positions()) {
    if (older < position) {
      std::filesystem::remove(pathOf(older));
    }
  }
}

std::int64_t SnapshotFiles::bytesOf(Position position) const {
  return static_cast<std::int64_t>(std::filesystem::file_size(pathOf(position)));
}

std::filesystem::path SnapshotFiles::pathOf(Position position) const {
  return folder_ / concat(position, kComplete);
}

}  // namespace rota::store
