#pragma once

#include <optional>
#include <string_view>

namespace rota {

/// Takes a number off the front of `rest`. Nothing unless it is finite and has no sign.
std::optional<long double> takeDecimal(std::string_view& rest);

}  // namespace rota
