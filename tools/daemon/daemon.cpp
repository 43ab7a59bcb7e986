#include "tools/daemon/daemon.h"

#include <fcntl.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/wording.h"
#include "tools/common/program.h"

namespace rota {
namespace {

namespace fs = std::filesystem;

// A daemon that was just killed holds its lock until the kernel has torn it down.
constexpr int kLockTries = 100;
constexpr std::chrono::milliseconds kLockPause{10};

[[noreturn]] void dieOfException() {
  try {
    if (const auto thrown = std::current_exception()) {
      std::rethrow_exception(thrown);
    }
  } catch (const std::exception& error) {
    die(error.what());
  }
  std::abort();
}

}  // namespace

void becomeDaemon(const std::string& name) {
  spdlog::set_default_logger(spdlog::stderr_color_mt(name));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
  std::set_terminate(dieOfException);
  std::signal(SIGPIPE, SIG_IGN);
}

void die(const std::string& cause) {
  spdlog::critical("stopping: {}", cause);
  if (cause.find("Corruption: ") != std::string::npos) {
    spdlog::critical(
        "RocksDB has found damage; restore a backup, or see `rota-replay repair --help`");
  }
  std::_Exit(kExitFailed);
}

void makeHome(const fs::path& home, const std::string& daemon) {
  fs::create_directories(home);
  struct stat status{};
  if (stat(home.c_str(), &status) != 0) {
    throw std::system_error(errno, std::generic_category(), home.string());
  }
  if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX) != 0) {
    throw ProgramError(kExitFailed, concat(home.string(), " is shared, or another user's"),
                       concat("A home must be a directory of the ", daemon, "'s own account."));
  }
}

void openHomeToPods(const fs::path& home) {
  fs::permissions(home, fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
}

kj::AutoCloseFd lockFile(const fs::path& path) {
  kj::AutoCloseFd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  for (int tries = 1; lock.get() < 0 || flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) {
      throw std::system_error(errno, std::generic_category(), path.string());
    }
    if (tries == kLockTries) {
      return nullptr;
    }
    std::this_thread::sleep_for(kLockPause);
  }
  return lock;
}

}  // namespace rota
