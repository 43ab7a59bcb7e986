#include "plugins/formats/timestamps.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "core/wording.h"

namespace rota {

std::optional<std::chrono::nanoseconds> parseTimestamp(const std::string& text) {
  constexpr std::time_t kLatest = std::time_t{1} << 33;
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) {
    return std::nullopt;
  }
  std::chrono::nanoseconds fraction{};
  if (*rest == '.') {
    std::chrono::nanoseconds unit = std::chrono::seconds(1);
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) {
      unit /= 10;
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

std::string formatRfc3339(Micros time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(std::chrono::microseconds(time)).count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  const std::size_t size = std::strftime(text.data(), text.size(), "%FT%T", &parts);
  const std::string fraction = std::to_string(kSecond + (time - seconds * kSecond)).substr(1);
  return concat(std::string_view(text.data(), size), ".", fraction, "Z");
}

}  // namespace rota
