#pragma once

#include <set>

#include "plugins/local/shim/program.h"

namespace rota::local {

/// The processes that the shim starts in a pod besides its first. They end with that one.
class Guests {
 public:
  explicit Guests(PodContext& pod) : pod_(pod) {}

  PodContext& pod() { return pod_; }

  /// Throws if there is no process.
  Program start(Program::Command command);

  /// For each child that is reaped. Returns whether it was a guest.
  bool forget(pid_t pid) { return pids_.erase(pid) > 0; }

  /// With their descendants.
  void killAll() const;

  /// Those of `processes` that are neither guests nor their descendants.
  std::vector<Process> without(std::vector<Process> processes) const;

 private:
  std::vector<Process> treesIn(const std::vector<Process>& processes) const;

  PodContext& pod_;
  std::set<pid_t> pids_;
};

}  // namespace rota::local
