#pragma once

// Records on a pipe or a stream socket: each is its bytes, after their length in 4 native bytes.

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace rota::local {

inline std::string framed(std::string_view record) {
  const auto size = static_cast<std::uint32_t>(record.size());
  return std::string(reinterpret_cast<const char*>(&size), sizeof size).append(record);
}

/// Puts records together from pieces of any size.
class FrameReader {
 public:
  void add(std::string_view bytes) { bytes_.append(bytes); }

  /// Nothing until the next record is whole.
  std::optional<std::string> next() {
    std::uint32_t size = 0;
    if (bytes_.size() < sizeof size) {
      return std::nullopt;
    }
    std::memcpy(&size, bytes_.data(), sizeof size);
    if (bytes_.size() - sizeof size < size) {
      return std::nullopt;
    }
    std::string record = bytes_.substr(sizeof size, size);
    bytes_.erase(0, sizeof size + size);
    return record;
  }

  /// The bytes that wait. A reader that does not trust its writer sets a limit on them.
  std::size_t held() const { return bytes_.size(); }

 private:
  std::string bytes_;
};

}  // namespace rota::local
