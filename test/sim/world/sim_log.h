#pragma once

#include <deque>

#include "core/retention.h"
#include "test/sim/world/witness.h"

namespace rota::sim {

/// A log in memory that syncs when told to. Records are kept packed, and reads show only what is
/// synced, which is the least that core/log.h allows.
class SimLog final : public Log, public Inventory {
 public:
  explicit SimLog(const Witnesses& witnesses) : witnesses_(witnesses) {}

  std::vector<Cut> cuts() const override;
  std::int64_t bytesOfTasks(JobId job) const override;

  Position start() const override { return start_; }
  std::optional<Snapshot> snapshotAtOrBefore(Position position) const override;
  void scanEvents(Position after, std::optional<JobId> job,
                  const std::function<bool(Event&&)>& visit) const override;
  std::optional<Job> archivedJob(JobId id) const override;
  void scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const override;
  std::optional<Gang> archivedTask(JobId job, TaskId task) const override;

  void append(Batch batch) override;
  void saveSnapshot(Snapshot snapshot) override;
  bool hasRoom() override { return !full; }
  std::optional<JobId> jobOfRequest(const std::string& owner,
                                    const std::string& key) const override;
  std::string secretReference(const std::string& owner, std::string_view content) const override;
  std::optional<std::string> secret(const std::string& reference) const override;

  std::size_t unsyncedBatches() const { return unsynced_.size(); }
  Position syncedPosition() const { return events.size(); }
  std::size_t snapshotCount() const { return snapshots_.size(); }

  /// Stores the oldest unsynced batches.
  void sync(std::size_t batches);

  /// Returns how many events were lost.
  Position dropUnsynced();

  /// The snapshot there must have been saved.
  void beginAt(Position start);

  bool full = false;
  bool dropsSnapshots = false;

  /// The synced events, also the pruned ones, open to tests that damage them.
  std::vector<std::string> events;

 private:
  struct PackedSnapshot {
    std::string cluster;
    std::vector<std::string> jobs;
  };

  void store(const Batch& batch);

  std::reference_wrapper<const Witnesses> witnesses_;
  Position start_ = 0;
  std::deque<Batch> unsynced_;
  std::map<Position, PackedSnapshot> snapshots_;
  std::map<JobId, std::string> jobs_;
  std::map<std::pair<JobId, TaskId>, std::string> tasks_;
  std::map<std::pair<std::string, std::string>, JobId> requests_;
  std::map<std::string, std::string> secrets_;
  mutable std::map<std::pair<std::string, std::string>, std::size_t> references_;
};

}  // namespace rota::sim
