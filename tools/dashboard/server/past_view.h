#pragma once

#include "rpc/server/view.h"
#include "tools/replay/source.h"

namespace rota::dashboard {

/// The cluster at a position of a log, for the reads that a controller answers from the present.
class PastView final : public View {
 public:
  /// `state` has been replayed from `source`.
  PastView(const Source& source, const State& state) : source_(source), state_(state) {}

  const State& state() const override { return state_; }
  Micros logClock() const override { return state_.cluster.clock; }
  Shared<Job> endedJob(JobId id) const override;
  std::optional<JobId> nextEnded(JobId after) const override;
  std::optional<Gang> endedTask(const Job& job, TaskId task) const override;

 private:
  const Source& source_;
  const State& state_;
};

}  // namespace rota::dashboard
