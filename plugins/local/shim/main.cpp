// The zygote: a small process that finds or forks a shim for each request, so that the controller
// never forks. It keeps every signal blocked, and so its shims begin that way. The same
// program is the health checker, and does the small jobs of storage/.

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>

#include "plugins/local/common/protocol.h"
#include "plugins/local/shim/checker.h"
#include "plugins/local/shim/reuse.h"
#include "plugins/local/shim/shim.h"
#include "plugins/local/shim/waiting.h"
#include "plugins/local/storage/mounted_store.h"
#include "plugins/local/storage/probe.h"

namespace rota::local {
namespace {

class Zygote {
 public:
  explicit Zygote(Layout layout) : layout_(std::move(layout)) {}

  /// Until the launcher is gone and its requests are served, or SIGTERM.
  void run() {
    std::array sources{pollfd{signals_.get(), POLLIN, 0}, pollfd{socket_.get(), POLLIN, 0}};
    while (poll(sources.data(), sources.size(), -1) >= 0 || errno == EINTR) {
      if ((sources[0].revents != 0 && !takeSignal()) ||
          (sources[1].revents != 0 && !takeRequest())) {
        return;
      }
    }
  }

 private:
  bool takeSignal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) < 0 || signal.ssi_signo == SIGTERM) {
      return false;
    }
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      lines_.close(pid);
      if (const auto shim = serials_.extract(pid); shim && status != 0) {
        reportFailure(shim.mapped());
      }
    }
    return true;
  }

  bool takeRequest() {
    RequestHeader header{};
    if (!receive(&header, sizeof header)) {
      return false;
    }
    std::string request(header.size, '\0');
    if (!receive(request.data(), request.size())) {
      return false;
    }
    const auto used = lines_.handOver(header.owner, request);
    const pid_t shim = used ? *used : forkShim(header.owner, request);
    // Later shims get a copy of this heap, and may be another account's.
    explicit_bzero(request.data(), request.size());
    if (shim < 0) {
      reportFailure(header.serial);
    } else {
      serials_[shim] = header.serial;
    }
    return true;
  }

  pid_t forkShim(std::uint32_t owner, std::string& request) {
    return lines_.open(owner, [&](Fd line) {
      const pid_t shim = fork();
      if (shim == 0) {
        socket_.reset();
        signals_.reset();
        lines_.closeAll();
        _exit(runShim(layout_, std::move(request), std::move(line)));
      }
      return shim;
    });
  }

  bool receive(void* into, std::size_t size) const {
    for (std::size_t done = 0; done < size;) {
      const ssize_t count = recv(socket_.get(), static_cast<char*>(into) + done, size - done, 0);
      if (count <= 0) {
        return false;
      }
      done += count;
    }
    return true;
  }

  void reportFailure(std::uint64_t serial) const {
    send(socket_.get(), &serial, sizeof serial, MSG_NOSIGNAL);
  }

  Layout layout_;
  Fd socket_{kHelperSocket};
  Fd signals_ = watchSignals({SIGCHLD, SIGTERM});
  std::map<pid_t, std::uint64_t> serials_;
  ShimLines lines_;
};

}  // namespace
}  // namespace rota::local

int main(int argc, char** argv) try {
  using namespace rota::local;
  if (argc == 4 && std::string_view(argv[1]) == kCheckerProtocol) {
    runChecker(leadingNumber(argv[2]).value_or(0), argv[3]);
    return 0;
  }
  if (argc > 0 && isFusermount(argv[0])) {
    return runAsFusermount();
  }
  if (argc == 2 && std::string_view(argv[1]) == kProbeProtocol) {
    runStorageProbe();
    return 0;
  }
  if (argc > 2 && std::string_view(argv[1]) == kSurveyProtocol) {
    runPathSurvey(std::span(argv, argc).subspan(2));
    return 0;
  }
  if (argc != 3 || (std::string_view(argv[1]) != kZygoteProtocol &&
                    std::string_view(argv[1]) != kOlderZygoteProtocol)) {
    std::fputs("rota-shim is started by the rotad or rota-agent of its own version, not by hand.\n",
               stderr);
    return 2;
  }
  prctl(PR_SET_NAME, "rota-zygote");
  umask(022);
  std::filesystem::current_path("/");
  Zygote(Layout(argv[2])).run();
  return 0;
} catch (const std::exception&) {
  return 1;
}
