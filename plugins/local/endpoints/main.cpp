// rota-endpoints FOLDER: keeps a pod's endpoints open, inside the pod and as its owner. Its shim
// sends PodAccess records to stdin, and reads each change of the reports from stdout.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "plugins/local/common/frames.h"
#include "plugins/local/endpoints/login.h"
#include "plugins/local/endpoints/opening.h"

namespace rota::local {
namespace {

constexpr Micros kFirstRetry = kSecond / 2;
constexpr Micros kSlowestRetry = 30 * kSecond;

std::unique_ptr<Opening> openEndpoint(const OpeningRequest& request) {
  switch (request.spec.kind) {
    case EndpointKind::ssh:
      return openSsh(request);
    case EndpointKind::jupyter:
      return openJupyter(request);
    case EndpointKind::tensorboard:
      return openTensorBoard(request);
    case EndpointKind::port:
      return openNamedPort(request);
  }
  throw std::runtime_error("this node's Rota is too old for this kind of endpoint");
}

/// One endpoint, through all its failures.
class KeptEndpoint {
 public:
  EndpointReport advance(const OpeningRequest& request) {
    EndpointReport report;
    try {
      if (!opening_ && isDue(retryAt_)) {
        opening_ = openEndpoint(request);
      }
      report = opening_ ? opening_->advance() : report;
    } catch (const std::exception& error) {
      opening_.reset();
      problem_ = error.what();
      retryAt_ = instantIn(pause_);
      pause_ = std::min(pause_ * 2, kSlowestRetry);
    }
    // A problem stands while the next try is under way, since each change is an event.
    if (report.accepting) {
      problem_.clear();
      pause_ = kFirstRetry;
    } else if (report.problem.empty()) {
      report = {.problem = problem_};
    }
    report.name = request.spec.name;
    return report;
  }

  int source() const { return opening_ ? opening_->source() : -1; }
  Instant due() const { return opening_ ? opening_->due() : retryAt_; }

 private:
  std::unique_ptr<Opening> opening_;
  std::string problem_;
  Instant retryAt_;
  Micros pause_ = kFirstRetry;
};

class Keeper {
 public:
  explicit Keeper(Path folder) : folder_(std::move(folder)) {}

  /// Returns once the shim has gone.
  void run() {
    while (await()) {
      FoundAttempt found;
      for (const EndpointSpec& spec : access_.endpoints) {
        found.endpoints.push_back(endpoints_[spec.name].advance({folder_, access_, spec}));
      }
      if (found.endpoints != reported_) {
        reported_ = found.endpoints;
        writeAll(reports_, framed(found.pack()));
      }
    }
  }

 private:
  bool await() {
    std::vector<pollfd> sources{{STDIN_FILENO, POLLIN, 0}, {children_.get(), POLLIN, 0}};
    Instant due = kNever;
    for (const auto& [name, endpoint] : endpoints_) {
      sources.push_back({endpoint.source(), POLLIN, 0});
      due = std::min(due, endpoint.due());
    }
    pollUntil(sources, due);
    signalfd_siginfo ended{};
    std::ignore = read(children_.get(), &ended, sizeof ended);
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
      access_ = PodAccess::unpack(*record);
    }
    std::erase_if(endpoints_, [this](const auto& entry) {
      return std::ranges::count(access_.endpoints, entry.first, &EndpointSpec::name) == 0;
    });
    return true;
  }

  Path folder_;
  Fd reports_{STDOUT_FILENO};
  Fd children_ = watchSignals({SIGCHLD});
  FrameReader frames_;
  PodAccess access_;
  std::map<std::string, KeptEndpoint> endpoints_;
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
