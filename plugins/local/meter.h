#pragma once

#include <memory>

#include "plugins/local/gpus.h"
#include "plugins/local/loop.h"
#include "plugins/local/pod_use.h"

namespace rota::local {

/// Takes the node's samples, on another thread than the loop's and one at a time.
class Meter {
 public:
  using Done = std::function<void(NodeSample)>;

  Meter(uv_loop_s* loop, const std::vector<Gpu>& gpus);

  /// A call that comes while a sample is taken gets that one. `done` is dropped with this object.
  void sample(std::vector<RunningAttempt> attempts, Done done);

 private:
  struct State;
  struct Round;

  uv_loop_s* loop_;
  std::shared_ptr<State> state_;
};

}  // namespace rota::local
