#pragma once

#include "core/engine.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/http.h"

namespace rota {

/// What /metrics tells. docs/metrics.md lists the names.
class Metrics {
 public:
  /// The engine must take no command once this is destroyed.
  Metrics(EventLoop& loop, Engine& engine);

  /// Call on any thread but the loop's. A scrape is read on the loop, like any other read.
  void scrape(const Respond& respond) const;

  void recordSync(Micros duration);

 private:
  class Collector;
  std::shared_ptr<Collector> collector_;
};

}  // namespace rota
