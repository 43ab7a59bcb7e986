#include "plugins/remote/hostfile_compression.h"

#include <kj/debug.h>
#include <zstd.h>

namespace rota::remote {
namespace {

constexpr std::size_t kShortestCompressed = 1024;
constexpr std::size_t kLongestHostfile = std::size_t{1} << 30;

std::size_t checkedSize(std::size_t result) {
  KJ_REQUIRE(ZSTD_isError(result) == 0, "Zstandard failed", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string_view HostfileCompressor::compress(const Shared<std::string>& hostfile) {
  if (!hostfile || hostfile->size() < kShortestCompressed) {
    return {};
  }
  if (hostfile != last_) {
    compressed_.resize(ZSTD_compressBound(hostfile->size()));
    compressed_.resize(
        checkedSize(ZSTD_compress(compressed_.data(), compressed_.size(), hostfile->data(),
                                  hostfile->size(), ZSTD_CLEVEL_DEFAULT)));
  }
  last_ = hostfile;
  return compressed_;
}

Shared<std::string> HostfileDecompressor::decompress(std::string_view compressed) {
  if (compressed == last_) {
    return text_;
  }
  const auto size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  KJ_REQUIRE(size <= kLongestHostfile, "the hostfile is damaged");
  std::string text(size, '\0');
  checkedSize(ZSTD_decompress(text.data(), text.size(), compressed.data(), compressed.size()));
  last_ = compressed;
  text_ = Shared(std::move(text));
  return text_;
}

}  // namespace rota::remote
