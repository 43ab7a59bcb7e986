#include "rpc/random_name.h"

#include <kj/debug.h>
#include <kj/encoding.h>
#include <unistd.h>

#include <array>

namespace rota {

std::string randomName() {
  std::array<kj::byte, 16> bits{};
  KJ_SYSCALL(getentropy(bits.data(), bits.size()));
  return kj::encodeHex(kj::arrayPtr(bits.data(), bits.size())).cStr();
}

}  // namespace rota
