#pragma once

#include <chrono>

#include "core/schema/records.h"
#include "plugins/local/shim/program.h"

namespace rota::local {

/// Runs one pod until its last process is gone. The calling process must be a subreaper with no
/// other children, and have all signals blocked.
class Supervisor {
 public:
  /// Starts the pod. If it throws, no process was made.
  Supervisor(const Layout& layout, ShimRequest request, const PodCgroups& cgroups);

  Exit run(const std::function<void(Micros)>& started);

 private:
  using Clock = std::chrono::steady_clock;

  enum class Phase : std::uint8_t {
    running,    // Until the time limit.
    lingering,  // The first process has ended by itself; what it left may finish its writes.
    stopping,   // The stop signal is sent; until the grace ends.
    killing,    // Again and again, since a process may fork as it is killed.
  };

  /// Why Rota ended the pod.
  struct Verdict {
    ExitCause cause;
    std::string message;
  };

  Program startProgram(ShimRequest request);
  void takeStartResult(const std::function<void(Micros)>& started);
  void takeSignals();
  void reap();
  void passDeadline();
  void stop(Reason reason, Verdict verdict);
  void signalTree(Micros grace);
  void enter(Phase phase, Micros duration);
  std::vector<Process> tree() const;
  Exit conclude() const;

  const PodCgroups& cgroups_;
  Account account_;
  std::string stopFile_;
  StopPolicy policy_;
  std::int64_t memoryLimit_;
  Fd signals_;
  Output output_;
  Phase phase_ = Phase::running;
  std::optional<Clock::time_point> deadline_;
  Program program_;

  Micros killInterval_;
  std::optional<Verdict> verdict_;
  std::optional<Exit> startFailure_;
  std::optional<int> status_;
  std::optional<Micros> startedAt_;
  std::optional<Micros> endedAt_;
  bool treeGone_ = false;
};

}  // namespace rota::local
