#include <algorithm>

#include "core/job.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// An attempt starts at most once, and no job is lost.
class AtMostOnce final : public Check {
 public:
  using Check::Check;

  void called(const SimNode& /*node*/, const Call& call) override {
    if (call.kind == Call::Kind::start) {
      const Ledger::Attempt& attempt = ledger_.attempts.at(call.key);
      require(!attempt.started && !attempt.toStop && !attempt.end, "promise 2: ", nameOf(call.key),
              " is launched, although the log has it started, stopped or ended");
    }
  }

  void spawned(const SimNode& /*node*/, const Launch& launch) override {
    const AttemptKey& key = launch.key;
    require(spawned_.insert(key).second && !ledger_.attempts.at(key).end,
            "promise 2: ", nameOf(key), " starts twice, or after its end");
    const Submission& job = *ledger_.jobs.at(key.job).submission;
    const Variable given{"NAME", job.onEndOf ? job.onEndOf->name : job.spec.name};
    require(std::ranges::count(launch.env, Variable{"QUEUE", job.spec.queue}) == 1, nameOf(key),
            " lacks its queue's environment");
    require(std::ranges::count(launch.env, given) == 1, nameOf(key), " lacks its environment");
    for (const auto& [name, node] : world_.nodes) {
      for (const auto& [other, process] : node.processes()) {
        if (other.job == key.job && other.task == key.task && other.attempt != key.attempt) {
          // The promise's limit: a node that is cut off past its timeout.
          const auto& end = ledger_.attempts.at(other).end;
          require(end && end->reason == Reason::nodeLost, "promise 2: ", nameOf(key),
                  " starts while ", nameOf(other), " still runs");
        }
      }
    }
  }

  void stored(const Event& event) override {
    if (const auto* submitted = as<JobSubmitted>(event)) {
      const Submission& submission = *submitted->submission;
      require(!ledger_.jobs.contains(*event.job), "promise 2: id ", *event.job, " is used again");
      require(submission.requestKey.empty() ||
                  requestKeys_.emplace(submission.owner, submission.requestKey).second,
              "promise 2: request key ", submission.requestKey, " makes a second job");
    } else if (const auto* placed = as<GangPlaced>(event)) {
      require(ledger_.jobs.at(*event.job).waiting.contains(placed->task), "promise 2: task ",
              placed->task, " of job ", *event.job, " is placed, and was not waiting");
      std::uint32_t& last = lastAttempts_[{*event.job, placed->task}];
      require(placed->attempt > std::exchange(last, placed->attempt), "promise 2: job ", *event.job,
              " uses an attempt's number again");
    }
  }

  void restarted() override { requireEveryJob(); }
  void settled() override { requireEveryJob(); }

 private:
  void requireEveryJob() const {
    for (const auto& [id, entry] : ledger_.jobs) {
      const FoundJob job = world_.engine().find(id);
      require(job && (entry.end ? job->state == *entry.end : !hasEnded(job->state)),
              "promise 2: job ", id, " is lost, or is not as the log left it");
    }
  }

  std::set<AttemptKey> spawned_;
  std::set<std::pair<std::string, std::string>> requestKeys_;
  std::map<std::pair<JobId, TaskId>, std::uint32_t> lastAttempts_;
};

}  // namespace

std::unique_ptr<Check> checkAtMostOnce(const Check::Context& context) {
  return std::make_unique<AtMostOnce>(context);
}

}  // namespace rota::sim
