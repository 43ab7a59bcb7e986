#include "core/schedule.h"

#include <algorithm>

#include "core/fit.h"
#include "core/job.h"

namespace rota {
namespace {

bool makesRoom(const Event& event) {
  return std::holds_alternative<AttemptEnded>(event.body) ||
         std::holds_alternative<NodeJoined>(event.body);
}

/// Places as many of the job's gangs as fit.
void place(Transaction& txn, const Turn& turn) {
  const State& state = txn.state();
  while (state.index.waiting.heads().contains(turn)) {
    const Job& job = state.job(turn.job);
    auto pods = fit(specOf(job), state.cluster, state.index.capacity);
    if (!pods) {
      return;
    }
    const TaskId task = job.waitingTasks.front().first;
    txn.emit(turn.job,
             GangPlaced{task, state.cluster.epoch, nextAttempt(job, task), std::move(*pods)});
  }
}

}  // namespace

void schedule(Transaction& txn) {
  if (std::ranges::any_of(txn.events(), makesRoom)) {
    const Indexes& index = txn.state().index;
    std::optional<Turn> turn;
    while ((turn = index.waiting.heads().firstHeldBy(index.capacity.totalFree(), turn))) {
      place(txn, *turn);
    }
    return;
  }
  // Whatever waited before this command did not fit then, and cannot now.
  std::set<Turn> turns;
  for (const Event& event : txn.events()) {
    const Job* job = event.job ? txn.state().jobs.find(*event.job) : nullptr;
    if (const auto turn = job == nullptr ? std::nullopt : turnOf(*job)) {
      turns.insert(*turn);
    }
  }
  for (const Turn& turn : turns) {
    place(txn, turn);
  }
}

}  // namespace rota
