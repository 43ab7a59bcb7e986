#include "test/bench/scale/enclosure.h"

#include <kj/debug.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <set>
#include <utility>

#include "rpc/random_name.h"

namespace rota::bench {
namespace {

constexpr int kExitOfSignal = 128;

std::set<pid_t> childrenNow() {
  std::ifstream list("/proc/thread-self/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

/// `spared` came with an exec, as a shell's process substitution does, and may wait for our end.
void awaitChildren(const std::set<pid_t>& spared) {
  for (bool any = true; std::exchange(any, false);) {
    for (const pid_t child : childrenNow()) {
      if (!spared.contains(child)) {
        waitpid(child, nullptr, 0);
        any = true;
      }
    }
  }
}

int awaitExit(pid_t child, const sigset_t& signals) {
  while (true) {
    if (const int signal = sigwaitinfo(&signals, nullptr); signal > 0 && signal != SIGCHLD) {
      return kExitOfSignal + signal;
    }
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) {
        return WIFEXITED(status) ? WEXITSTATUS(status) : kExitOfSignal + WTERMSIG(status);
      }
    }
  }
}

}  // namespace

void abandon(const std::string& error) {
  std::fprintf(stderr, "error: %s\n", error.c_str());
  std::_Exit(1);
}

int runEnclosed(const std::filesystem::path& parent,
                const std::function<void(const std::filesystem::path&)>& work) {
  const std::filesystem::path folder = parent / ("scale-" + randomName());
  std::filesystem::create_directories(folder);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) {
    sigaddset(&signals, signal);
  }
  KJ_SYSCALL(sigprocmask(SIG_BLOCK, &signals, nullptr));
  KJ_SYSCALL(prctl(PR_SET_CHILD_SUBREAPER, 1));
  const std::set<pid_t> inherited = childrenNow();
  pid_t child = 0;
  KJ_SYSCALL(child = fork());
  setpgid(child, child);  // In both, so that neither is too late.
  if (child == 0) {
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    // It prints from the terminal's background.
    std::signal(SIGTTOU, SIG_IGN);
    try {
      work(folder);
    } catch (const std::exception& error) {
      abandon(error.what());
    }
    std::fflush(stdout);
    std::_Exit(0);
  }
  const int code = awaitExit(child, signals);
  kill(-child, SIGKILL);
  awaitChildren(inherited);
  std::filesystem::remove_all(folder);
  return code;
}

}  // namespace rota::bench
