#include <algorithm>

#include "core/service.h"
#include "core/spec.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// The cluster's faults are not the user's, and N retries are N+1 charged attempts.
class Retries final : public Check {
 public:
  using Check::Check;

  void stored(const Event& event) override {
    if (const auto* requeued = as<GangRequeued>(event)) {
      requireFate(*event.job, requeued->task, requeued->charged ? "charged" : "requeued free");
      require(!requeued->charged || requeued->backoff >= ledger_.jobs.at(*event.job).spec().backoff,
              "job ", *event.job, " is retried without its backoff");
      require(requeued->losses < 2 || requeued->backoff > 0, "job ", *event.job, " spins");
    } else if (const auto* gone = as<GangEnded>(event)) {
      requireFate(*event.job, gone->task, nameOf(gone->outcome));
    } else if (const auto* ready = as<BackoffEnded>(event)) {
      require(event.clock >= ledger_.jobs.at(*event.job).tasks.at(ready->task).readyClock,
              "the backoff of job ", *event.job, " ends early");
    } else if (const auto* killing = as<JobKilling>(event); killing && isFailure(killing->reason)) {
      require(mustFail(ledger_.jobs.at(*event.job), killing->reason, event.clock),
              "promise 6: job ", *event.job, " is stopped as ", nameOf(killing->reason),
              " without cause");
    } else if (const auto* ended = as<JobEnded>(event)) {
      require(hasEarned(ledger_.jobs.at(*event.job), *ended), "promise 6: job ", *event.job,
              " ends ", nameOf(ended->state), " without cause");
    }
  }

  void committed() override {
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(job.killing || !hasTooManyFailed(job), "job ", id, " goes on past its failed tasks");
    }
  }

 private:
  static bool hasTooManyFailed(const Ledger::Entry& job) {
    const auto& array = job.spec().array;
    return array && job.failed.size() > array->maxFailed.value_or(kMaxTasks);
  }

  static bool mustFail(const Ledger::Entry& job, Reason reason, Micros clock) {
    const JobSpec& spec = job.spec();
    if (reason == Reason::deadlineExceeded) {
      return spec.deadline && job.activeClock && clock >= *job.activeClock + *spec.deadline;
    }
    return hasTooManyFailed(job) || (!job.failed.empty() && !spec.retryRules.empty() &&
                                     spec.retryRules.front().action == RetryAction::failJob);
  }

  static std::string_view fateAfter(const Ledger::Entry& job, const Ledger::Task& task,
                                    const AttemptEnded& end) {
    const std::vector<RetryRule>& rules = job.spec().retryRules;
    RetryAction action =
        end.reason == Reason::timeLimit && rules.empty() ? RetryAction::fail : RetryAction::retry;
    if (!rules.empty() && end.exit->code == 1) {
      action = rules.front().action;
    }
    if (action == RetryAction::free) {
      return "requeued free";
    }
    std::uint32_t charged = task.charged;
    for (const auto& [id, other] : job.tasks) {
      charged += job.spec().array && job.spec().array->sharedRetries && &other != &task
                     ? other.charged
                     : 0;
    }
    return action == RetryAction::retry && charged < job.spec().retries ? "charged" : "failed";
  }

  /// How the pods of a gang's run ended.
  struct Run {
    bool started = false;
    bool hung = false;
    std::set<Reason> losses;
    std::set<std::string_view> fates;  // That a failure calls for, if it was the first.
  };

  Run runOf(const Ledger::Entry& job, const Ledger::Task& task) const {
    Run run;
    for (const AttemptKey& key : task.pods) {
      const auto& end = ledger_.attempts.at(key).end;
      require(end.has_value(), "promise 5: the gang of ", nameOf(key), " ends before it does");
      const Role& role = roleNamed(job.spec(), key.role);
      const bool decides = !role.daemon || role.vital;
      const bool failedToStart = end->exit->cause == ExitCause::startFailed;
      run.started = run.started || ledger_.attempts.at(key).started;
      run.hung = run.hung || (failedToStart && end->reason == Reason::startDeadline);
      if (end->state == PodState::lost) {
        run.losses.insert(end->reason);
      } else if ((end->state == PodState::failed && (decides || failedToStart)) ||
                 end->reason == Reason::stalled) {
        run.fates.insert(fateAfter(job, task, *end));
      }
    }
    return run;
  }

  bool isFair(const Ledger::Entry& job, const Ledger::Task& task, std::string_view fate) const {
    const Run run = runOf(job, task);
    if (isService(job.spec())) {
      const bool goes = job.killing || !isWanted(job.spec(), task.pods.at(0).task);
      return fate == (goes ? "killed" : "requeued free");
    }
    if (ledger_.hasSucceeded(job, task)) {
      for (const AttemptKey& key : task.pods) {
        const AttemptEnded& end = *ledger_.attempts.at(key).end;
        if (end.state == PodState::failed && end.exit->dataLost) {
          return fate == (job.killing ? "killed" : fateAfter(job, task, end));
        }
      }
      return fate == "finished";
    }
    if (job.killing) {
      return fate == "killed";
    }
    if (std::set{Reason::paused, Reason::preempted, Reason::evicted}.contains(task.stopReason)) {
      return fate == "requeued free";
    }
    if (!run.losses.empty()) {
      const bool harmless = (!run.started && run.losses.contains(Reason::nodeUnhealthy)) ||
                            run.losses.contains(Reason::disrupted) ||
                            run.losses.contains(Reason::outraced);
      if (std::ranges::includes(std::set{Reason::disrupted, Reason::outraced}, run.losses)) {
        return fate == "requeued free";
      }
      return fate == (job.spec().retryLost ? "requeued free" : "failed") ||
             (harmless && fate == "requeued free");
    }
    if (task.stopReason == Reason::startDeadline) {
      return fate == (run.hung ? "failed" : "requeued free");
    }
    return run.fates.contains(fate);
  }

  void requireFate(JobId id, TaskId task, std::string_view fate) const {
    const Ledger::Entry& job = ledger_.jobs.at(id);
    require(isFair(job, job.tasks.at(task), fate), "promise 6: task ", task, " of job ", id, " is ",
            fate, " with ", job.tasks.at(task).charged, " of ", job.spec().retries,
            " retries spent, which its pods' ends do not call for");
  }

  bool hasEarned(const Ledger::Entry& job, const JobEnded& ended) const {
    if (!job.placed.empty()) {
      return false;
    }
    if (ended.dependency) {
      const auto& end = ledger_.jobs.at(*ended.dependency).end;
      return std::ranges::count(job.spec().after, *ended.dependency) == 1 && end &&
             end != JobState::finished && ended.state == JobState::failed;
    }
    if (ended.state == JobState::killed || (job.killing && isFailure(ended.reason))) {
      return job.killing;
    }
    const bool allFinished = std::ranges::all_of(
        job.tasks, [&job](const auto& task) { return job.finished.contains(task.first); });
    return !isService(job.spec()) && job.waiting.empty() && job.inBackoff.empty() &&
           (ended.state == JobState::finished ? allFinished : !job.failed.empty());
  }
};

}  // namespace

std::unique_ptr<Check> checkRetries(const Check::Context& context) {
  return std::make_unique<Retries>(context);
}

}  // namespace rota::sim
