#pragma once

#include <filesystem>
#include <memory>

#include "core/retention.h"

namespace rocksdb {
class Env;
}

namespace rota {

/// The log, snapshots, archive and secrets of one home, kept in HOME/store. Any thread may read.
class Store : public Log, public Inventory {
 public:
  /// The first three must be set. They are called on the store's threads, until its destructor
  /// returns, and `note` also during its constructor.
  struct Callbacks {
    /// Everything up to this position is durable. The last write and sync took `syncTime`.
    std::function<void(Position, Micros syncTime)> synced;
    /// Called once. Nothing more will be synced.
    std::function<void(const std::string&)> failed;
    /// Something that an operator should read, and that does not stop the store.
    std::function<void(const std::string&)> note;

    /// May be empty. Called by append(), to have a task run on that thread once it has nothing else
    /// at hand, and while the store lasts. The commands until then share one write.
    std::function<void(std::function<void()>)> afterBurst{};
  };

  /// Opens the store, or creates it. The caller holds the home's lock. All that can then be read
  /// is durable. Throws, with nothing written, at a newer format or a damaged end of the log.
  /// Tests give an `env` whose disk fails.
  Store(const std::filesystem::path& home, Callbacks callbacks, rocksdb::Env* env = nullptr);

  /// Syncs what was appended, and completes the snapshot that was last asked for.
  ~Store() override;

  /// A home with a copy of the store, made of links to its files. The caller removes it.
  struct Copy {
    std::filesystem::path home;
    Position end = 0;
  };

  /// Holds all that is synced. It waits for the disk, so call it on another thread than the loop's.
  Copy copy() const;

  std::vector<Cut> cuts() const override;
  std::int64_t bytesOfTasks(JobId job) const override;

  Position start() const override;
  std::optional<Snapshot> snapshotAtOrBefore(Position position) const override;
  void scanEvents(Position after, std::optional<JobId> job,
                  const std::function<bool(Event&&)>& visit) const override;
  std::optional<Job> archivedJob(JobId id) const override;
  void scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const override;
  std::optional<Gang> archivedTask(JobId job, TaskId task) const override;

  void append(Batch batch) override;
  void saveSnapshot(Snapshot snapshot) override;
  bool hasRoom() override;
  std::optional<JobId> jobOfRequest(const std::string& owner,
                                    const std::string& key) const override;
  std::string secretReference(const std::string& owner, std::string_view content) const override;
  std::optional<std::string> secret(const std::string& reference) const override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rota
