// rota-endpoints FOLDER: keeps a pod's endpoints open, inside the pod and as its owner. Its shim
// sends PodAccess records to stdin, and reads each change of the reports from stdout.

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "plugins/local/common/frames.h"
#include "plugins/local/endpoints/kept_endpoints.h"
#include "plugins/local/endpoints/login.h"

namespace rota::local {
namespace {

class Keeper {
 public:
  explicit Keeper(Path folder) : endpoints_({std::move(folder)}) {}

  /// Returns once the shim has gone.
  void run() {
    while (await()) {
      const FoundAttempt found{.endpoints = endpoints_.advance()};
      if (found.endpoints != reported_) {
        reported_ = found.endpoints;
        writeAll(reports_, framed(found.pack()));
      }
    }
  }

 private:
  bool await() {
    std::vector<pollfd> sources{{STDIN_FILENO, POLLIN, 0}};
    endpoints_.await(sources);
    return sources[0].revents == 0 || readAccess();
  }

  bool readAccess() {
    std::array<char, 16384> buffer{};
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0) {
      return false;
    }
    frames_.add({buffer.data(), static_cast<std::size_t>(count)});
    while (const auto record = frames_.next()) {
      endpoints_.serve(PodAccess::unpack(*record));
    }
    return true;
  }

  Fd reports_{STDOUT_FILENO};
  FrameReader frames_;
  KeptEndpoints endpoints_;
  std::vector<EndpointReport> reported_;
};

void blockSignals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  sigaddset(&set, SIGPIPE);
  pthread_sigmask(SIG_SETMASK, &set, nullptr);
}

}  // namespace
}  // namespace rota::local

int main(int argc, char** argv) {
  using namespace rota::local;
  try {
    if (argc == 2 && argv[1][0] == '/') {
      blockSignals();
      Keeper(argv[1]).run();
      return 0;
    }
    if (const char* pod = std::getenv(kLoginVariable)) {
      becomeLogin(pod, argv + 1);
    }
    std::fputs("rota-endpoints is started by rota-shim. Try `rota endpoint --help`.\n", stderr);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rota-endpoints: %s\n", error.what());
    return 1;
  }
}
