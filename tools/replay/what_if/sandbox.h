#pragma once

#include "core/scheduler/scheduler.h"
#include "tools/replay/what_if/workload.h"

namespace rota::what_if {

/// The controller's state, decisions and scheduler, with no log and no launcher behind them.
class Sandbox {
 public:
  /// `observe` is told of each event once it is applied, and may give no command.
  Sandbox(const SchedulerConfig& config, const std::map<std::string, Queue>& queues,
          std::function<void(const Event&)> observe);

  const State& state() const { return state_; }
  Micros now() const { return now_; }
  void advanceTo(Micros time) { now_ = time; }

  /// Leaves all placing to the caller's own commands.
  void dismissScheduler() { scheduler_.reset(); }

  /// As in the engine, the scheduler has the last word in each command.
  void command(const std::function<void(Transaction&)>& decide);

  void setNode(const NodeInfo& node, bool open);
  JobId submit(const Shared<Submission>& submission);

 private:
  State state_;
  Micros now_ = 0;
  std::optional<Scheduler> scheduler_{std::in_place};
  std::function<void(const Event&)> observe_;
};

}  // namespace rota::what_if
