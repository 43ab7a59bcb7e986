#pragma once

#include <functional>

#include "store/layout.h"

namespace rota::store {

using Note = std::function<void(const std::string&)>;

/// Keeps room for recording exits: a reserve that Rota's own submissions may not use, and a ballast
/// file that is given up when something else fills the disk.
class DiskSpace {
 public:
  DiskSpace(Layout layout, Note note);

  /// Whether more than the reserve is free. For any thread.
  bool hasRoom() const;

  /// Gives the ballast up if a write of this size might not fit, or takes it again if there is
  /// room. For one thread at a time.
  void prepareToWrite(std::uintmax_t bytes);

 private:
  void takeBallast();

  Layout layout_;
  Note note_;
  bool hasBallast_;
};

}  // namespace rota::store
