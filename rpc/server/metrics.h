#pragma once

#include "core/engine.h"
#include "rpc/server/event_loop.h"

namespace rota {

/// Serves /metrics on threads of its own. Each scrape is read on the loop, like any other read.
class Metrics {
 public:
  /// `address` is HOST:PORT; port 0 picks a free one. Throws if it cannot be used. The engine must
  /// take no command once this is destroyed.
  Metrics(EventLoop& loop, Engine& engine, const std::string& address);
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  /// With the port that was picked.
  std::string address() const;

  void recordSync(Micros duration);

 private:
  class Collector;
  struct Http;
  std::shared_ptr<Collector> collector_;
  std::unique_ptr<Http> http_;
};

}  // namespace rota
