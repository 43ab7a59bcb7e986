#include "test/e2e/harness/proxy.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <vector>

namespace rota::e2e {
namespace {

using namespace std::chrono_literals;

// Until the thread sees a change that the test has made.
constexpr int kLongestWaitMs = 5;

}  // namespace

Proxy::Proxy(const std::string& target)
    : target_(Address::parse(target)), thread_([this] {
        while (!stopping_) {
          awaitWork();
          carry();
        }
      }) {}

Proxy::~Proxy() {
  stopping_ = true;
  thread_.join();
}

void Proxy::setCut(bool cut) {
  const std::scoped_lock lock(mutex_);
  cut_ = cut;
}

void Proxy::reset() {
  const std::scoped_lock lock(mutex_);
  pairs_.clear();
}

void Proxy::awaitWork() {
  std::vector<pollfd> wanted;
  if (const std::scoped_lock lock(mutex_); !cut_) {
    wanted.push_back({listener_.get(), POLLIN, 0});
    for (const Pair& pair : pairs_) {
      for (const Side& side : pair) {
        wanted.push_back({side.fd.get(), POLLIN, 0});
      }
    }
  }
  poll(wanted.data(), wanted.size(), kLongestWaitMs);
}

void Proxy::carry() {
  const std::scoped_lock lock(mutex_);
  if (cut_) {
    return;
  }
  kj::AutoCloseFd near(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (near.get() >= 0 && !refusing_) {
    try {
      for (const Side& side :
           pairs_.emplace_back(Pair{{{std::move(near)}, {connectTo(target_, 5s)}}})) {
        tuneConnection(side.fd.get(), 10min);
      }
    } catch (const std::runtime_error&) {
      return;  // The target is down, and the caller sees a close.
    }
  }
  const auto forward = [](Side& from, const Side& to) {
    std::array<char, 65536> buffer;
    const ssize_t received = recv(from.fd.get(), buffer.data(), buffer.size(), 0);
    from.unsent.append(buffer.data(), std::max<ssize_t>(received, 0));
    from.ended |= received == 0 || (received < 0 && errno != EAGAIN);
    const ssize_t sent = send(to.fd.get(), from.unsent.data(), from.unsent.size(), MSG_NOSIGNAL);
    from.unsent.erase(0, std::max<ssize_t>(sent, 0));
    return from.ended && (from.unsent.empty() || to.ended);
  };
  pairs_.remove_if(
      [&](Pair& pair) { return forward(pair[0], pair[1]) || forward(pair[1], pair[0]); });
}

}  // namespace rota::e2e
