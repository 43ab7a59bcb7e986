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

/// The reverse, so that a gang's launches on one node share its hostfile.
class HostfileDecompressor {
 public:
  /// Throws if it is damaged.
  Shared<std::string> decompress(std::string_view compressed);

 private:
  std::string last_;
  Shared<std::string> text_;
};

}  // namespace rota::remote
