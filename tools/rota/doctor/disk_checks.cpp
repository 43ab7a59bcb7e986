// Whether a home's disk can keep the log.

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/posix.h"
#include "store/disk_space.h"
#include "tools/rota/doctor/checks.h"

namespace rota::doctor {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLittleRoom = std::uintmax_t{1} << 30;
constexpr Micros kSlowSync = 50'000;
constexpr std::size_t kSyncTrials = 5;
constexpr const char* kMoveHome = "Keep the home on a local disk, with --home or ROTA_HOME.";

/// A home that does not exist yet would be made there.
fs::path nearestFolder(fs::path path) {
  std::error_code hidden;
  while (!fs::is_directory(path, hidden) && path.has_relative_path()) {
    path = path.parent_path();
  }
  return path;
}

Finding roomFinding(const fs::path& folder, const std::string& home) {
  const std::uintmax_t available = fs::space(folder).available;
  const std::string room =
      concat(formatBytes(static_cast<std::int64_t>(available)), " free for ", home);
  const char* remedy =
      "Free some room, or limit output and history with `retention` in the config.";
  // Only root and the daemon may look inside a home's store, so the folder stands in for it.
  if (!store::DiskSpace({folder}, {}).hasRoom()) {
    return {"disk", Severity::problem, concat("only ", room, ", so jobs are refused"), remedy};
  }
  if (available < kLittleRoom) {
    return {"disk", Severity::warning, "only " + room, remedy};
  }
  return {"disk", Severity::ok, room, ""};
}

Finding kindFinding(const fs::path& folder) {
  struct statfs disk{};
  if (statfs(folder.c_str(), &disk) != 0) {
    local::throwErrno("inspect", folder);
  }
  switch (static_cast<std::uint32_t>(disk.f_type)) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
      return {"disk", Severity::warning, "it is in memory, so a reboot loses every job", kMoveHome};
    case OVERLAYFS_SUPER_MAGIC:
      return {"disk", Severity::warning, "it is an overlay, which goes with its container",
              "Keep the home on a volume."};
    case NFS_SUPER_MAGIC:
    case CIFS_SUPER_MAGIC:
    case SMB2_SUPER_MAGIC:
    case V9FS_MAGIC:
    case FUSE_SUPER_MAGIC:
      return {"disk", Severity::warning,
              "it is a network or FUSE file system, whose locks and syncs may not hold", kMoveHome};
    default:
      return {"disk", Severity::ok, "it is not in memory, an overlay, NFS, SMB or FUSE", ""};
  }
}

Finding syncFinding(const fs::path& folder) {
  // It never has a name, and so cannot be left behind.
  const local::Fd file(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (!file) {
    return {"disk", errno == EROFS ? Severity::problem : Severity::ok,
            "syncs are not timed: " + local::describeErrno(errno), errno == EROFS ? kMoveHome : ""};
  }
  std::array<Micros, kSyncTrials> times{};
  for (Micros& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (!local::writeAll(file, "event") || fdatasync(file.get()) != 0) {
      return {"disk", Severity::problem, "a synced write fails: " + local::describeErrno(errno),
              "Free some room, and look for disk errors in `dmesg`."};
    }
    time = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  }
  std::ranges::sort(times);
  const Micros median = times[kSyncTrials / 2];
  const std::string message = concat("a synced write takes ", formatThousandths(median), " ms");
  if (median > kSlowSync) {
    return {"disk", Severity::warning, message + ", and every submission waits for one",
            "Keep the home on an SSD, or on a disk that is less busy."};
  }
  return {"disk", Severity::ok, message, ""};
}

}  // namespace

Findings checkDisk(const fs::path& home) {
  const fs::path folder = nearestFolder(fs::absolute(home));
  return {roomFinding(folder, home), kindFinding(folder), syncFinding(folder)};
}

}  // namespace rota::doctor
