#pragma once

#include "core/dispatcher.h"

namespace rota {

/// The launcher calls that a command's changes to endpoints and peers call for.
class AccessCalls {
 public:
  AccessCalls(const State& state, const std::vector<Event>& events);

  bool empty() const { return jobs_.empty() && gangs_.empty() && pods_.empty() && starts_.empty(); }

  /// Once the command is synced.
  void make(const Dispatcher& dispatcher) const;

 private:
  void note(const Job& job, const Event& event);
  void noteSshChange(const Job& job, TaskId task, bool newPort);

  // Those whose access is to be sent again.
  std::set<JobId> jobs_;
  std::set<GangId> gangs_;
  std::vector<AttemptKey> pods_;

  std::set<Dispatcher::Run> starts_;  // Of pods that have waited for ssh.
};

}  // namespace rota
