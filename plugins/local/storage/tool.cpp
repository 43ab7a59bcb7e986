#include "plugins/local/storage/tool.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {

Path findTool(const std::string& name) {
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): one thread
  const std::string folders = concat(path != nullptr ? path : "/usr/bin:/bin", ":/usr/sbin:/sbin");
  for (const std::string_view folder : split(folders, ':')) {
    if (Path file = Path(folder) / name; file.is_absolute() && access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  throw std::runtime_error(name + " is not installed");
}

Fd memoryFile(std::string_view content) {
  Fd file(memfd_create("rota", MFD_CLOEXEC));
  if (!file || fcntl(file.get(), F_SETFL, O_APPEND) != 0 || !writeAll(file, content)) {
    throwErrno("make a file in memory");
  }
  return file;
}

Tool::Tool(Call call) : name_(call.program.filename()), log_(memoryFile()) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log_.get(), STDERR_FILENO);
  if (call.talk >= 0) {
    posix_spawn_file_actions_adddup2(&actions, call.talk, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, call.talk, STDOUT_FILENO);
  }
  for (int number = kFirstPassed; const int passed : call.passed) {
    posix_spawn_file_actions_adddup2(&actions, passed, number++);
  }
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  call.arguments.insert(call.arguments.begin(), name_);
  const int error = posix_spawn(&pid_, call.program.c_str(), &actions, &attributes,
                                pointersTo(call.arguments).data(), pointersTo(call.env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    throwErrno("run", call.program);
  }
}

// Until it is reaped, its pid is its own.
Tool::~Tool() {
  if (!status_) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
}

bool Tool::hasEnded() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = status;
  }
  return status_.has_value();
}

bool Tool::succeeds() {
  if (int status = 0; !status_ && waitpid(pid_, &status, 0) == pid_) {
    status_ = status;
  }
  return status_ == 0;
}

std::string Tool::log() const {
  constexpr off_t kTail = 64 << 10;
  std::string text(kTail, '\0');
  const off_t from = std::max<off_t>(0, lseek(log_.get(), 0, SEEK_END) - kTail);
  text.resize(std::max<ssize_t>(0, pread(log_.get(), text.data(), text.size(), from)));
  return text;
}

void Tool::forgetLog() const { std::ignore = ftruncate(log_.get(), 0); }

bool Tool::wasKilled() const { return WIFSIGNALED(status_.value_or(0)); }

std::string Tool::howItEnded() const {
  const int status = status_.value_or(0);
  return wasKilled() ? concat(name_, " was killed by SIG", signalName(WTERMSIG(status)))
                     : concat(name_, " exited with code ", WEXITSTATUS(status));
}

std::string Tool::complaint() const {
  const std::string said = onOneLine(log());
  return said.empty() || wasKilled() ? howItEnded() : said;
}

std::string onOneLine(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return joined(split(spaced, ' '), " ");
}

}  // namespace rota::local
