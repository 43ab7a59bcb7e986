#include "plugins/local/shim/waiting.h"

#include <algorithm>
#include <csignal>
#include <cstring>

namespace rota::local {

Instant instantIn(Micros duration) {
  constexpr Micros kCentury = kSecond * 3600 * 24 * 365 * 100;  // The clock overflows after three.
  return SteadyClock::now() + std::chrono::microseconds(std::min(duration, kCentury));
}

void pollUntil(std::span<pollfd> sources, Instant deadline) {
  int timeout = -1;
  if (deadline != kNever) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyClock::now());
    timeout = static_cast<int>(
        std::clamp<std::int64_t>(left.count(), 0, std::numeric_limits<int>::max()));
  }
  poll(sources.data(), sources.size(), timeout);
}

bool isDue(Instant deadline) { return deadline != kNever && SteadyClock::now() >= deadline; }

Fd watchSignals(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    sigaddset(&set, signal);
  }
  Fd source(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!source) {
    throwErrno("make a signalfd");
  }
  return source;
}

void unblockSignals() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

std::string signalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? name : std::to_string(signal);
}

int signalNamed(const std::string& name) {
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    if (signalName(signal) == name) {
      return signal;
    }
  }
  return SIGTERM;
}

}  // namespace rota::local
