#pragma once

#include "core/job_table.h"
#include "core/schema/events.h"

namespace rota {

struct ArchivedGang {
  JobId job = 0;
  Gang gang;
};

struct RequestKey {
  std::string owner;
  std::string key;
  JobId job = 0;
};

struct Secret {
  std::string reference;
  std::string content;
  bool replaces = false;  // Its reference is a name, and does not follow from its content.
};

struct PrunedJob {
  RequestKey request;  // Its key may be empty.
  bool isArray = false;
};

/// What one command stores: all of it, or none. Archive entries replace earlier ones.
struct Batch {
  std::vector<Event> events{};  // Never empty; positions follow the previous batch's.
  std::vector<Shared<Job>> endedJobs{};
  std::vector<ArchivedGang> endedTasks{};
  std::vector<RequestKey> requestKeys{};
  std::vector<Secret> secrets{};
  std::vector<PrunedJob> prunedJobs{};
  std::vector<std::string> prunedSecrets{};
  Position start = 0;  // The log's new start, if above 0.
};

/// What is stored. Reads see at least every synced batch. Damage throws, and names its position.
class History {
 public:
  virtual ~History() = default;

  /// The events up to here have been pruned. Unless it is 0, it has a snapshot, and none is older.
  virtual Position start() const { return 0; }

  /// The newest complete snapshot at or before `position`.
  virtual std::optional<Snapshot> snapshotAtOrBefore(Position position) const = 0;

  /// Visits the kept events above `after`, all or one job's, in order, until `visit` says false.
  virtual void scanEvents(Position after, std::optional<JobId> job,
                          const std::function<bool(Event&&)>& visit) const = 0;

  /// A job as it last ended. It may have been retried since.
  virtual std::optional<Job> archivedJob(JobId id) const = 0;
  virtual void scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const = 0;
  virtual std::optional<Gang> archivedTask(JobId job, TaskId task) const = 0;
};

/// The engine's storage. Call on the loop thread; nothing waits for a write.
class Log : public History {
 public:
  /// Writes and syncs batches in order, several at a time if they are waiting. Engine::synced()
  /// then gets the last position, never during this call. After a failure nothing more is synced.
  virtual void append(Batch batch) = 0;

  /// Stores the snapshot in the background, or drops it. Its position is already synced.
  virtual void saveSnapshot(Snapshot snapshot) = 0;

  /// False when the disk is so full that its rest must be kept for recording exits.
  virtual bool hasRoom() = 0;

  virtual std::optional<JobId> jobOfRequest(const std::string& owner,
                                            const std::string& key) const = 0;

  /// The same for the same owner and content, and no help in guessing the content. Stores nothing.
  virtual std::string secretReference(const std::string& owner, std::string_view content) const = 0;
  virtual std::optional<std::string> secret(const std::string& reference) const = 0;
};

}  // namespace rota
