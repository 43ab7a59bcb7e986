#include "store/layout.h"

#include <fcntl.h>

#include <charconv>

#include "core/invariant.h"
#include "core/version.h"
#include "core/wording.h"
#include "store/file.h"

namespace rota::store {
namespace {

constexpr std::string_view kFormatPrefix = "rota store format ";
constexpr std::size_t kLongestFormatFile = 64;

}  // namespace

void writeFormat(const Layout& layout) {
  // In place and never shorter, so that a crash leaves the old version or the new.
  const File file(layout.format(), O_WRONLY | O_CREAT);
  file.writeStart(concat(kFormatPrefix, kFormatVersion, "\n"));
  file.sync();
}

unsigned checkFormat(const Layout& layout) {
  const std::string text = File(layout.format(), O_RDONLY).readStart(kLongestFormatFile);
  unsigned found = 0;
  if (text.starts_with(kFormatPrefix)) {
    std::from_chars(text.data() + kFormatPrefix.size(), text.data() + text.size(), found);
  }
  if (found == 0) {
    throw Corruption(concat(layout.format().string(), " is damaged: it names no format version"));
  }
  if (found > kFormatVersion) {
    throw std::runtime_error(concat(layout.root.string(), " has format version ", found,
                                    ", and Rota ", version(), " reads only up to version ",
                                    kFormatVersion, "; use the newer Rota that wrote it"));
  }
  return found;
}

}  // namespace rota::store
