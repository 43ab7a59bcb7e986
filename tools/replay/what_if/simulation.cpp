#include "tools/replay/what_if/simulation.h"

#include <algorithm>

#include "core/decide.h"
#include "tools/replay/what_if/sandbox.h"

namespace rota::what_if {
namespace {

class Simulation {
 public:
  Simulation(const Workload& workload, std::optional<Baseline> baseline)
      : workload_(workload),
        baseline_(baseline),
        sandbox_(workload.scheduler, workload.queues, std::bind_front(&Simulation::see, this)) {
    if (baseline) {
      sandbox_.dismissScheduler();
    }
    for (std::size_t node = 0; node < workload.nodes.size(); ++node) {
      for (std::size_t turn = 0; turn < workload.nodes[node].turns.size(); ++turn) {
        turns_.emplace(workload.nodes[node].turns[turn], node, turn);
      }
    }
  }

  GangRuns run() && {
    for (Micros now = nextInstant(); now != kNever; now = nextInstant()) {
      sandbox_.advanceTo(now);
      for (; !turns_.empty() && std::get<0>(*turns_.begin()) == now; turns_.erase(turns_.begin())) {
        const auto& [time, node, turn] = *turns_.begin();
        sandbox_.setNode(workload_.nodes[node].info, turn % 2 == 0);
        answer();
      }
      while (!ends_.empty() && ends_.begin()->first == now) {
        end(ends_.extract(ends_.begin()).value().second, ExitCause::exited);
        answer();
      }
      for (; arrived_ < workload_.jobs.size() && workload_.jobs[arrived_].time == now; ++arrived_) {
        sandbox_.submit(workload_.jobs[arrived_].submission);
        answer();
      }
      if (baseline_) {
        sandbox_.command(
            [this](Transaction& txn) { runBaseline(*baseline_, txn, workload_, ends_); });
        answer();
      }
    }
    return std::move(runs_);
  }

 private:
  Micros nextInstant() const {
    return std::min({turns_.empty() ? kNever : std::get<0>(*turns_.begin()),
                     ends_.empty() ? kNever : ends_.begin()->first,
                     arrived_ < workload_.jobs.size() ? workload_.jobs[arrived_].time : kNever});
  }

  std::pair<Micros, GangId> endOf(const GangId& gang) const {
    return {runs_.at(gang).lastStart + workload_.jobs[gang.first - 1].lengths.at(gang.second),
            gang};
  }

  void see(const Event& event) {
    if (const auto* placed = std::get_if<GangPlaced>(&event.body)) {
      const GangId gang{*event.job, placed->task};
      runs_.try_emplace(gang, GangRun{event.clock}).first->second.lastStart = event.clock;
      ends_.insert(endOf(gang));
      toStart_.push_back(gang);
    } else if (const auto* stopping = std::get_if<GangStopping>(&event.body)) {
      // One that is ending anyway is no longer among the ends.
      if (const GangId gang{*event.job, stopping->task}; ends_.erase(endOf(gang)) > 0) {
        toStop_.push_back(gang);
      }
    }
  }

  std::vector<AttemptKey> keysOf(const GangId& id) const {
    const Gang& gang = gangOf(sandbox_.state().job(id.first), id.second);
    std::vector<AttemptKey> keys;
    keys.reserve(gang.pods.size());
    for (const Pod& pod : gang.pods) {
      keys.push_back(keyOf(id.first, gang, pod));
    }
    return keys;
  }

  /// Does what a launcher would.
  void answer() {
    while (!toStart_.empty() || !toStop_.empty()) {
      sandbox_.command([this](Transaction& txn) {
        for (const GangId& gang : std::exchange(toStart_, {})) {
          for (const AttemptKey& key : keysOf(gang)) {
            decideAttemptStarted(txn, key, txn.time());
          }
        }
      });
      for (const GangId& gang : std::exchange(toStop_, {})) {
        end(gang, ExitCause::stopped);
      }
    }
  }

  /// Each pod's exit is a command, and so a chance for others to take its room.
  void end(const GangId& gang, ExitCause cause) {
    for (const AttemptKey& key : keysOf(gang)) {
      sandbox_.command([&](Transaction& txn) {
        decideAttemptEnded(txn, key, {.cause = cause, .code = 0, .endedAt = txn.time()});
      });
    }
  }

  const Workload& workload_;
  std::optional<Baseline> baseline_;
  std::set<std::tuple<Micros, std::size_t, std::size_t>> turns_;
  std::size_t arrived_ = 0;
  Ends ends_;
  std::vector<GangId> toStart_;
  std::vector<GangId> toStop_;
  GangRuns runs_;
  Sandbox sandbox_;
};

}  // namespace

GangRuns simulate(const Workload& workload, std::optional<Baseline> baseline) {
  return Simulation(workload, baseline).run();
}

}  // namespace rota::what_if
