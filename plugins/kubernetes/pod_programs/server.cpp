#include "plugins/kubernetes/pod_programs/server.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <thread>

#include "plugins/kubernetes/pod_programs/pod.h"
#include "plugins/local/common/channel.h"
#include "plugins/local/endpoints/kept_endpoints.h"

namespace rota::kube {
namespace {

using namespace std::chrono_literals;

Path socketFile() { return runFile("socket"); }

/// Peers come to the pod's address, and the API server's forwarding to loopback.
std::string everyAddress() {
  std::ifstream table("/proc/net/if_inet6");
  for (std::string address, index, prefix, scope, flags, name;
       table >> address >> index >> prefix >> scope >> flags >> name;) {
    if (scope == "00") {  // Global.
      return "::";
    }
  }
  return "0.0.0.0";
}

class PodServer {
 public:
  PodServer() {
    local::makeDirectory(runFile("tmp"), 0700);
    if (launchOfPod().access) {
      endpoints_.serve(*launchOfPod().access);
    }
  }

  [[noreturn]] void run() {
    while (true) {
      const FoundAttempt found{.endpoints = endpoints_.advance()};
      if (link_ && hasHeard_ && found.endpoints != told_) {
        told_ = found.endpoints;
        link_->send(found.pack());
      }
      std::vector<pollfd> sources{{listener_.get(), POLLIN, 0}};
      if (link_) {
        sources.push_back(eventsOf(*link_));
      }
      endpoints_.await(sources);
      // The newest wins: a controller that has died may have left its link open.
      if (sources[0].revents != 0) {
        link_.emplace(Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
        hasHeard_ = false;
      }
      listen();
    }
  }

 private:
  void listen() {
    if (!link_) {
      return;
    }
    link_->flush();
    while (const auto record = link_->receive()) {
      PodAccess access = PodAccess::unpack(*record);
      writeAccessFiles(access);
      endpoints_.serve(std::move(access));
      hasHeard_ = true;
      told_.reset();
    }
    if (link_->hasEnded()) {
      link_.reset();
    }
  }

  Fd listener_ = local::listenAt(socketFile());
  local::KeptEndpoints endpoints_{{kRunFolder, toolNamed("sshd"), everyAddress()}};
  std::optional<local::Channel> link_;
  bool hasHeard_ = false;  // From this link, which endpoints it wants.
  std::optional<std::vector<EndpointReport>> told_;
};

Fd connectToServer() {
  constexpr int kTries = 500;
  for (int tries = 1;; ++tries) {
    try {
      return local::connectTo(socketFile());
    } catch (const std::system_error&) {
      if (tries == kTries) {
        throw;
      }
    }
    if (tries == 1) {
      startServer();
    }
    std::this_thread::sleep_for(20ms);
  }
}

/// False once either has ended.
bool passOn(const Fd& from, const Fd& to) {
  std::array<char, 16384> buffer{};
  const ssize_t count = read(from.get(), buffer.data(), buffer.size());
  return count > 0 && local::writeAll(to, {buffer.data(), static_cast<std::size_t>(count)});
}

}  // namespace

void startServer() {
  // Anew, since a login reads the environment that the server began with.
  detach([] { execl(kPodProgram, "rota-pod", "serve", nullptr); });
}

void runServer() {
  const Fd lock = local::openFile(runFile("server.lock"), O_RDWR | O_CREAT);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return;
  }
  unlink(socketFile().c_str());
  if (geteuid() == 0) {
    std::error_code readOnly;
    std::filesystem::create_directory("/run", readOnly);  // For sshd.
  }
  PodServer().run();
}

void runLink() {
  blockAllSignals();
  while (!launchOfPod().stageIn.empty() && !std::filesystem::exists(stagedFile())) {
    std::this_thread::sleep_for(100ms);
  }
  completeEnvironment();
  const Fd server = connectToServer();
  fcntl(server.get(), F_SETFL, 0);
  const Fd input(STDIN_FILENO);
  const Fd output(STDOUT_FILENO);
  while (true) {
    std::array<pollfd, 2> sources{{{input.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
    local::pollUntil(sources, local::kNever);
    if ((sources[0].revents != 0 && !passOn(input, server)) ||
        (sources[1].revents != 0 && !passOn(server, output))) {
      return;
    }
  }
}

}  // namespace rota::kube
