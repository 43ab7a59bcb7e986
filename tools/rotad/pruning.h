#pragma once

#include "core/engine.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/timer.h"

namespace rota {

/// Applies the config's retention: at the start, at each change, and then about once a minute.
class Pruning {
 public:
  /// planPruning() on the store. It is called on another thread than the loop's.
  using Planner = std::function<PrunePlan(const Snapshot&, Micros now)>;

  Pruning(EventLoop& loop, Engine& engine, Planner planner);

 private:
  void begin();
  void finish(PrunePlan plan, Timer::Duration work);

  EventLoop& loop_;
  Engine& engine_;
  Planner planner_;
  Timer timer_;
  bool atWork_ = false;
  bool reconfigured_ = false;
};

}  // namespace rota
