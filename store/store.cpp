#include "store/store.h"

#include <fcntl.h>
#include <openssl/hmac.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/wording.h"
#include "store/creation.h"
#include "store/keys.h"
#include "store/log_writer.h"
#include "store/options.h"
#include "store/restore.h"

namespace rota {
namespace {

namespace fs = std::filesystem;
using store::Layout;

constexpr std::size_t kReferenceSize = 16;

// What opening may write: the memtables that it recovers, as table files.
constexpr std::uintmax_t kRecoveryBytes = 4U << 20U;

// Opening for writing drops whatever follows a bad record, so the log is first checked by reading.
Layout checkedStore(const fs::path& home) {
  Layout layout = Layout::ofHome(home);
  if (fs::exists(layout.root)) {
    openHistory(home);
    // Formats differ only by added fields, which an older Rota would drop without a word.
    if (store::checkFormat(layout) < store::kFormatVersion) {
      store::writeFormat(layout);
    }
  } else {
    store::createStore(home);
  }
  fs::permissions(layout.root, fs::perms::owner_all);  // A copy may have lost its mode.
  fs::remove_all(layout.backups());
  store::File(home, O_RDONLY).sync();
  return layout;
}

store::Database openForWriting(const Layout& layout, store::DiskSpace& space,
                               const store::Note& note, rocksdb::Env* env) {
  space.prepareToWrite(kRecoveryBytes);
  rocksdb::DBOptions options = store::databaseOptions(note);
  if (env != nullptr) {
    options.env = env;
  }
  return {layout, options, store::Access::write};
}

// Before the sync mark is rewritten: it alone excuses a copied snapshot that is past the log's end.
store::SnapshotFiles cleanedSnapshots(const Layout& layout, Position end) {
  store::SnapshotFiles snapshots(layout.snapshots());
  snapshots.clean(end);
  return snapshots;
}

}  // namespace

struct Store::Parts {
  Parts(Layout checked, Callbacks given, rocksdb::Env* env)
      : layout(std::move(checked)),
        callbacks(std::move(given)),
        space(layout, callbacks.note),
        database(openForWriting(layout, space, callbacks.note, env)),
        hmacKey(database.hmacKey()),
        snapshots(cleanedSnapshots(layout, database.end())),
        snapshotWriter([this](const std::vector<Snapshot>& newest) { save(newest.back()); }),
        sweeper([this](const std::vector<std::monostate>& /*requests*/) { sweep(); }),
        logWriter(layout, database, space, callbacks, [this] { sweeper.add({}); }) {
    if (database.start() > 0) {
      sweeper.add({});
    }
  }

  ~Parts() { closing = true; }

  void sweep() {
    const std::lock_guard lock(oldFiles);
    try {
      database.sweep([this] { return !closing; }, [this] { return space.hasRoom(); });
    } catch (const std::exception& error) {
      callbacks.note(error.what());
    }
  }

  void save(const Snapshot& snapshot) {
    // On Linux this is one thread's priority. The loop and the log come first.
    setpriority(PRIO_PROCESS, gettid(), 10);
    try {
      snapshots.save(snapshot, [this] { return space.hasRoom(); });
    } catch (const std::exception& error) {
      callbacks.note(concat("dropped the snapshot at position ", snapshot.cluster.position, ": ",
                            error.what()));
    }
  }

  Layout layout;
  Callbacks callbacks;
  store::DiskSpace space;
  store::Database database;
  std::string hmacKey;
  store::SnapshotFiles snapshots;
  std::mutex oldFiles;  // Keeps a sweep from deleting what a copy is about to link.
  std::uint64_t copies = 0;
  std::chrono::steady_clock::time_point hadRoomAt;
  std::atomic<bool> closing = false;
  store::Worker<Snapshot> snapshotWriter;
  store::Worker<std::monostate> sweeper;
  store::LogWriter logWriter;
};

Store::Store(const fs::path& home, Callbacks callbacks, rocksdb::Env* env)
    : parts_(std::make_unique<Parts>(checkedStore(home), std::move(callbacks), env)) {}

Store::~Store() = default;

Store::Copy Store::copy() const {
  // It begins with a flush, and after a failed one RocksDB takes no more writes.
  if (!parts_->space.hasRoom()) {
    throw std::runtime_error("the controller's disk is nearly full");
  }
  std::unique_lock lock(parts_->oldFiles);
  const fs::path home = parts_->layout.backups() / concat(++parts_->copies);
  const Layout layout = Layout::ofHome(home);
  try {
    fs::create_directories(layout.snapshots());
    parts_->database.checkpoint(layout.database());
    const store::Database copied(layout, store::databaseOptions(), store::Access::read);
    for (const Position position : parts_->snapshots.positions()) {
      if (position >= copied.start() && position <= copied.end()) {
        fs::create_hard_link(parts_->snapshots.pathOf(position),
                             store::SnapshotFiles(layout.snapshots()).pathOf(position));
      }
    }
    lock.unlock();
    store::writeFormat(layout);
    store::SyncMarkWriter(layout).close(copied.end());
    markForRestore(layout, {});
    requireRestorable(home);
    return {home, copied.end()};
  } catch (const std::exception&) {
    fs::remove_all(home);
    throw;
  }
}

std::vector<Inventory::Cut> Store::cuts() const {
  const std::lock_guard lock(parts_->oldFiles);
  return parts_->database.cuts();
}

std::int64_t Store::bytesOfTasks(JobId job) const { return parts_->database.bytesOfTasks(job); }

Position Store::start() const { return parts_->database.start(); }

std::optional<Snapshot> Store::snapshotAtOrBefore(Position position) const {
  return parts_->database.snapshotAtOrBefore(position);
}

void Store::scanEvents(Position after, std::optional<JobId> job,
                       const std::function<bool(Event&&)>& visit) const {
  parts_->database.scanEvents(after, job, visit);
}

std::optional<Job> Store::archivedJob(JobId id) const { return parts_->database.archivedJob(id); }

void Store::scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const {
  parts_->database.scanArchive(after, visit);
}

std::optional<Gang> Store::archivedTask(JobId job, TaskId task) const {
  return parts_->database.archivedTask(job, task);
}

void Store::append(Batch batch) { parts_->logWriter.append(std::move(batch)); }

void Store::saveSnapshot(Snapshot snapshot) { parts_->snapshotWriter.replace(std::move(snapshot)); }

bool Store::hasRoom() {
  // In that time no disk fills its reserve.
  constexpr std::chrono::microseconds kAnswerLasts{500};
  const auto now = std::chrono::steady_clock::now();
  if (now - parts_->hadRoomAt > kAnswerLasts) {
    if (!parts_->space.hasRoom()) {
      return false;
    }
    parts_->hadRoomAt = now;
  }
  return true;
}

std::optional<JobId> Store::jobOfRequest(const std::string& owner, const std::string& key) const {
  return parts_->database.jobOfRequest(owner, key);
}

std::string Store::secretReference(const std::string& owner, std::string_view content) const {
  const std::string message = store::ownedBy(owner, content);
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  if (HMAC(EVP_sha256(), parts_->hmacKey.data(), static_cast<int>(parts_->hmacKey.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), code.data(),
           nullptr) == nullptr) {
    throw std::runtime_error("cannot compute a secret's reference");
  }
  return rocksdb::Slice(reinterpret_cast<const char*>(code.data()), kReferenceSize)
      .ToString(/*hex=*/true);
}

std::optional<std::string> Store::secret(const std::string& reference) const {
  return parts_->database.secret(reference);
}

}  // namespace rota
