#include "tools/replay/progress.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "core/wording.h"

namespace rota {
namespace {

constexpr std::chrono::milliseconds kRedrawAfter(250);
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string work, std::uint64_t first, std::uint64_t last)
    : work_(std::move(work)),
      first_(first),
      last_(last),
      due_(std::chrono::steady_clock::now() + kRedrawAfter) {}

Progress::~Progress() {
  if (drawn_) {
    std::cerr << kClearLine << std::flush;
  }
}

void Progress::drawIfDue(std::uint64_t done) {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_ || last_ <= first_ || isatty(STDERR_FILENO) == 0) {
    return;
  }
  due_ = now + kRedrawAfter;
  drawn_ = true;
  const std::uint64_t percent = 100 * (std::min(done, last_) - first_) / (last_ - first_);
  std::cerr << concat(kClearLine, work_, ": ", percent, "%") << std::flush;
}

}  // namespace rota
