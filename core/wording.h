#pragma once

// How values appear in messages.

#include "core/schema/spec.h"

namespace rota {

std::string formatBytes(std::int64_t bytes);              // 16Gi, 1.5Gi, 900
std::string formatThousandths(std::int64_t thousandths);  // 2, 0.25
std::string formatDuration(Micros duration);              // 1h30m, 45s, 250ms
std::string formatResources(const Resources& resources);  // cpu 4, memory 16Gi, gpu 2
std::string podName(const std::string& role, std::uint32_t index);

/// HOST:PORT, with an IPv6 address in brackets.
std::string hostAndPort(const std::string& host, std::uint16_t port);

/// "1 pod", "2 pods". Give `plural` where it is not the noun and an s.
std::string counted(std::uint64_t count, const std::string& noun, const std::string& plural = "");

/// Its parts, one after another.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text](const auto& part) {
    if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(part)>>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// The items, with `separator` between them.
template <typename Items>
std::string joined(const Items& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += concat(std::exchange(before, separator), item);
  }
  return text;
}

}  // namespace rota
