#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace rota {

/// A line on a terminal's stderr that appears once the work has taken a while, and goes with it.
class Progress {
 public:
  Progress(std::string work, std::uint64_t first, std::uint64_t last);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap enough for each event.
  void reached(std::uint64_t done) {
    constexpr unsigned kCallsPerLook = 1024;
    if (++calls_ % kCallsPerLook == 0) {
      drawIfDue(done);
    }
  }

 private:
  void drawIfDue(std::uint64_t done);

  std::string work_;
  std::uint64_t first_;
  std::uint64_t last_;
  unsigned calls_ = 0;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace rota
