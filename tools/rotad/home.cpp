#include "tools/rotad/home.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "core/wording.h"
#include "store/layout.h"
#include "tools/common/program.h"

namespace rota {
namespace {

namespace fs = std::filesystem;

// A controller that was just killed holds its lock until the kernel has torn it down.
constexpr int kLockTries = 100;
constexpr std::chrono::milliseconds kLockPause{10};

void prepare(const fs::path& home) {
  fs::create_directories(home);
  struct stat status{};
  if (stat(home.c_str(), &status) != 0) {
    throw std::system_error(errno, std::generic_category(), home.string());
  }
  if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX) != 0) {
    throw ProgramError(kExitFailed, concat(home.string(), " is shared, or another user's"),
                       "A home must be a directory of the controller's own account.");
  }
  // A new log would number its jobs from 1, and the launcher would take them for ones it has run.
  const fs::path node = nodeDirectoryOf(home);
  if (fs::exists(node) && !fs::exists(store::Layout::ofHome(home).root)) {
    throw ProgramError(
        kExitFailed, concat(home.string(), " holds pods' files, but not the store of their jobs"),
        concat("Put the store back, or move ", node.string(), " away to start afresh."));
  }
  // Others must reach the socket and their own pods' files, and list nothing.
  fs::permissions(home, fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
}

}  // namespace

kj::AutoCloseFd claimHome(const fs::path& home) {
  prepare(home);
  const fs::path path = home / "rotad.lock";
  kj::AutoCloseFd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  for (int tries = 1; lock.get() < 0 || flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) {
      throw std::system_error(errno, std::generic_category(), path.string());
    }
    if (tries == kLockTries) {
      throw ProgramError(kExitFailed, concat("another controller is running in ", home.string()),
                         "Stop it with `rota down`, or give this one another --home.");
    }
    std::this_thread::sleep_for(kLockPause);
  }
  return lock;
}

}  // namespace rota
