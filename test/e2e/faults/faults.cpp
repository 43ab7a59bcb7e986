// Preloaded into rotad, and so into its shims, in place of hooks in the product. Each fault is a
// file in the directory $ROTA_TEST_FAULTS, and may come and go while the programs run:
//
//   crash-before  N        SIGKILL before this process's Nth sync of the log
//   crash-after   N        SIGKILL just after it
//   clock         SECONDS  added to the wall clock
//   boot_id       TEXT     read in place of the kernel's
//   hold          CALL     the launcher's processes wait in that call, and put their pid in `held`
//
// Each sync of a file appends its inode and length to `synced`.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <ctime>
#include <string>

namespace {

// Never destroyed, since threads go on calling during exit().
const std::string& directory() {
  static const auto* const path = new std::string(std::getenv("ROTA_TEST_FAULTS"));
  return *path;
}

int openRaw(const std::string& path, int flags, mode_t mode = 0666) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.c_str(), flags, mode));
}

std::string fault(const std::string& name) {
  const int error = errno;
  std::array<char, 64> text{};
  ssize_t size = 0;
  if (const int fd = openRaw(directory() + "/" + name, O_RDONLY | O_CLOEXEC); fd >= 0) {
    size = read(fd, text.data(), text.size());
    close(fd);
  }
  errno = error;
  return {text.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

void note(const std::string& name, const std::string& line) {
  const int fd = openRaw(directory() + "/" + name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC);
  if (write(fd, line.data(), line.size()) < 0) {
    std::abort();
  }
  close(fd);
}

template <typename Function>
Function* original(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void crashIf(const char* name, int sync) {
  if (fault(name) == std::to_string(sync)) {
    // The other threads get time to do whatever they must not do before the sync returns.
    usleep(20'000);
    kill(getpid(), SIGKILL);
    pause();
  }
}

int syncFile(int fd, long call) {
  static std::atomic<int> logSyncs = 0;
  const std::string self = "/proc/self/fd/" + std::to_string(fd);
  std::array<char, 4096> path{};
  struct stat status{};
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
      readlink(self.c_str(), path.data(), path.size() - 1) < 0) {
    return static_cast<int>(syscall(call, fd));
  }
  const int number = std::string(path.data()).ends_with(".log") ? ++logSyncs : -1;
  crashIf("crash-before", number);
  if (syscall(call, fd) != 0) {
    return -1;
  }
  // A second link keeps a later file from getting this inode, and with it this length.
  const std::string inode = std::to_string(status.st_ino);
  linkat(AT_FDCWD, path.data(), AT_FDCWD, (directory() + "/" + inode).c_str(), 0);
  note("synced", inode + " " + std::to_string(status.st_size) + "\n");
  crashIf("crash-after", number);
  return 0;
}

void holdIn(const char* call) {
  if (fault("hold") == call) {
    note("held", std::to_string(getpid()) + "\n");
    while (fault("hold") == call) {
      usleep(1000);
    }
  }
}

}  // namespace

// glibc's parameter names are reserved ones.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int fsync(int fd) { return syncFile(fd, SYS_fsync); }
int fdatasync(int fd) { return syncFile(fd, SYS_fdatasync); }

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) {
    time->tv_sec += std::strtol(fault("clock").c_str(), nullptr, 10);
  }
  return result;
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const bool faked =
      std::string_view(path) == "/proc/sys/kernel/random/boot_id" && !fault("boot_id").empty();
  return openRaw(faked ? directory() + "/boot_id" : path, flags, mode);
}

pid_t fork() noexcept {
  holdIn("fork");
  return original(fork, "fork")();
}

pid_t setsid() noexcept {
  holdIn("setsid");
  return original(setsid, "setsid")();
}

int lchown(const char* path, uid_t owner, gid_t group) noexcept {
  holdIn("lchown");
  return original(lchown, "lchown")(path, owner, group);
}

int execvp(const char* file, char* const* argv) noexcept {
  holdIn("execvp");
  return original(execvp, "execvp")(file, argv);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
