#pragma once

// A log as JSON lines: an ExportHeader, the state at the start of a pruned log, and then each event
// as `events --json` prints it.

#include <filesystem>
#include <iosfwd>

#include "core/log.h"

namespace rota {

struct ExportHeader;

void writeExport(const History& history, Position end, bool masked, std::ostream& out);

/// An export, read into memory. It has no snapshot after its start, and its archive comes from a
/// replay.
class ExportedLog final : public History {
 public:
  /// Throws std::invalid_argument, which names the line.
  ExportedLog(std::istream& lines, std::uint64_t bytes);

  Position start() const override { return start_.cluster.position; }
  Position end() const { return start() + events_.size(); }

  std::optional<Snapshot> snapshotAtOrBefore(Position position) const override;
  void scanEvents(Position after, std::optional<JobId> job,
                  const std::function<bool(Event&&)>& visit) const override;
  std::optional<Job> archivedJob(JobId id) const override;
  void scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const override;
  std::optional<Gang> archivedTask(JobId job, TaskId task) const override;

 private:
  struct PackedEvent {
    std::optional<JobId> job;
    std::string bytes;
  };

  struct Ended {
    std::map<JobId, Shared<Job>> jobs;
    std::map<std::pair<JobId, TaskId>, Gang> tasks;
  };

  void add(const ExportHeader& header, std::string_view line);
  void addEvent(std::string_view line);
  const Ended& ended() const;

  Snapshot start_;
  std::vector<PackedEvent> events_;

  /// Made on demand, so that the events of a log that cannot be replayed can still be read.
  mutable std::optional<Ended> ended_;
};

}  // namespace rota
