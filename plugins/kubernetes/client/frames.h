#pragma once

// The bytes of a WebSocket client (RFC 6455). Pure.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rota::kube {

enum class Opcode : std::uint8_t { more = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

inline constexpr std::size_t kLongestSocketMessage = std::size_t{16} << 20;

std::string maskedFrame(Opcode opcode, std::string_view payload, std::array<char, 4> mask);

struct SocketMessage {
  Opcode opcode;
  std::string payload;
};

/// Puts a server's messages together, however their bytes and frames are cut.
class FrameReader {
 public:
  void add(std::string_view bytes);

  /// Throws std::runtime_error for what a server may not send.
  std::optional<SocketMessage> next();

 private:
  std::string bytes_;
  std::size_t read_ = 0;
  std::optional<SocketMessage> begun_;
};

/// The answer to a request for an upgrade.
struct UpgradeAnswer {
  /// By its name in lower case. Empty if there is none.
  std::string header(std::string_view name) const;

  long code = 0;  // 0: it is not HTTP.
  std::string head;
  std::string rest;  // After a 101, the first frames. Otherwise the body.
};

/// Nothing while more of it is to come.
std::optional<UpgradeAnswer> parseUpgradeAnswer(std::string_view bytes, bool ended);

/// The Sec-WebSocket-Accept that answers this Sec-WebSocket-Key.
std::string acceptanceOf(const std::string& key);

}  // namespace rota::kube
