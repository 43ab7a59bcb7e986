#include "tools/rotad/home.h"

#include "core/wording.h"
#include "store/layout.h"
#include "tools/common/program.h"

namespace rota {

namespace fs = std::filesystem;

kj::AutoCloseFd claimHome(const fs::path& home) {
  makeHome(home, "controller");
  if (fs::exists(home / kAgentLockName)) {
    throw ProgramError(kExitFailed, concat(home.string(), " is an agent's home"),
                       "Give the controller another --home.");
  }
  // A new log would number its jobs from 1, and the launcher would take them for ones it has run.
  const fs::path node = nodeDirectoryOf(home);
  if (fs::exists(node) && !fs::exists(store::Layout::ofHome(home).root)) {
    throw ProgramError(
        kExitFailed, concat(home.string(), " holds pods' files, but not the store of their jobs"),
        concat("Put the store back, or move ", node.string(), " away to start afresh."));
  }
  openHomeToPods(home);
  kj::AutoCloseFd lock = lockFile(home / kControllerLockName);
  if (lock.get() < 0) {
    throw ProgramError(kExitFailed, concat("another controller is running in ", home.string()),
                       "Stop it with `rota down`, or give this one another --home.");
  }
  return lock;
}

}  // namespace rota
