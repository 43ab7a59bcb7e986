#include "core/codec.h"

#include <capnp/serialize-packed.h>

#include <array>
#include <limits>

namespace rota::codec {
namespace {

// Most records fit, and then cost no allocation but their result.
constexpr std::size_t kScratchWords = 256;

}  // namespace

std::string pack(kj::FunctionParam<void(capnp::MessageBuilder&)> build) {
  std::array<capnp::word, kScratchWords> scratch{};
  capnp::MallocMessageBuilder message(kj::arrayPtr(scratch.data(), scratch.size()));
  build(message);
  kj::VectorOutputStream bytes(kScratchWords * sizeof(capnp::word));
  capnp::writePackedMessage(bytes, message);
  return toString(capnp::Data::Reader(bytes.getArray()));
}

void unpack(std::string_view bytes, kj::FunctionParam<void(capnp::MessageReader&)> read) {
  std::array<capnp::word, kScratchWords> scratch{};
  kj::ArrayInputStream input(asData(bytes));
  capnp::PackedMessageReader message(
      input, {.traversalLimitInWords = std::numeric_limits<std::uint32_t>::max()},
      kj::arrayPtr(scratch.data(), scratch.size()));
  read(message);
}

}  // namespace rota::codec
