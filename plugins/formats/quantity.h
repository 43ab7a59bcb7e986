#pragma once

// Numbers as people write them in job files and flags. Each function throws std::invalid_argument
// with a message that quotes the text and shows a right form. None accepts a negative number.

#include "core/schema/spec.h"

namespace rota {

/// A whole number, always decimal.
std::int64_t parseCount(std::string_view text);
std::int64_t parseCountUpTo(std::string_view text, std::int64_t most);

/// 16Gi, 1.5G, 512 MB, 1048576. Every unit is a power of 1024, as in Slurm and Docker.
std::int64_t parseBytes(std::string_view text);

/// 2, 0.25, 250m.
std::int64_t parseThousandths(std::string_view text);

/// 90s, 1h30m, 1.5d, 250ms, 01:30:00. A bare number is seconds.
Micros parseDuration(std::string_view text);

/// 0-99, 1,3,5-7, 0-99%10. The ranges come back in the order given.
ArraySpec parseArray(std::string_view text);

/// NAME=N
Amount parseAmount(std::string_view text);

/// true, false, yes, no, on or off, in any case.
bool parseBool(std::string_view text);

}  // namespace rota
