#include "rpc/server/metrics_waits.h"

#include "core/job.h"

namespace rota {
namespace {

/// A wall time. Nothing where the job's record does not tell.
std::optional<Micros> recordedStartOfWait(const Job& job) {
  if (job.state != JobState::queued || !specOf(job).after.empty() ||
      job.approval == Approval::approved) {
    return std::nullopt;
  }
  Micros start = job.submittedAt;
  for (const Condition& condition : job.conditions) {
    start = std::max(start, condition.time);
  }
  return start;
}

}  // namespace

WaitTimes::WaitTimes(const Engine& engine) {
  const Micros wall = engine.wallClock();
  const Micros now = engine.logClock();
  engine.state().jobs.scan(0, [&](const Job& job) {
    if (wantsRoom(job)) {
      begin(job, now - std::max<Micros>(wall - recordedStartOfWait(job).value_or(wall), 0));
    }
    return true;
  });
}

void WaitTimes::begin(const Job& job, Micros start) {
  Starts& starts = byQueue_[specOf(job).queue];
  byJob_[job.id] = {&starts, starts.insert(starts.end(), start)};
}

std::optional<Micros> WaitTimes::observe(const Event& event, const Job* job) {
  if (!event.job) {
    return std::nullopt;
  }
  Micros start = event.clock;
  std::optional<Micros> waited;
  if (const auto found = byJob_.find(*event.job); found != byJob_.end()) {
    const Wait wait = found->second;
    if (std::holds_alternative<GangPlaced>(event.body)) {
      waited = std::max<Micros>(event.clock - *wait.start, 0);
    } else {
      start = *wait.start;
    }
    wait.ofQueue->erase(wait.start);
    byJob_.erase(found);
  }
  if (job != nullptr && wantsRoom(*job)) {
    begin(*job, start);
  }
  return waited;
}

std::optional<Micros> WaitTimes::earliestIn(const std::string& queue) const {
  const auto found = byQueue_.find(queue);
  if (found == byQueue_.end() || found->second.empty()) {
    return std::nullopt;
  }
  return *found->second.begin();
}

}  // namespace rota
