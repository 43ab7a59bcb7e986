#pragma once

// Signals and deadlines, for processes that keep every signal blocked and wait in poll(2).

#include <poll.h>
#include <sys/signalfd.h>

#include <chrono>
#include <span>

#include "core/record.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

using SteadyClock = std::chrono::steady_clock;
using Instant = SteadyClock::time_point;

inline constexpr Instant kNever = Instant::max();

/// Safe for any duration that is not negative.
Instant instantIn(Micros duration);

/// These read no clock if the deadline is kNever.
void pollUntil(std::span<pollfd> sources, Instant deadline);
bool isDue(Instant deadline);

/// A signalfd that never blocks. Throws on failure.
Fd watchSignals(std::initializer_list<int> signals);

/// For a child, before its exec.
void unblockSignals();

/// Names are without SIG. An unknown one gives SIGTERM.
std::string signalName(int signal);
int signalNamed(const std::string& name);

}  // namespace rota::local
