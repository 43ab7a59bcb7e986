#pragma once

#include <algorithm>

#include "core/record.h"

namespace rota::heartbeat {

inline constexpr Micros kLongestSilence = 10 * kSecond;

/// How often an agent pings within the silence limit.
inline constexpr int kBeats = 4;

/// After which either end of an agent's connection hangs up.
constexpr Micros silenceLimit(Micros nodeTimeout) {
  return std::clamp(nodeTimeout / 3, kSecond, kLongestSilence);
}

/// What an agent sends then goes ahead of users, so that its ping is answered in time. Shorter
/// would put users behind each report of thousands of agents.
constexpr Micros longestWaitInLine(Micros nodeTimeout) { return silenceLimit(nodeTimeout) * 2 / 5; }

}  // namespace rota::heartbeat
