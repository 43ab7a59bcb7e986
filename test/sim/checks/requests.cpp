#include <algorithm>

#include "core/workers.h"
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
    if (killing != nullptr && endsByItself(world_.state().job(*event.job))) {
      return;
    }
    if (killing != nullptr && killing->reason == Reason::clientGone) {
      requireClientGone(world_.state().job(*event.job));
    } else if (killing != nullptr && !isFailure(killing->reason)) {
      requireAsked(event, JobAction::kill);
    } else if (as<JobPausing>(event)) {
      requireAsked(event, JobAction::pause);
    } else if (as<JobResumed>(event)) {
      requireAsked(event, JobAction::resume);
    } else if (as<JobRetried>(event)) {
      requireAsked(event, JobAction::retry);
    } else if (as<PriorityChanged>(event)) {
      requireAsked(event, JobAction::setPriority);
    } else if (const auto* approved = as<JobApproved>(event); approved && !approved->by.empty()) {
      requireAsked(event, JobAction::approve);
    } else if (as<JobUpdated>(event) || as<GroupUpdated>(event)) {
      require(request_.update && mayChange(*event.job), "job ", *event.job, " is updated unasked");
    } else if (as<JobScaled>(event)) {
      require(request_.scale && mayChange(*event.job), "job ", *event.job, " is scaled unasked");
    } else if (as<EndpointAdded>(event)) {
      const std::string& owner = world_.state().job(*event.job).submission->owner;
      require(request_.endpoint && (request_.caller.admin || request_.caller.user == owner), "job ",
              *event.job, " gets an endpoint from a stranger");
    } else if (const auto* set = as<NodeModeSet>(event)) {
      require(set->mode == NodeMode::quarantined || (request_.nodes && request_.caller.admin),
              "node ", set->node, " is changed, and no admin asked");
    } else if (as<CredentialIssued>(event) || as<CredentialRevoked>(event)) {
      require(request_.caller.admin, "a credential is changed, and no admin asked");
    }
    const auto* submitted = as<JobSubmitted>(event);
    if ((submitted != nullptr && !submitted->submission->onEndOf) || as<JobRetried>(event)) {
      require(!world_.log.full, "job ", *event.job, " is taken on a full disk");
    }
  }

  void stepped() override {
    request_ = {};
    if (!world_.isUp()) {
      return;
    }
    const auto alarm = world_.clock.alarm();
    world_.state().jobs.scan(0, [&](const Job& job) {
      const bool inGrace = alarm && *alarm <= world_.awaySince(clientOf(job)) + kClientGrace;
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

  /// A pool does without callers, and they do when they are closed or their pool is killed.
  bool endsByItself(const Job& job) const {
    const State& state = world_.state();
    if (isPool(job)) {
      return job.submission->pool->prestarted.empty() && callersOf(state, job.id).empty();
    }
    if (!isCalls(job)) {
      return false;
    }
    const Job* pool = state.jobs.find(job.submission->calls->pool);
    return request_.close == job.id || pool == nullptr || pool->state == JobState::killing;
  }

  bool mayChange(JobId id) const {
    const Caller& caller = request_.caller;
    const Submission& job = *world_.state().job(id).submission;
    return caller.admin || caller.user == job.owner ||
           std::ranges::count(world_.state().queue(job.spec.queue).rules.admins, caller.user) > 0;
  }

  void requireAsked(const Event& event, JobAction action) const {
    require(request_.control.action == action &&
                std::ranges::count(request_.control.jobs, *event.job) > 0 && mayChange(*event.job),
            event.type(), " of job ", *event.job, " was asked for by nobody who may");
  }

  void requireClientGone(const Job& job) {
    if (!world_.sawClose(clientOf(job))) {
      require(!job.client.empty() && !world_.isAttached(clientOf(job)) &&
                  world_.clock.steady() >= world_.awaySince(clientOf(job)) + kClientGrace,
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
