#include "plugins/local/helper.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "plugins/local/common/protocol.h"

namespace rota::local {
namespace {

/// With `socket` and /dev/null as its only descriptors.
pid_t spawn(const Path& program, std::vector<std::string>& words, const Fd& socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.get(), kHelperSocket);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kHelperSocket + 1);

  // sigfillset() would leave out glibc's own two signals, which posix_spawn() then ignores.
  sigset_t all;
  std::memset(&all, 0xff, sizeof all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> argv = pointersTo(words);
  pid_t pid = -1;
  const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    throwErrno("run", program);
  }
  return pid;
}

}  // namespace

Helper::Helper(const Path& program, std::vector<std::string> arguments, int socketType) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, socketType | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throwErrno("make a socket for", program);
  }
  socket_ = Fd(ends[0]);
  arguments.insert(arguments.begin(), "rota-shim");
  pid_ = spawn(program, arguments, Fd(ends[1]));
}

// It is an unreaped child, so its pid is still its own.
Helper::~Helper() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace rota::local
