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

namespace rota::store {
namespace {

constexpr const char* kComplete = ".snapshot";
constexpr const char* kUnfinished = ".unfinished";
constexpr std::size_t kJobsPerRoomCheck = 1024;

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
  snapshot.jobs.scan(0, [&](const Job& job) {
    if (jobs++ % kJobsPerRoomCheck == 0) {
      requireRoom();
    }
    require(table.Put(kJobs + encodeNumber(job.id), job.pack()), "cannot write it");
    return true;
  });
  requireRoom();
  require(table.Put(kLastRecord, encodeNumber(jobs) + snapshot.cluster.pack()), "cannot write it");
  require(table.Finish(), "cannot sync it");
}

Snapshot readTable(const std::filesystem::path& path) {
  rocksdb::SstFileReader table(snapshotOptions());
  require(table.Open(path), "cannot open it");
  const std::unique_ptr<rocksdb::Iterator> record(table.NewIterator({}));
  Snapshot snapshot;
  for (record->SeekToFirst(); record->Valid() && record->key() != kLastRecord; record->Next()) {
    snapshot.jobs.insert(unpackStored<Job>(record->value().ToStringView(), "cannot read a job"));
  }
  require(record->status(), "cannot read it");
  invariant(record->Valid(), "its last record is missing");
  const std::string_view last = record->value().ToStringView();
  invariant(decodeNumber(last) == snapshot.jobs.size(), "jobs are missing");
  snapshot.cluster = unpackStored<Cluster>(last.substr(kNumberSize), "cannot read its last record");
  return snapshot;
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
    Snapshot snapshot = readTable(pathOf(position));
    invariant(snapshot.cluster.position == position, "it holds the state at another position");
    return snapshot;
  } catch (const Corruption& damage) {
    throw Corruption(concat("the snapshot at position ", position, " is damaged: ", damage.what(),
                            isStart
                                ? "; the log begins with it, so restore a backup or repair the home"
                                : concat("; the log holds the same, so delete ",
                                         pathOf(position).string(), " and try again")));
  }
}

void SnapshotFiles::write(const Snapshot& snapshot, const std::function<bool()>& hasRoom) const {
  const auto complete = pathOf(snapshot.cluster.position);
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
  for (const Position position : positions()) {
    if (position > end) {
      std::filesystem::remove(pathOf(position));
      // It must not come back once other events have taken those positions.
      File(folder_, O_RDONLY).sync();
    }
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
