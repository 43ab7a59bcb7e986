#include "store/restore.h"

#include <fcntl.h>

#include <sstream>

#include "core/invariant.h"
#include "core/replay.h"
#include "core/wording.h"
#include "store/file.h"
#include "store/layout.h"
#include "store/snapshot_files.h"
#include "store/stored_history.h"

namespace rota {
namespace {

constexpr std::size_t kLongestMark = 64;
constexpr const char* kIncoming = "restoring";

std::filesystem::path restoreMarkIn(const store::Layout& layout) { return layout.root / "RESTORE"; }

/// As late as it can still be read. It is often replaced because it is damaged.
std::optional<Cluster> lastClusterOf(const std::filesystem::path& home) {
  try {
    return replay(*openHistory(home)).state.cluster;
  } catch (const std::runtime_error&) {
    try {
      const store::SnapshotFiles snapshots(store::Layout::ofHome(home).snapshots());
      const std::vector<Position> positions = snapshots.positions();
      if (const auto latest =
              snapshots.readLatest(positions.empty() ? 0 : positions.back(), kEndOfLog)) {
        return latest->cluster;
      }
      return positions.empty() ? std::nullopt
                               : std::optional(snapshots.read(positions.back()).cluster);
    } catch (const std::runtime_error&) {
      return std::nullopt;
    }
  }
}

void copySynced(const store::Layout& from, const store::Layout& to) {
  namespace fs = std::filesystem;
  fs::create_directories(to.root);
  fs::permissions(to.root, fs::perms::owner_all);
  for (const fs::path& part : {from.format(), from.syncMark(), from.database(), from.snapshots()}) {
    if (fs::is_directory(part)) {
      fs::create_directory(to.root / part.filename());
    }
    if (fs::exists(part)) {
      fs::copy(part, to.root / part.filename());
    }
  }
  for (const auto& entry : fs::recursive_directory_iterator(to.root)) {
    fs::permissions(entry, fs::perms::owner_write, fs::perm_options::add);
    store::File(entry, O_RDONLY).sync();
  }
}

std::filesystem::path unusedFolderIn(const std::filesystem::path& home) {
  for (int number = 1;; ++number) {
    std::filesystem::path path = home / concat("replaced-", number);
    if (!std::filesystem::exists(path)) {
      return path;
    }
  }
}

State wholeStateOf(const std::filesystem::path& home) {
  const auto history = openHistory(home);
  history->verifyChecksums();
  replay(*history, history->start());
  return replay(*history).state;
}

}  // namespace

void markForRestore(const store::Layout& layout, const Restore& restore) {
  const store::File file(restoreMarkIn(layout), O_WRONLY | O_CREAT | O_TRUNC);
  file.writeStart(concat(restore.lastEpoch, " ", restore.lastJob, "\n"));
  file.sync();
}

std::optional<Restore> restoreMarkOf(const std::filesystem::path& home) {
  const std::filesystem::path path = restoreMarkIn(store::Layout::ofHome(home));
  if (!std::filesystem::exists(path)) {
    return std::nullopt;
  }
  Restore restore;
  std::istringstream(store::File(path, O_RDONLY).readStart(kLongestMark)) >> restore.lastEpoch >>
      restore.lastJob;
  return restore;
}

void clearRestoreMark(const std::filesystem::path& home) {
  const store::Layout layout = store::Layout::ofHome(home);
  if (std::filesystem::remove(restoreMarkIn(layout))) {
    store::File(layout.root, O_RDONLY).sync();
  }
}

void requireRestorable(const std::filesystem::path& backup) { wholeStateOf(backup); }

bool isHalfRestored(const std::filesystem::path& home) {
  return std::filesystem::exists(home / kIncoming) &&
         !std::filesystem::exists(store::Layout::ofHome(home).root);
}

Replacement replaceStore(const std::filesystem::path& home, const std::filesystem::path& backup,
                         JobId lastJob) {
  namespace fs = std::filesystem;
  const State state = wholeStateOf(backup);
  const Cluster& cluster = state.cluster;
  Restore restore = restoreMarkOf(backup).value_or(Restore());
  restore.lastJob = std::max(restore.lastJob, lastJob);
  if (const auto old = lastClusterOf(home)) {
    if (old->home != cluster.home && old->lastJob > 0) {
      throw std::runtime_error(concat(backup.string(), " is of another controller than ",
                                      home.string(), "; restore it to a new directory"));
    }
    restore = {std::max(restore.lastEpoch, old->epoch), std::max(restore.lastJob, old->lastJob)};
  }
  // An earlier restore that was never started from knows of what it replaced.
  if (const auto pending = restoreMarkOf(home)) {
    restore = {std::max(restore.lastEpoch, pending->lastEpoch),
               std::max(restore.lastJob, pending->lastJob)};
  }

  const fs::path incoming = home / kIncoming;
  const store::Layout copy = store::Layout::ofHome(incoming);
  fs::remove_all(incoming);
  try {
    copySynced(store::Layout::ofHome(backup), copy);
    markForRestore(copy, restore);
    store::File(copy.root, O_RDONLY).sync();
    invariant(wholeStateOf(incoming).cluster.position == cluster.position,
              "the backup changed while it was copied");
  } catch (const std::exception&) {
    fs::remove_all(incoming);
    throw;
  }

  Replacement done{cluster.position, cluster.time, state.jobs.size(), {}};
  const fs::path place = store::Layout::ofHome(home).root;
  if (fs::exists(place)) {
    done.oldStore = unusedFolderIn(home);
    fs::create_directory(done.oldStore);
    fs::rename(place, store::Layout::ofHome(done.oldStore).root);
  }
  fs::rename(copy.root, place);
  fs::remove(incoming);
  store::File(home, O_RDONLY).sync();
  return done;
}

}  // namespace rota
