#pragma once

#include <filesystem>
#include <set>

#include "core/log.h"

namespace rota {

struct Repair {
  struct Span {
    Position first = 0;
    Position last = 0;
  };

  /// The new log.
  Position start = 0;
  Position end = 0;

  std::vector<std::string> badFiles;
  std::vector<Span> unreadable;  // Events that are known to have been there.
  std::vector<Span> unusable;    // Events that can be read, but are cut off from the new log.
  bool knowsEnd = false;         // Otherwise later events may be missing too.

  std::set<JobId> lostJobs;
  std::vector<Span> absentJobs;  // No record names them. They were lost, pruned or never there.
  std::set<JobId> rewoundJobs;   // Their last events are cut off.
  std::set<JobId> jobsWithoutEnvironment;
  std::vector<std::string> lostSecrets;  // In words.
};

/// Writes a store to `target` with all of a home's that can be saved, marked for a restore. Writes
/// nothing to `home`. Events that it can read and not use go to `setAside`.
Repair repairStore(const std::filesystem::path& home, const std::filesystem::path& target,
                   const std::function<void(const Event&)>& setAside);

}  // namespace rota
