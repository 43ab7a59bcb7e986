#pragma once

#include <filesystem>
#include <memory>

#include "core/log.h"

namespace rota {

class StoredHistory;

/// A home or an export. Its long scans show their progress.
class Source final : public History {
 public:
  /// Throws ProgramError.
  explicit Source(const std::filesystem::path& path);
  Source(std::unique_ptr<History> history, Position end);

  /// Borrows a controller's log, and shows no progress.
  Source(const History& history, Position end)
      : history_(&history), end_(end), showsProgress_(false) {}

  /// The position of the last event, or 0.
  Position end() const { return end_; }

  /// Null for an export.
  const StoredHistory* store() const { return store_; }

  /// For a command that prints to a terminal as it scans.
  void hideProgress() { showsProgress_ = false; }

  Position start() const override { return history_->start(); }
  std::optional<Snapshot> snapshotAtOrBefore(Position position) const override {
    return history_->snapshotAtOrBefore(position);
  }
  void scanEvents(Position after, std::optional<JobId> job,
                  const std::function<bool(Event&&)>& visit) const override;
  std::optional<Job> archivedJob(JobId id) const override { return history_->archivedJob(id); }
  void scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const override {
    history_->scanArchive(after, visit);
  }
  std::optional<Gang> archivedTask(JobId job, TaskId task) const override {
    return history_->archivedTask(job, task);
  }

 private:
  std::unique_ptr<History> owned_;
  const History* history_ = nullptr;
  const StoredHistory* store_ = nullptr;
  Position end_ = 0;
  bool showsProgress_ = true;
};

}  // namespace rota
