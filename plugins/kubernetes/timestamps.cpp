#include "plugins/kubernetes/timestamps.h"

#include <algorithm>
#include <array>
#include <ctime>

namespace rota::kube {

std::optional<std::chrono::nanoseconds> parseTimestamp(const std::string& text) {
  constexpr std::time_t kLatest = std::time_t{1} << 33;
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) {
    return std::nullopt;
  }
  std::chrono::nanoseconds fraction{};
  if (*rest == '.') {
    for (std::chrono::nanoseconds unit = std::chrono::milliseconds(100);
         *++rest >= '0' && *rest <= '9'; unit /= 10) {
      fraction += (*rest - '0') * unit;
    }
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') {
    return std::nullopt;
  }
  return std::chrono::seconds(
             std::clamp<std::time_t>(timegm(&parts) - zone.tm_gmtoff, 0, kLatest)) +
         fraction;
}

std::string formatTimestamp(std::chrono::microseconds since1970) {
  constexpr std::int64_t kMillion = 1'000'000;
  const std::int64_t micros = std::max<std::int64_t>(since1970.count(), 0);
  const std::time_t seconds = micros / kMillion;
  std::tm parts{};
  std::array<char, sizeof "2006-01-02T15:04:05."> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&seconds, &parts));
  return text.data() + std::to_string(kMillion + micros % kMillion).substr(1) + "Z";
}

}  // namespace rota::kube
