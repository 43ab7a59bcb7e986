#include "core/transaction.h"

#include <algorithm>

namespace rota {

void Transaction::emit(std::optional<JobId> job, Event::Body body) {
  const Event& event = batch_.events.emplace_back(
      Event{state_.cluster.position + 1, time_, clock_, job, true, std::move(body)});
  Departures departures;
  apply(state_, event, departures);
  if (listener_) {
    listener_(event, departures);
  }
  std::ranges::move(departures.jobs, std::back_inserter(batch_.endedJobs));
  std::ranges::move(departures.tasks, std::back_inserter(batch_.endedTasks));
}

Batch Transaction::finish() && {
  batch_.events.back().continued = false;
  return std::move(batch_);
}

}  // namespace rota
