#include "plugins/kubernetes/client/frames.h"

#include <openssl/sha.h>

#include <charconv>
#include <stdexcept>

#include "plugins/formats/text.h"
#include "plugins/kubernetes/client/connection.h"

namespace rota::kube {
namespace {

constexpr unsigned kFinalBit = 0x80;
constexpr unsigned kReservedBits = 0x70;
constexpr unsigned kMaskBit = 0x80;
constexpr unsigned kTwoByteLength = 126;
constexpr unsigned kEightByteLength = 127;

std::size_t numberAtStart(std::string_view text, int base) {
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

/// Returns whether the last chunk has come.
bool joinChunks(std::string_view chunks, std::string& body) {
  for (std::size_t end = 0; (end = chunks.find("\r\n")) != std::string_view::npos;) {
    const std::size_t size = std::min(numberAtStart(chunks, 16), chunks.size());
    if (size == 0) {
      return true;
    }
    body += chunks.substr(end + 2, size);
    chunks.remove_prefix(std::min(chunks.size(), end + size + 4));
  }
  return false;
}

}  // namespace

std::string maskedFrame(Opcode opcode, std::string_view payload, std::array<char, 4> mask) {
  const std::uint64_t size = payload.size();
  const int lengthBytes = size < kTwoByteLength ? 0 : size <= UINT16_MAX ? 2 : 8;
  const auto length = lengthBytes == 0   ? size
                      : lengthBytes == 2 ? kTwoByteLength
                                         : kEightByteLength;
  std::string frame{static_cast<char>(kFinalBit | static_cast<unsigned>(opcode)),
                    static_cast<char>(kMaskBit | length)};
  for (int byte = lengthBytes - 1; byte >= 0; --byte) {
    frame += static_cast<char>(size >> (8 * byte));
  }
  frame.append(mask.data(), mask.size()).append(payload);
  char* masked = frame.data() + frame.size() - size;
  for (std::size_t at = 0; at < size; ++at) {
    masked[at] = static_cast<char>(masked[at] ^ mask[at % mask.size()]);
  }
  return frame;
}

void FrameReader::add(std::string_view bytes) {
  bytes_.erase(0, std::exchange(read_, 0));
  bytes_ += bytes;
}

std::optional<SocketMessage> FrameReader::next() {
  while (bytes_.size() - read_ >= 2) {
    const std::string_view frame = std::string_view(bytes_).substr(read_);
    const auto byte = [frame](std::size_t at) { return static_cast<unsigned char>(frame[at]); };
    if ((byte(0) & kReservedBits) != 0 || (byte(1) & kMaskBit) != 0) {
      throw std::runtime_error("a frame has bits that no server may set");
    }
    const std::size_t head = byte(1) == kEightByteLength ? 10 : byte(1) == kTwoByteLength ? 4 : 2;
    if (frame.size() < head) {
      break;
    }
    std::uint64_t size = head == 2 ? byte(1) : 0;
    for (std::size_t at = 2; at < head; ++at) {
      size = size << 8U | byte(at);
    }
    if (size > kLongestSocketMessage - (begun_ ? begun_->payload.size() : 0)) {
      throw std::runtime_error("a message is longer than 16Mi");
    }
    if (frame.size() - head < size) {
      break;
    }
    read_ += head + size;
    const auto opcode = static_cast<Opcode>(byte(0) & 0x0fU);
    if (opcode >= Opcode::close) {
      return SocketMessage{opcode, std::string(frame.substr(head, size))};
    }
    if (begun_.has_value() != (opcode == Opcode::more)) {
      throw std::runtime_error("the frames of a message are out of order");
    }
    if (!begun_) {
      begun_ = {opcode, ""};
    }
    begun_->payload += frame.substr(head, size);
    if ((byte(0) & kFinalBit) != 0) {
      return std::exchange(begun_, std::nullopt);
    }
  }
  return std::nullopt;
}

std::string UpgradeAnswer::header(std::string_view name) const {
  for (const std::string_view line : split(head, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && lowered(line.substr(0, colon)) == name) {
      return std::string(trimmed(line.substr(colon + 1)));
    }
  }
  return "";
}

std::optional<UpgradeAnswer> parseUpgradeAnswer(std::string_view bytes, bool ended) {
  const std::size_t end = bytes.find("\r\n\r\n");
  if (end == std::string_view::npos) {
    return ended ? std::optional(UpgradeAnswer()) : std::nullopt;
  }
  UpgradeAnswer answer{0, std::string(bytes.substr(0, end)), std::string(bytes.substr(end + 4))};
  if (bytes.starts_with("HTTP/1.")) {
    answer.code = static_cast<long>(numberAtStart(bytes.substr(sizeof "HTTP/1.1", 3), 10));
  }
  bool isWhole = answer.code == 101 || answer.code == 0;
  if (!isWhole && answer.header("transfer-encoding") == "chunked") {
    answer.rest.clear();
    isWhole = joinChunks(bytes.substr(end + 4), answer.rest);
  } else if (const std::string length = answer.header("content-length"); !length.empty()) {
    isWhole = isWhole || answer.rest.size() >= numberAtStart(length, 10);
  }
  return isWhole || ended ? std::optional(answer) : std::nullopt;
}

std::string acceptanceOf(const std::string& key) {
  const std::string text = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return inBase64(digest);
}

}  // namespace rota::kube
