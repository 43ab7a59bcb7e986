#pragma once

// What a node's storage offers. A file server may be dead, so rota-shim does the looking.

#include <memory>
#include <set>

#include "plugins/local/helper.h"
#include "plugins/local/loop.h"

namespace rota::local {

/// Those of core/needs.h that concern storage and work here. Takes some milliseconds, and at most
/// a few seconds. Logs why any is missing. Throws if `shim` cannot be run.
std::vector<std::string> findStorageFeatures(const Path& shim);

/// Keeps track of which of some paths exist.
class PathSurvey {
 public:
  /// `found` is called from the loop after each look, with the paths that exist, sorted.
  PathSurvey(uv_loop_s* loop, Path shim, std::function<void(std::vector<std::string>)> found);
  ~PathSurvey();

  /// In place of the earlier ones.
  void watch(std::vector<std::string> paths);

 private:
  struct Look;

  void begin();
  void takeAnswer();
  void report() const;

  uv_loop_s* loop_;
  Path shim_;
  std::function<void(std::vector<std::string>)> found_;
  std::vector<std::string> paths_;
  std::set<std::string> existing_;
  Timer next_;
  std::unique_ptr<Look> look_;
};

}  // namespace rota::local
