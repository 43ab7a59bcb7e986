#pragma once

#include <functional>
#include <memory>

#include "core/schema/config.h"
#include "plugins/local/common/layout.h"

struct uv_loop_s;

namespace rota::local {

/// Removes the files of forgotten attempts, the oldest first, on another thread than the loop's.
class OutputPruner {
 public:
  /// Gives the attempts that are not forgotten.
  using InUse = std::function<std::vector<AttemptKey>()>;

  OutputPruner(uv_loop_s* loop, Layout layout, InUse inUse);

  /// Does nothing while the last call is at work, or resting in proportion to its work.
  void prune(const KeepLimit& limit);

 private:
  struct State;
  struct Round;

  std::shared_ptr<State> state_;
};

}  // namespace rota::local
