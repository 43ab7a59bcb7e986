#include "tools/dashboard/server/output_text.h"

#include <bit>

namespace rota::dashboard {
namespace {

void leaveBegunCharacter(std::string& bytes, std::int64_t& offset) {
  for (int taken = 1; taken <= 3 && taken <= std::ssize(bytes); ++taken) {
    const int length = std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - taken]));
    const bool continues = length == 1;
    if (!continues) {
      const int left = length > taken ? taken : 0;
      bytes.resize(bytes.size() - left);
      offset -= left;
      return;
    }
  }
}

}  // namespace

OutputReply endingOnCharacters(OutputReply reply) {
  for (auto& [chunk, complete] : reply.outputs) {
    if (!complete) {
      leaveBegunCharacter(chunk.out, chunk.outOffset);
      leaveBegunCharacter(chunk.err, chunk.errOffset);
    }
  }
  return reply;
}

}  // namespace rota::dashboard
