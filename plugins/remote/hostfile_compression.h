#pragma once

// Each pod of a gang is sent the list of all, which for thousands of pods is most of what is sent.

#include <string>

#include "core/shared.h"

namespace rota::remote {

/// Compresses a gang's hostfile once, for the starts that follow each other.
class HostfileCompressor {
 public:
  /// Empty if it is too short to be worth it. Valid until the next call.
  std::string_view compress(const Shared<std::string>& hostfile);

 private:
  Shared<std::string> last_;
  std::string compressed_;
};

/// Throws if it is damaged.
std::string decompressHostfile(std::string_view compressed);

}  // namespace rota::remote
