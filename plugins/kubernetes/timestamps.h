#pragma once

// Times in RFC 3339, as Kubernetes writes them.

#include <chrono>
#include <optional>
#include <string>

namespace rota::kube {

/// Since 1970. A time before that gives zero, and one after 2242 gives that year.
std::optional<std::chrono::nanoseconds> parseTimestamp(const std::string& text);

/// In UTC, with the six decimals that a Lease requires.
std::string formatTimestamp(std::chrono::microseconds since1970);

}  // namespace rota::kube
