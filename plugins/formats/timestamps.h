#pragma once

// Times in RFC 3339.

#include <chrono>
#include <optional>
#include <string>

#include "core/record.h"

namespace rota {

/// Since 1970. A time before that gives zero, and one after 2242 gives that year.
std::optional<std::chrono::nanoseconds> parseTimestamp(const std::string& text);

/// 2026-03-01T09:30:00.000000Z
std::string formatRfc3339(Micros time);

}  // namespace rota
