#include "plugins/formats/decimal.h"

#include <charconv>
#include <cmath>
#include <string>

namespace rota {

std::optional<long double> takeDecimal(std::string_view& rest) {
  double rough = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), rough);
  if (error != std::errc() || !std::isfinite(rough) || std::signbit(rough)) {
    return std::nullopt;
  }
  // For a long double, libstdc++ 12 reads on to a NUL, so it needs a copy that ends in one.
  const std::string digits(rest.substr(0, end - rest.data()));
  long double number = rough;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  rest.remove_prefix(digits.size());
  return number;
}

}  // namespace rota
