#include "rpc/server/metrics_waits.h"

#include "core/events.h"
#include "core/job.h"

namespace rota {

Micros WaitTimes::waitOf(const Job& job) const {
  if (const auto start = starts_.find(job.id); start != starts_.end()) {
    return engine_.logClock() - start->second;
  }
  Micros recorded = job.submittedAt;
  for (const Condition& condition : job.conditions) {
    recorded = std::max(recorded, condition.time);
  }
  const Micros wait = std::max<Micros>(engine_.wallClock() - recorded, 0);
  const bool mayHaveBegunLater = !specOf(job).after.empty() || job.approval == Approval::approved ||
                                 job.gangs.size() > 1 || job.runningGangs > 0;
  return mayHaveBegunLater ? std::min(wait, engine_.logClock() - began_) : wait;
}

std::optional<Micros> WaitTimes::observe(const Event& event, const Job* job) {
  if (job == nullptr) {
    return std::nullopt;
  }
  const auto waited = isA<GangPlaced>(event) ? std::optional(waitOf(*job)) : std::nullopt;
  if (waited || !wantsRoom(*job)) {
    starts_.erase(job->id);
  }
  if (wantsRoom(*job) && isA<GangPlaced, GangRequeued, BackoffEnded, GangEnded, JobApproved,
                             DependencyFinished, JobScaled, BookingsWanted>(event)) {
    starts_.try_emplace(job->id, event.clock);
  }
  return waited;
}

std::map<std::string, Micros> WaitTimes::longest() const {
  const State& state = engine_.state();
  std::map<std::string, Turn> oldest;
  for (const auto& [id, lane] : state.index.waiting.lanes()) {
    Turn& found = oldest.try_emplace(id.queue, lane.headsByWait().begin()->second).first->second;
    for (const auto& [shape, turns] : lane.groups()) {
      for (auto turn = turns.begin(); turn != turns.end();
           turn = turns.lower_bound({turn->minusPriority + 1})) {
        if (std::tie(turn->waitsSince, turn->age) < std::tie(found.waitsSince, found.age)) {
          found = *turn;
        }
      }
    }
  }
  std::map<std::string, Micros> waits;
  const auto count = [&](const Job& job) {
    Micros& wait = waits[specOf(job).queue];
    wait = std::max(wait, wantsRoom(job) ? waitOf(job) : 0);
  };
  for (const auto& [queue, turn] : oldest) {
    count(state.job(turn.job));
  }
  for (const auto& [id, held] : state.cluster.reservations) {
    count(state.job(held.job));
  }
  return waits;
}

}  // namespace rota
