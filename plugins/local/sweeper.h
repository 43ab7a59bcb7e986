#pragma once

#include <set>

#include "plugins/local/common/record_file.h"
#include "plugins/local/loop.h"

namespace rota::local {

/// Kills what is left of attempts whose shims have died: the members of their cgroups, the
/// processes that carry their tags, and the descendants of both.
class Sweeper {
 public:
  /// `swept` is called from the loop with an attempt's name, once its last process is gone.
  Sweeper(uv_loop_s* loop, std::function<void(const std::string&)> swept);

  /// Safe to repeat.
  void add(const std::string& name, const AttemptOffer& offer);

 private:
  struct Remains {
    AttemptOffer offer;
    std::set<ProcessId> known{};  // So that an untagged child is not lost with its parent.
    bool seenEmpty = false;
  };

  void sweep();

  std::function<void(const std::string&)> swept_;
  std::map<std::string, Remains> remains_;
  std::chrono::milliseconds interval_{};
  Timer timer_;
};

}  // namespace rota::local
