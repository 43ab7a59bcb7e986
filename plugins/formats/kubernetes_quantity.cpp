#include "plugins/formats/kubernetes_quantity.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>

#include "plugins/formats/decimal.h"

namespace rota {

std::optional<double> parseKubernetesQuantity(std::string_view text, double scale) {
  static const std::map<std::string_view, long double> kFactors{
      {"", 1},         {"n", 1e-9L},    {"u", 1e-6L},    {"m", 1e-3L},
      {"k", 1e3L},     {"M", 1e6L},     {"G", 1e9L},     {"T", 1e12L},
      {"P", 1e15L},    {"E", 1e18L},    {"Ki", 0x1p10L}, {"Mi", 0x1p20L},
      {"Gi", 0x1p30L}, {"Ti", 0x1p40L}, {"Pi", 0x1p50L}, {"Ei", 0x1p60L}};
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  const auto number = takeDecimal(text);
  const auto factor = kFactors.find(text);
  if (!number || factor == kFactors.end()) {
    return std::nullopt;
  }
  const long double exact = std::min<long double>(*number * factor->second * scale, DBL_MAX);
  // 1.1 times 1000 is a hair above 1100. Only the error of those steps is forgiven.
  const long double nearest = std::round(exact);
  const bool isWhole = std::abs(exact - nearest) <= exact * 2 * LDBL_EPSILON;
  return static_cast<double>(isWhole ? nearest : std::ceil(exact));
}

}  // namespace rota
