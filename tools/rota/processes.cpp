#include "tools/rota/processes.h"

#include <fcntl.h>
#include <kj/io.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/local/common/posix.h"
#include "rpc/client.h"

namespace rota {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kLongestStart{120};
constexpr std::chrono::milliseconds kStartPollInterval{5};

[[noreturn]] void cannotRun(const std::string& program, int error) {
  throw ProgramError(kExitFailed,
                     concat("cannot run ", program, ": ", std::generic_category().message(error)),
                     "Rota's programs must be in one folder.");
}

pid_t spawnDetached(Arguments words, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // An inherited pipe would keep whoever reads it waiting for as long as the controller runs.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, words[0].c_str(), &files, &attributes,
                                local::pointersTo(words).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    cannotRun(words[0], error);
  }
  return pid;
}

bool answers(const fs::path& home) {
  try {
    Client({.home = home, .patience = {}}).status();
    return true;
  } catch (const Unreachable&) {
    return false;
  }
}

bool isHomeTaken(const fs::path& home) {
  const kj::AutoCloseFd lock(open((home / "rotad.lock").c_str(), O_RDONLY | O_CLOEXEC));
  return lock.get() >= 0 && flock(lock.get(), LOCK_SH | LOCK_NB) != 0;
}

kj::AutoCloseFd openLog(const fs::path& path) {
  kj::AutoCloseFd log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (log.get() < 0) {
    const std::string cause = std::generic_category().message(errno);
    throw ProgramError(kExitFailed, concat("cannot write ", path.string(), ": ", cause),
                       "Choose another directory with --home or ROTA_HOME.");
  }
  return log;
}

[[noreturn]] void reportExit(int status, const fs::path& log, std::streamoff from) {
  std::ifstream file(log);
  std::ostringstream said;
  said << file.seekg(from).rdbuf();
  const bool badUsage = WIFEXITED(status) && WEXITSTATUS(status) == kExitUsage;
  throw ProgramError(
      badUsage ? kExitUsage : kExitFailed,
      WIFEXITED(status)
          ? concat("the controller did not start; from ", log.string(), ":")
          : concat("the controller died of signal ", WTERMSIG(status), " as it started"),
      std::string(trimmed(said.str())));
}

}  // namespace

void becomeSibling(const std::string& name, const Arguments& arguments) {
  Arguments words{siblingProgram(name)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const std::vector<char*> argv = local::pointersTo(words);
  execv(argv[0], argv.data());
  cannotRun(words[0], errno);
}

bool ensureController(const fs::path& home, const Arguments& flags) {
  if (answers(home)) {
    return false;
  }
  std::error_code reportedByOpen;
  if (fs::create_directories(home, reportedByOpen)) {
    fs::permissions(home, fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
  }
  const fs::path logPath = home / "rotad.log";
  // Simultaneous `up`s take turns. The controller gets a descriptor that is not locked.
  const kj::AutoCloseFd turn = openLog(logPath);
  flock(turn.get(), LOCK_EX);
  const auto logStart = static_cast<std::streamoff>(fs::file_size(logPath));

  Arguments words{siblingProgram("rotad"), "--home", home};
  words.insert(words.end(), flags.begin(), flags.end());
  std::optional<pid_t> child;
  const auto deadline = std::chrono::steady_clock::now() + kLongestStart;
  while (!answers(home)) {
    int status = 0;
    // Whoever holds the home is starting or stopping; either way it is worth waiting for.
    if (!child && !isHomeTaken(home)) {
      child = spawnDetached(words, openLog(logPath).get());
    } else if (child && waitpid(*child, &status, WNOHANG) != 0) {
      reportExit(status, logPath, logStart);
    } else if (std::chrono::steady_clock::now() > deadline) {
      throw ProgramError(kExitNoController,
                         concat("the controller of ", home.string(), " has not answered in ",
                                kLongestStart.count(), " s"),
                         concat("It may still be reading its log; see ", logPath.string(), "."));
    }
    std::this_thread::sleep_for(kStartPollInterval);
  }
  return child.has_value();
}

}  // namespace rota
