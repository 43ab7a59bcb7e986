#pragma once

#include "plugins/local/common/layout.h"

namespace rota::local {

/// Keeps one file for each content within a job, however many pods and tasks share it.
class Hostfiles {
 public:
  explicit Hostfiles(Layout layout) : layout_(std::move(layout)) {}

  /// Writes the file unless it is there. Throws on failure.
  Path provide(const Launch& launch);

 private:
  Layout layout_;

  // A gang's pods arrive together, and so its text is hashed once.
  Shared<std::string> lastText_;
  std::size_t lastHash_ = 0;
};

}  // namespace rota::local
