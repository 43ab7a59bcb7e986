#include "core/wording.h"

#include <cstdlib>

namespace rota {
namespace {

/// `value` / `unit`, cut to three decimals, without trailing zeros.
std::string decimal(std::int64_t value, std::int64_t unit) {
  const std::int64_t size = std::abs(value);
  std::string text = concat(value < 0 ? "-" : "", size / unit);
  const std::int64_t thousandths = size % unit * kWhole / unit;
  if (thousandths != 0) {
    text += concat(".", std::to_string(kWhole + thousandths).substr(1));
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

}  // namespace

std::string formatBytes(std::int64_t bytes) {
  constexpr std::int64_t kStep = 1024;
  std::int64_t unit = 1;
  const char* suffix = "";
  for (const char* larger : {"Ki", "Mi", "Gi", "Ti", "Pi"}) {
    if (std::abs(bytes) >= unit * kStep) {
      unit *= kStep;
      suffix = larger;
    }
  }
  return decimal(bytes, unit) + suffix;
}

std::string formatThousandths(std::int64_t thousandths) { return decimal(thousandths, kWhole); }

std::string formatDuration(Micros duration) {
  constexpr Micros kMillisecond = kSecond / 1000;
  constexpr Micros kMinute = 60 * kSecond;
  constexpr Micros kHour = 60 * kMinute;
  if (duration > 0 && duration < kSecond) {
    return decimal(duration, kMillisecond) + "ms";
  }
  if (duration < kMinute) {
    return decimal(duration, kSecond) + "s";
  }
  std::string text;
  for (const auto& [unit, suffix] :
       {std::pair{24 * kHour, "d"}, {kHour, "h"}, {kMinute, "m"}, {kSecond, "s"}}) {
    if (duration >= unit) {
      text += concat(duration / unit, suffix);
      duration %= unit;
    }
  }
  return text;
}

std::string formatResources(const Resources& resources) {
  std::string text = "cpu " + formatThousandths(resources.cpu);
  if (resources.memory != 0) {
    text += ", memory " + formatBytes(resources.memory);
  }
  if (resources.gpu != 0) {
    text += ", gpu " + formatThousandths(resources.gpu);
  }
  for (const Amount& amount : resources.custom) {
    text += concat(", ", amount.name, " ", amount.count);
  }
  return text;
}

std::string podName(const std::string& role, std::uint32_t index) {
  return concat(role, "-", index);
}

std::string hostAndPort(const std::string& host, std::uint16_t port) {
  return concat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
}

std::string counted(std::uint64_t count, const std::string& noun, const std::string& plural) {
  if (count == 1) {
    return "1 " + noun;
  }
  return concat(count, " ", plural.empty() ? noun + "s" : plural);
}

}  // namespace rota
