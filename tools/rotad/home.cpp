#include "tools/rotad/home.h"

#include <iostream>

#include "core/wording.h"
#include "store/layout.h"
#include "store/restore.h"
#include "store/stored_history.h"
#include "tools/common/program.h"
#include "tools/common/status_text.h"

namespace rota {

namespace fs = std::filesystem;

namespace {

kj::AutoCloseFd lockHome(const fs::path& home) {
  makeHome(home, "controller");
  if (fs::exists(home / kAgentLockName)) {
    throw ProgramError(kExitFailed, concat(home.string(), " is an agent's home"),
                       "Give the controller another --home.");
  }
  openHomeToPods(home);
  kj::AutoCloseFd lock = lockFile(home / kControllerLockName);
  if (lock.get() < 0) {
    throw ProgramError(kExitFailed, concat("another controller is running in ", home.string()),
                       "Stop it with `rota down`, or give this one another --home.");
  }
  return lock;
}

}  // namespace

kj::AutoCloseFd claimHome(const fs::path& home) {
  kj::AutoCloseFd lock = lockHome(home);
  if (isHalfRestored(home)) {
    throw ProgramError(kExitFailed, concat("a restore of ", home.string(), " was cut off"),
                       "Run `rota restore` again.");
  }
  // A new log would number its jobs from 1, and the launcher would take them for ones it has run.
  const fs::path node = nodeDirectoryOf(home);
  if (fs::exists(node) && !fs::exists(store::Layout::ofHome(home).root)) {
    throw ProgramError(
        kExitFailed, concat(home.string(), " holds pods' files, but not the store of their jobs"),
        concat("Put the store back, or move ", node.string(), " away to start afresh."));
  }
  return lock;
}

int restoreHome(const fs::path& home, const fs::path& backup, JobId lastJob) {
  try {
    requireStore(backup);
  } catch (const NoStore&) {
    throw ProgramError(kExitUsage,
                       concat(backup.string(), " is no backup: it has no folder \"store\""),
                       "Give a directory that `rota backup` or `rota-replay repair` has made.");
  }
  if (fs::exists(home) && fs::equivalent(home, backup)) {
    throw ProgramError(kExitUsage, concat(backup.string(), " is the home itself"),
                       "Name the home to restore with --home.");
  }
  const kj::AutoCloseFd lock = lockHome(home);
  const Replacement done = replaceStore(home, backup, lastJob);
  if (fs::exists(backup / "port")) {
    fs::copy_file(backup / "port", home / "port", fs::copy_options::skip_existing);
  }
  std::cout << printable(concat("restored ", home.string(), " to position ", done.position, " (",
                                timeText(done.time), "), with ",
                                counted(done.unfinishedJobs, "unfinished job")))
            << '\n';
  if (!done.oldStore.empty()) {
    std::cout << printable(concat("the store that it had is now in ", done.oldStore.string(),
                                  ", for `rota replay` to read"))
              << '\n';
  }
  printNote(
      "start the controller; it pauses the jobs that may have run since",
      "`rota list` shows them, and `rota resume --restored` lets them all go on.\n"
      "The config, drained nodes, secrets and credentials are as they were then: give --config,\n"
      "and revoke again what was revoked since.");
  return kExitDone;
}

}  // namespace rota
