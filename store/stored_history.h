#pragma once

#include <filesystem>
#include <memory>

#include "core/log.h"

namespace rota {

/// A store's history, and what else it takes to check it.
class StoredHistory : public History {
 public:
  /// The position of the last event, or 0.
  virtual Position end() const = 0;

  /// Of the complete snapshots, oldest first.
  virtual std::vector<Position> snapshotPositions() const = 0;

  /// The one that is only there for the next start, if it is newer than those.
  virtual std::optional<Snapshot> latestSnapshot() const = 0;

  /// In order of job and task.
  virtual void scanArchivedTasks(const std::function<void(JobId, const Gang&)>& visit) const = 0;

  virtual std::optional<JobId> jobOfRequest(const std::string& owner,
                                            const std::string& key) const = 0;
  virtual std::optional<std::string> secret(const std::string& reference) const = 0;

  /// Reads every block of the database. Throws Corruption at a wrong checksum.
  virtual void verifyChecksums() const = 0;
};

/// The directory is not a home, or no controller has run there yet.
class NoStore : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws NoStore.
void requireStore(const std::filesystem::path& home);

/// A stopped, running or copied home as it is now; later writes do not show. Writes nothing there,
/// and takes no lock. Throws NoStore, Corruption, or another error at a newer format.
std::unique_ptr<StoredHistory> openHistory(const std::filesystem::path& home);

}  // namespace rota
