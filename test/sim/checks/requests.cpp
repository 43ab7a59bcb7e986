#include <algorithm>

#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// A job changes only at the request of someone who may ask, a refusal changes nothing, and an
/// attached job ends with its client.
class Requests final : public Check {
 public:
  explicit Requests(const Context& context) : Check(context) {
    coverage_.expect(kGraceEnded);
    coverage_.expect(kResendAnswered);
  }

  void asked(const Request& request) override {
    request_ = request;
    before_.emplace_back(world_.state().cluster.position, world_.state().cluster.lastJob);
  }

  void replied(const Reply& reply) override {
    const auto [position, lastJob] = before_.front();
    before_.pop_front();
    bool accepted = false;
    for (const JobResult& result : reply.results) {
      accepted = accepted || !result.refusal;
      require(!result.refusal || !result.refusal->message.empty(), "a refusal gives no cause");
      if (reply.request.submit && !result.refusal && result.id <= lastJob) {
        coverage_.count(kResendAnswered);
      }
    }
    require(accepted || reply.seen == position, "a request that was refused logged an event");
  }

  void crashed(Position /*lostEvents*/) override { before_.clear(); }

  void decided(const Event& event) override {
    const auto* killing = as<JobKilling>(event);
    if (killing != nullptr && killing->reason == Reason::clientGone) {
      requireClientGone(world_.state().job(*event.job));
    } else if (killing != nullptr) {
      requireAsked(event, JobAction::kill);
    } else if (as<JobPausing>(event)) {
      requireAsked(event, JobAction::pause);
    } else if (as<JobResumed>(event)) {
      requireAsked(event, JobAction::resume);
    } else if (as<JobRetried>(event)) {
      requireAsked(event, JobAction::retry);
    } else if (as<PriorityChanged>(event)) {
      requireAsked(event, JobAction::setPriority);
    }
    if (as<JobSubmitted>(event) || as<JobRetried>(event)) {
      require(!world_.log.full, "job ", *event.job, " is taken on a full disk");
    }
  }

  void stepped() override {
    request_ = {};
    if (!world_.isUp()) {
      return;
    }
    const auto alarm = world_.clock.alarm();
    const bool inGrace = alarm && *alarm <= world_.upSince() + kClientGrace;
    world_.state().jobs.scan(0, [&](const Job& job) {
      require(job.client.empty() || job.state == JobState::killing ||
                  world_.isAttached(clientOf(job)) || (inGrace && !world_.sawClose(clientOf(job))),
              "job ", job.id, " outlives its client");
      return true;
    });
  }

 private:
  static constexpr const char* kGraceEnded = "a client's grace ends";
  static constexpr const char* kResendAnswered = "a resend gets the first job";

  static ClientId clientOf(const Job& job) { return {job.submission->owner, job.client}; }

  void requireAsked(const Event& event, JobAction action) const {
    const Caller& caller = request_.caller;
    require(request_.control.action == action &&
                std::ranges::count(request_.control.jobs, *event.job) > 0 &&
                (caller.admin || caller.user == world_.state().job(*event.job).submission->owner),
            event.type(), " of job ", *event.job, " was asked for by nobody who may");
  }

  void requireClientGone(const Job& job) {
    if (!world_.sawClose(clientOf(job))) {
      require(!job.client.empty() && !world_.isAttached(clientOf(job)) &&
                  world_.clock.steady() >= world_.upSince() + kClientGrace,
              "promise 3: job ", job.id, " is killed while its client may still come back");
      coverage_.count(kGraceEnded);
    }
  }

  Request request_;                                // Of this step.
  std::deque<std::pair<Position, JobId>> before_;  // Each request that awaits its reply.
};

}  // namespace

std::unique_ptr<Check> checkRequests(const Check::Context& context) {
  return std::make_unique<Requests>(context);
}

}  // namespace rota::sim
