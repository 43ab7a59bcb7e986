#pragma once

// What generated records need. core/codegen turns each schema `x.capnp` into
//   x.h        plain structs in namespace rota, free of Cap'n Proto's headers. Each has ==,
//              pack(), unpack() (which throws on damage) and schema(). An unnamed union is the
//              variant `body`, whose monostate stands for a member newer than this build.
//              Each enum has nameOf() and a list of its values, kAll<Enum>s.
//   x.codec.h  encode() and decode() between those and the readers and builders in rota::wire.

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/gap_vector.h"
#include "core/shared.h"

namespace capnp {
class StructSchema;
}

namespace rota {

using JobId = std::uint64_t;
using TaskId = std::uint32_t;
using ReservationId = std::uint64_t;
using Position = std::uint64_t;
using Micros = std::int64_t;

inline constexpr Micros kSecond = 1'000'000;

inline constexpr Micros kNever = INT64_MAX;

/// One CPU or GPU, in the thousandths in which they are booked.
inline constexpr std::int64_t kWhole = 1000;

}  // namespace rota
