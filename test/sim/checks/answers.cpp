#include <algorithm>

#include "core/audit.h"
#include "core/describe.h"
#include "core/describe_cluster.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/workers.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// `show` and `why` have a whole answer for every job and task, and the conditions fit the state.
class Answers final : public Check {
 public:
  using Check::Check;

  void decided(const Event& event) override {
    if (event.job) {
      changed_.insert(*event.job);
    }
    if (const auto* gone = as<GangEnded>(event)) {
      endedTasks_[*event.job].insert(gone->task);
    }
  }

  void stepped() override {
    if (!world_.isUp()) {
      return;
    }
    if (random_.oneIn(20)) {
      requireDemand();
    }
    // What a job is told also changes with the nodes and with other jobs.
    if (world_.state().cluster.lastJob > 0 && random_.oneIn(4)) {
      changed_.insert(random_.between(1, world_.state().cluster.lastJob));
    }
    for (const JobId id : std::exchange(changed_, {})) {
      const FoundJob job = world_.engine().find(id);
      require(static_cast<bool>(job), "promise 2: job ", id, " is lost");
      audit(*job);
      requireStatus(*job);
      requireExplanations(*job);
    }
  }

 private:
  static bool isWhole(const std::string& sentence) {
    return !sentence.empty() && sentence.front() != ' ' && sentence.front() != ';' &&
           sentence.back() != ' ' && sentence.find("  ") == std::string::npos;
  }

  void requireDemand() const {
    const State& state = world_.state();
    std::int64_t unreported = 0;
    state.jobs.scan(0, [&](const Job& job) {
      const bool service = isService(specOf(job)) && wantsRoom(job);
      unreported +=
          static_cast<std::int64_t>(service ? countOf(job.waitingTasks)
                                            : gangsWanted(job, kMaxTasks) * podCount(specOf(job)));
      return true;
    });
    for (const auto& [id, held] : state.cluster.reservations) {
      unreported -= !awaitsTurn(held) && wantsRoom(state.job(held.job)) ? std::ssize(held.pods) : 0;
    }
    for (const Demand& demand : demandOf(state)) {
      unreported -=
          static_cast<std::int64_t>(demand.pending + demand.infeasible + demand.overQuota);
    }
    require(unreported == 0, "the demand is off by ", unreported, " pods");
  }

  void requireStatus(const Job& job) const {
    const JobStatus status = statusOf(world_.state(), job);
    require(!status.reason.empty() && isWhole(status.message), "job ", job.id, " shows \"",
            status.reason, ": ", status.message, "\"");
    std::set<std::string> holding;
    for (const ConditionStatus& condition : status.conditions) {
      if (condition.status) {
        holding.insert(condition.type);
        require(!condition.reason.empty() && isWhole(condition.message), "condition ",
                condition.type, " of job ", job.id, " has no reason");
      }
    }
    if (isManagedElsewhere(job)) {
      require(hasEnded(job.state) || (status.conditions.empty() && job.state == JobState::queued),
              "job ", job.id, " is managed elsewhere, and does not just wait");
      return;
    }
    const JobState state = job.state;
    const bool stopping = state == JobState::pausing || state == JobState::killing;
    require(
        holding.contains("Created") &&
            (stopping || holding.contains("Running") == (state == JobState::running)) &&
            !(holding.contains("Restarting") && (isHeld(state) || hasEnded(state))) &&
            holding.contains("Suspended") == (state == JobState::paused) &&
            holding.contains("Succeeded") == (state == JobState::finished) &&
            holding.contains("Failed") == (state == JobState::failed || state == JobState::killed),
        "the conditions of job ", job.id, " do not fit its state, ", nameOf(state));
  }

  void requireExplanations(const Job& job) {
    requireExplanation(job, nullptr);
    if (!specOf(job).array) {
      return;
    }
    for (const auto& [task, gang] : job.gangs) {
      requireExplanation(job, &gang);
    }
    for (const TaskId task : endedTasks_[job.id]) {
      if (const auto gang = world_.engine().archive().task(job.id, task)) {
        requireExplanation(job, &*gang);
      }
    }
  }

  void requireExplanation(const Job& job, const Gang* gang) const {
    const Explanation why = explain(world_.state(), job, gang, world_.engine().logClock());
    const auto& policies = world_.state().cluster.scheduler.policies;
    require(why.reason != "Turn" || std::ranges::count(policies, "fifo") > 0, "job ", job.id,
            " is told that there is room for it");
    const bool saysKilled = why.reason == "Killed" || why.reason == "ClientGone";
    // It is being closed, or is an actor whose worker exited with 0.
    const bool isCompleted = isOnDemand(job) && job.reason == Reason::completed;
    require(!why.reason.empty() && isWhole(why.message) &&
                saysKilled == ((why.state == "killed" || why.state == "killing") &&
                               !isFailure(job.reason) && !isCompleted) &&
                (why.reason == "Completed") == (why.state == "finished" || isCompleted),
            "job ", job.id, " is explained as \"", why.state, ", ", why.reason, ": ", why.message,
            "\"");
  }

  std::set<JobId> changed_;
  std::map<JobId, std::set<TaskId>> endedTasks_;
};

}  // namespace

std::unique_ptr<Check> checkAnswers(const Check::Context& context) {
  return std::make_unique<Answers>(context);
}

}  // namespace rota::sim
