#include "tools/rotad/pruning.h"

#include <spdlog/spdlog.h>

#include "core/events.h"

namespace rota {
namespace {

constexpr Timer::Duration kBetweenRounds = std::chrono::minutes(1);

// A large archive takes long to read, and is read less often for it.
constexpr int kRestPerWork = 50;

}  // namespace

Pruning::Pruning(EventLoop& loop, Engine& engine, Planner planner)
    : loop_(loop),
      engine_(engine),
      planner_(std::move(planner)),
      timer_(loop.uv(), [this] { begin(); }) {
  engine.observe([this](const Event& event, const Job* /*job*/) {
    if (isA<ClusterConfigured>(event)) {
      reconfigured_ = true;
      timer_.after({});
    }
  });
  timer_.after({});
}

void Pruning::begin() {
  if (atWork_ || engine_.state().cluster.retention == Retention()) {
    return;
  }
  atWork_ = true;
  reconfigured_ = false;
  engine_.beginPruning([this](const Snapshot& state) {
    const auto plan = std::make_shared<PrunePlan>();
    const auto begun = std::chrono::steady_clock::now();
    loop_.offload(
        [this, plan, state, now = engine_.wallClock()] {
          try {
            *plan = planner_(state, now);
          } catch (const std::exception& error) {
            spdlog::warn("no events or jobs can be pruned: {}", error.what());
          }
        },
        [this, plan, begun] {
          finish(std::move(*plan), std::chrono::duration_cast<Timer::Duration>(
                                       std::chrono::steady_clock::now() - begun));
        });
  });
}

void Pruning::finish(PrunePlan plan, Timer::Duration work) {
  atWork_ = false;
  // The plan may follow limits that have just been raised.
  if (reconfigured_) {
    timer_.after({});
    return;
  }
  const bool goesOn = plan.leavesMore && !plan.jobs.empty();
  engine_.prune(std::move(plan));
  timer_.after(goesOn ? work : std::max(kBetweenRounds, work * kRestPerWork));
}

}  // namespace rota
