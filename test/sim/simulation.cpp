#include "test/sim/simulation.h"

#include <algorithm>

#include "core/job.h"
#include "core/wording.h"
#include "core/workers.h"
#include "test/sim/action.h"
#include "test/sim/checks/check.h"
#include "test/sim/world/narrator.h"

namespace rota::sim {
namespace {

constexpr std::uint64_t kStepsWithFaults = 500;
constexpr std::uint64_t kMostSteps = 20'000;
constexpr std::uint64_t kSeedsPerUpkeep = 5;
constexpr std::uint64_t kSeedsPerWorkers = 4;

class Simulation {
 public:
  Simulation(std::uint64_t seed, Coverage& coverage, Tracing tracing)
      : random_(seed),
        coverage_(coverage),
        traces_(tracing == Tracing::on),
        withUpkeep_(seed % kSeedsPerUpkeep == 0),
        withWorkers_(seed % kSeedsPerWorkers == 0) {
    if (traces_) {
      world_.witnesses.push_back(&narrator_);
    }
    world_.witnesses.push_back(&coverage_);
    if (withWorkers_) {
      addCheck(checkWorkers);
    }
    if (withUpkeep_) {
      addCheck(checkUpkeep);
    } else if (withWorkers_) {
      addCheck(checkUpkeep);
      for (const auto make : kChecksWithoutLedger) {
        addCheck(make);
      }
    } else {
      // The checks see each event before the ledger does.
      for (const auto make : kAllChecks) {
        addCheck(make);
      }
      world_.witnesses.push_back(&ledger_);
    }
    world_.options.nodeTimeout = random_.among<Micros>({5, 60}) * kSecond;
    world_.options.snapshotEvery = random_.among<Position>({10, 50, 10'000});
    world_.options.jobsKeptUnpacked = world_.options.snapshotEvery == 50 ? 8 : 0;
    world_.configure(drawConfig(random_));
    const bool withKubernetes = random_.oneIn(3);
    for (std::uint32_t node = random_.between(1, 4); node > 0; --node) {
      const NodeInfo info = drawMachine(concat("n", node), random_);
      SimNode& added = world_.addNode(
          withKubernetes && !random_.oneIn(4) ? drawKubernetesNode(info, random_) : info);
      added.hostPaths = {random_.oneIn(3) ? "/other" : kSharedFolder};
    }
  }

  Outcome run() {
    Outcome outcome;
    try {
      actions_ = drawActions();
      world_.start();
      while (steps_ < kStepsWithFaults) {
        step(actions_);
      }
      settle();
    } catch (const std::exception& violation) {
      outcome.violation = violation.what();
    }
    outcome.trace = narrator_.take();
    outcome.steps = steps_;
    outcome.events = std::move(world_.log.events);
    return outcome;
  }

 private:
  void addCheck(std::unique_ptr<Check> (*make)(const Check::Context&)) {
    checks_.push_back(make({world_, ledger_, random_, coverage_}));
    world_.witnesses.push_back(checks_.back().get());
  }

  /// Each run leaves some faults out, so that the others get further than they would among all.
  Actions drawActions() {
    Actions actions = progressActions(world_, random_);
    std::ranges::move(workloadActions(world_, random_), std::back_inserter(actions));
    Actions troubles = faultActions(world_, random_);
    std::ranges::move(adminActions(world_, random_), std::back_inserter(troubles));
    for (Action& fault : troubles) {
      if (fault.name != kMend && fault.name != "enable") {
        fault.weight *= random_.among<std::uint32_t>({0, 1, 1, 2});
      }
      actions.push_back(std::move(fault));
    }
    if (withUpkeep_) {
      std::ranges::move(upkeepActions(world_, random_), std::back_inserter(actions));
    }
    if (withWorkers_) {
      std::ranges::move(workerActions(world_, random_), std::back_inserter(actions));
    }
    for (const Action& action : actions) {
      coverage_.expect(action.name);
    }
    return actions;
  }

  const Action& draw(const Actions& actions) {
    std::uint32_t total = 0;
    for (const Action& action : actions) {
      total += action.weight;
    }
    auto action = actions.begin();
    for (std::uint32_t rest = random_.below(total); rest >= action->weight; ++action) {
      rest -= action->weight;
    }
    return *action;
  }

  void step(const Actions& actions) {
    const Action* action = &draw(actions);
    while (!action->happen()) {
      action = &draw(actions);
    }
    coverage_.count(action->name);
    endStep(action->name);
  }

  void endStep(const std::string& name) {
    ++steps_;
    if (traces_) {
      narrator_.say(concat("-- step ", steps_, " was: ", name));
    }
    for (const auto& check : checks_) {
      check->stepped();
    }
  }

  bool isQuiet() const {
    return world_.log.unsyncedBatches() == 0 && !world_.clock.alarm() &&
           std::ranges::all_of(world_.nodes, [](const auto& entry) {
             const SimNode& node = entry.second;
             return !node.hasCalls() && node.deliverableReports() == 0 && node.processes().empty();
           });
  }

  void settle() {
    repair(world_);
    endStep("the faults stop");
    Request resume{.caller = {"root", true}, .control = {.action = JobAction::resume}};
    Request kill{.caller = resume.caller, .control = {.action = JobAction::kill}};
    world_.state().jobs.scan(0, [&](const Job& job) {
      // Any other pool must end with its callers.
      if (!isPool(job) || !job.submission->pool->prestarted.empty()) {
        (specOf(job).kind == JobKind::service ? kill : resume).control.jobs.push_back(job.id);
      }
      return true;
    });
    world_.ask(kill);
    endStep("every service is killed");
    world_.ask(resume);
    endStep("every job is resumed");
    Request enable{.caller = resume.caller, .nodes = NodeRequest{NodeAction::enable}};
    for (const auto& [name, node] : world_.state().cluster.nodes) {
      if (name != kUnbound) {
        enable.nodes->nodes.push_back(name);
      }
    }
    world_.ask(enable);
    endStep("every node is enabled");
    const Actions actions = progressActions(world_, random_);
    while (!isQuiet()) {
      if (steps_ == kMostSteps) {
        throw Violation("the work does not end, although the faults have");
      }
      step(actions);
    }
    for (const auto& check : checks_) {
      check->settled();
    }
  }

  Random random_;
  Coverage& coverage_;
  bool traces_;
  bool withUpkeep_;
  bool withWorkers_;
  World world_;
  Ledger ledger_;
  Narrator narrator_;
  std::vector<std::unique_ptr<Check>> checks_;
  Actions actions_;
  std::uint64_t steps_ = 0;
};

}  // namespace

Outcome simulate(std::uint64_t seed, Coverage& coverage, Tracing tracing) {
  return Simulation(seed, coverage, tracing).run();
}

}  // namespace rota::sim
