#pragma once

#include <filesystem>

#include "core/engine.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/http.h"

namespace rota {

class Sampler;

/// What /metrics tells. docs/metrics.md lists the names.
class Metrics {
 public:
  struct Options {
    /// At least one. Their files are the store's size.
    std::vector<std::filesystem::path> storeFolders;
    bool kubernetes = false;
  };

  /// The engine must take no command once this is destroyed, and the loop must not run.
  Metrics(EventLoop& loop, Engine& engine, Sampler& sampler, Options options);

  /// Call on any thread but the loop's. A scrape is read on the loop, like any other read.
  void scrape(const Respond& respond) const;

  void recordSync(Micros duration);

  /// An HTTP status, or 0 if no answer came.
  void recordKubernetesAnswer(long status);

 private:
  class Collector;
  std::shared_ptr<Collector> collector_;
};

}  // namespace rota
