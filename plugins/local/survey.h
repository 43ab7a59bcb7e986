#pragma once

// What a node's storage offers. A file server may be dead, so rota-shim does the looking.

#include <memory>
#include <set>

#include "plugins/local/helper.h"
#include "plugins/local/loop.h"

namespace rota::local {

/// Finds out which of the features of core/needs.h that concern storage work here, and logs why any
/// does not. That takes some milliseconds, unless the machine is overloaded.
class StorageProbe {
 public:
  /// Waits for the trials for a moment. If they end later, `late` is then called from the loop.
  /// Throws if `shim` cannot be run.
  StorageProbe(uv_loop_s* loop, const Path& shim, std::function<void()> late);

  const std::vector<std::string>& features() const { return features_; }

 private:
  void takeAnswer();

  std::vector<std::string> features_;
  std::function<void()> late_;
  std::optional<Helper> process_;
  std::optional<Poll> poll_;
};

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
