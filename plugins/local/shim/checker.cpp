#include "plugins/local/shim/checker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/process.h"
#include "plugins/local/common/protocol.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {
namespace {

constexpr std::size_t kKeptOutput = 4096;
constexpr std::size_t kLongestLine = 160;

/// Its last line with any text, in printable ASCII, since it goes into the log and onto terminals.
std::string lastLineOf(std::string_view output) {
  output = output.substr(0, output.find_last_not_of(" \t\r\n") + 1);
  output.remove_prefix(output.find_last_of("\r\n") + 1);
  std::string line(output.substr(0, kLongestLine));
  std::ranges::replace(line, '\t', ' ');
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return output.size() > kLongestLine ? line + "..." : line;
}

/// One run of the command. Whatever it has left running is killed with this object.
class Check {
 public:
  Check(const Fd& signals, Micros timeout)
      : signals_(signals), timeout_(timeout), deadline_(instantIn(timeout)) {}
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  ~Check() { killChildren(); }

  /// Returns the problem, which is empty if the command passed.
  std::string run(const std::string& command) {
    // A process that hangs in a driver cannot be killed, and each check would add another.
    reap();
    killChildren();
    if (!waitFor([this] { return !hasChildren_; })) {
      return "the health command has left a process that cannot be killed";
    }
    start(command);
    const bool ended = waitFor([this] { return status_.has_value(); });
    // The pipe holds no more than this, unless a leftover goes on writing.
    for (int reads = 0; reads < 16 && takeOutput(); ++reads) {
    }
    const int status = status_.value_or(0);
    if (ended && status == 0) {
      return "";
    }
    const std::string line = lastLineOf(tail_);
    return concat("the health command ",
                  !ended              ? "did not end within " + formatDuration(timeout_)
                  : WIFEXITED(status) ? concat("exited with code ", WEXITSTATUS(status))
                                      : "was killed by SIG" + signalName(WTERMSIG(status)),
                  line.empty() ? "" : ": ", line);
  }

 private:
  void start(const std::string& command) {
    Pipe output;
    pid_ = fork();
    if (pid_ < 0) {
      throwErrno("fork");
    }
    if (pid_ == 0) {
      setsid();
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(output.writer.get(), STDOUT_FILENO);
      dup2(output.writer.get(), STDERR_FILENO);
      unblockSignals();
      execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
      _exit(127);
    }
    hasChildren_ = true;
    output_ = std::move(output.reader);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  }

  /// False at the deadline, or once the launcher is gone.
  bool waitFor(const std::function<bool()>& done) {
    while (!done()) {
      std::array sources{pollfd{kHelperSocket, POLLRDHUP, 0}, pollfd{signals_.get(), POLLIN, 0},
                         pollfd{output_.get(), POLLIN, 0}};
      pollUntil(sources, deadline_);
      takeOutput();
      reap();
      if (sources[0].revents != 0 || isDue(deadline_)) {
        return done();
      }
    }
    return true;
  }

  bool takeOutput() {
    std::array<char, kKeptOutput> buffer{};
    const ssize_t count = read(output_.get(), buffer.data(), buffer.size());
    if (count == 0) {
      output_.reset();
    } else if (count > 0) {
      tail_.append(buffer.data(), count);
      tail_.erase(0, tail_.size() - std::min(tail_.size(), kKeptOutput));
    }
    return count > 0;
  }

  void reap() {
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
    }
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (pid == pid_ && !status_) {
        status_ = status;
      }
    }
    hasChildren_ = pid == 0;
  }

  void killChildren() const noexcept {
    if (!hasChildren_) {
      return;
    }
    if (pid_ > 0 && !status_) {
      kill(-pid_, SIGKILL);
    }
    for (const Process& process : ownDescendants()) {
      killProcess(process.id);
    }
  }

  const Fd& signals_;
  Micros timeout_;
  Instant deadline_;
  pid_t pid_ = -1;
  Fd output_;
  std::string tail_;
  std::optional<int> status_;
  bool hasChildren_ = false;
};

}  // namespace

void runChecker(Micros timeout, const std::string& command) {
  prctl(PR_SET_NAME, "rota-health");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  fcntl(kHelperSocket, F_SETFD, FD_CLOEXEC);
  const Fd signals = watchSignals({SIGCHLD});
  for (char request = 0; recv(kHelperSocket, &request, 1, 0) > 0;) {
    std::string reply(1, kCheckMark);
    try {
      reply += Check(signals, timeout).run(command);
    } catch (const std::system_error& error) {
      reply += concat("the health command did not run: ", error.what());
    }
    send(kHelperSocket, reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

}  // namespace rota::local
