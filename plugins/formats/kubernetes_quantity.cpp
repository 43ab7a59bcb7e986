#include "plugins/formats/kubernetes_quantity.h"

#include <charconv>
#include <cmath>
#include <map>

namespace rota {

std::optional<double> parseKubernetesQuantity(std::string_view text, double scale) {
  static const std::map<std::string_view, double> kFactors{
      {"", 1},        {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},   {"k", 1e3},     {"M", 1e6},
      {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},   {"Ki", 0x1p10}, {"Mi", 0x1p20},
      {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60}};
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const auto factor = kFactors.find(digits.substr(end - digits.data()));
  if (error != std::errc() || factor == kFactors.end() || !std::isfinite(number) ||
      std::signbit(number)) {
    return std::nullopt;
  }
  const double exact = number * factor->second * scale;
  // 1.1 times 1000 is a hair above 1100.
  const double nearest = std::round(exact);
  return std::abs(exact - nearest) <= exact * 1e-12 ? nearest : std::ceil(exact);
}

}  // namespace rota
