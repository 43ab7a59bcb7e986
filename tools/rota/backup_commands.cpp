#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "plugins/local/common/posix.h"
#include "tools/common/terminal.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/processes.h"

namespace rota {
namespace {

struct BackupOptions : CommonOptions {
  std::filesystem::path folder;
  std::optional<JobId> lastJob;
};

/// Has another name until it is whole and synced, so that no part of a backup passes for one.
class IncomingBackup {
 public:
  explicit IncomingBackup(const std::filesystem::path& folder)
      : folder_(folder), unfinished_(folder / concat(kUnfinished, getpid())) {
    removeLeftovers();
    if (std::filesystem::exists(folder) &&
        !(std::filesystem::is_directory(folder) && std::filesystem::is_empty(folder))) {
      throw ProgramError(kExitFailed,
                         concat(folder.string(), " exists, and is not an empty directory"),
                         "Each backup takes a directory of its own.");
    }
    isNew_ = std::filesystem::create_directories(folder);
    local::makeDirectory(unfinished_, S_IRWXU);
  }
  IncomingBackup(const IncomingBackup&) = delete;
  IncomingBackup& operator=(const IncomingBackup&) = delete;

  ~IncomingBackup() {
    local::removeTree(unfinished_);
    if (isNew_) {
      rmdir(folder_.c_str());
    }
  }

  void take(const BackupPiece& piece) const {
    const std::filesystem::path name = std::filesystem::path(piece.path).lexically_normal();
    if (name.is_absolute() || *name.begin() == "..") {
      throw std::runtime_error("the controller has sent a file that is outside the backup");
    }
    const std::filesystem::path path = unfinished_ / name;
    std::filesystem::create_directories(path.parent_path());
    const local::Fd file = local::openFile(path, O_WRONLY | O_CREAT | O_APPEND);
    if (!file || !local::writeAll(file, piece.bytes)) {
      local::throwErrno("write", path);
    }
  }

  void complete() const {
    std::filesystem::permissions(unfinished_ / "store", std::filesystem::perms::owner_all);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(unfinished_)) {
      sync(entry);
    }
    for (const char* name : {"port", "store"}) {
      if (std::filesystem::exists(unfinished_ / name)) {
        std::filesystem::rename(unfinished_ / name, folder_ / name);
      }
    }
    sync(folder_ / ".");
    sync(folder_ / "..");
  }

 private:
  static constexpr std::string_view kUnfinished = "unfinished-";

  /// Of a backup that was interrupted.
  void removeLeftovers() const {
    std::error_code noFolder;
    for (const auto& entry : std::filesystem::directory_iterator(folder_, noFolder)) {
      const std::string name = entry.path().filename();
      if (name.starts_with(kUnfinished) &&
          !std::filesystem::exists("/proc/" + name.substr(kUnfinished.size())) &&
          name.find_first_not_of("0123456789", kUnfinished.size()) == std::string::npos) {
        local::removeTree(entry);
      }
    }
  }

  static void sync(const std::filesystem::path& path) {
    const local::Fd file = local::openFile(path, O_RDONLY);
    if (file && fsync(file.get()) != 0) {
      local::throwErrno("sync", path);
    }
  }

  std::filesystem::path folder_;
  std::filesystem::path unfinished_;
  bool isNew_ = false;
};

int backUp(const BackupOptions& options) {
  Client client(briefly(options));
  const IncomingBackup incoming(options.folder);
  BackupReply done;
  try {
    done = client.backup([&](const BackupPiece& piece) { incoming.take(piece); });
  } catch (const Unreachable&) {
    throw ProgramError(kExitNoController, "the controller went away, and no backup was made");
  }
  incoming.complete();
  std::cout << printable(options.json
                             ? toJson(done)
                             : concat("backed up to position ", done.position, " in ",
                                      options.folder.string(), " (",
                                      formatBytes(static_cast<std::int64_t>(done.bytes)), ")"))
            << '\n';
  return kExitDone;
}

}  // namespace

Command backupCommand() {
  const auto options = std::make_shared<BackupOptions>();
  return {
      .name = "backup",
      .summary = "Copy a running controller's store to a new directory",
      .details = "For admins. The copy holds every secret, unencrypted, and no pod's output.",
      .flags = {jsonFlag(*options), homeFlag(*options)},
      .operands = {{"DIR", "New or empty, on this machine", into(options->folder, parseNonEmpty)}},
      .examples = {"rota backup /backups/rota-$(date +%F)"},
      .run = [options] { return backUp(*options); }};
}

Command restoreCommand() {
  const auto options = std::make_shared<BackupOptions>();
  return {
      .name = "restore",
      .summary = "Put a backup in place of a stopped controller's store",
      .details =
          "The old store is kept beside it. At its next start the controller adopts the\n"
          "pods that it knows, reports the others, and pauses every job that may have run\n"
          "since the backup.",
      .flags = {{"--last-id", "JOB", "The highest id given out since, if a million may have been",
                 into(options->lastJob, parseJobId)},
                homeFlag(*options)},
      .operands = {{"DIR", "From `rota backup` or `rota replay repair`, or a copy of a home",
                    into(options->folder, parseNonEmpty)}},
      .examples = {"rota restore /backups/rota-2026-03-01"},
      .run = [options]() -> int {
        Arguments arguments{"--restore=" + options->folder.string()};
        if (!options->home.empty()) {
          arguments.push_back("--home=" + options->home.string());
        }
        if (options->lastJob) {
          arguments.push_back(concat("--last-id=", *options->lastJob));
        }
        becomeSibling("rotad", arguments);
      }};
}

}  // namespace rota
