#include <algorithm>

#include "core/job.h"
#include "core/service.h"
#include "core/spec.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// Running work outlives Rota: nothing is stopped or written off without a true cause, and every
/// exit is logged as it happened.
class Survival final : public Check {
 public:
  using Check::Check;

  void exited(const AttemptKey& key, const Exit& exit) override { exits_.try_emplace(key, exit); }

  void fellSilent(const AttemptKey& key) override { onceSilent_.insert(key); }

  void decided(const Event& event) override {
    if (const auto* ended = as<AttemptEnded>(event)) {
      requireTrueEnd(keyIn(event, *ended), *ended);
    } else if (const auto* lost = as<NodeLost>(event)) {
      const auto since = world_.nodes.at(lost->node).silentSince();
      require(since && world_.clock.steady() - *since >= world_.options.nodeTimeout,
              "promise 3: node ", lost->node, " is given up before its timeout");
      require(!world_.nodes.at(lost->node).isOfKubernetes() ||
                  (!world_.isApiAway() && apiSince_ &&
                   event.clock >= *apiSince_ + world_.options.nodeTimeout),
              "promise 3: node ", lost->node, " is given up for the API server's absence");
    } else if (as<KubernetesAway>(event)) {
      apiSince_.reset();
    } else if (const auto* joined = as<NodeJoined>(event); joined && joined->node == kUnbound) {
      apiSince_ = apiSince_.value_or(event.clock);
    } else if (const auto* stopping = as<GangStopping>(event)) {
      require(stopping->reason != Reason::startDeadline || !world_.isApiAway() ||
                  specOf(world_.state().job(*event.job)).roles.front().image.empty(),
              "promise 3: job ", *event.job, " is stopped for the API server's absence");
    }
  }

  void stored(const Event& event) override {
    if (const auto* stopping = as<GangStopping>(event)) {
      require(hasCause(ledger_.jobs.at(*event.job), *stopping, event.clock), "promise 3: job ",
              *event.job, " is stopped as ", nameOf(stopping->reason), " without cause");
    }
  }

 private:
  static PodState stateAfter(const Exit& exit) {
    switch (exit.cause) {
      case ExitCause::stopped:
        return PodState::stopped;
      case ExitCause::lost:
      case ExitCause::unhealthy:
      case ExitCause::disrupted:
      case ExitCause::outraced:
        return PodState::lost;
      default:
        return exit.cause == ExitCause::exited && exit.code == 0 ? PodState::finished
                                                                 : PodState::failed;
    }
  }

  /// The engine may learn of a pod's node only once it has lost that node.
  std::string nodeOf(const AttemptKey& key, const Booking& booking) const {
    return booking.node == kUnbound ? world_.nodes.at(kUnbound).boundTo(key).info().name
                                    : booking.node;
  }

  void requireTrueEnd(const AttemptKey& key, const AttemptEnded& ended) const {
    const Job& job = world_.state().job(key.job);
    const Booking& booking =
        gangOf(job, key.task).pods.at(*rankOf(specOf(job), key.role, key.index)).booking;
    const SimNode& node = world_.nodes.at(booking.node);
    bool isTrue = ended.state == PodState::lost;
    if (ended.reason == Reason::nodeLost) {
      isTrue = isTrue && world_.state().node(nodeOf(key, booking)).state == NodeState::lost;
    } else if (ended.reason == Reason::nodeRebooted) {
      isTrue = isTrue && node.info().boot != booking.boot && !node.exits().contains(key);
    } else {
      const auto exit = exits_.find(key);
      isTrue = exit != exits_.end() && exit->second == *ended.exit &&
               ended.state == stateAfter(exit->second);
    }
    require(isTrue, "promise 3: ", nameOf(key), " is logged as ", nameOf(ended.reason),
            ", which is not what happened");
  }

  bool hasCause(const Ledger::Entry& job, const GangStopping& stopping, Micros clock) const {
    const Ledger::Task& task = job.tasks.at(stopping.task);
    const auto anyLive = [&](auto matches) {
      return std::ranges::any_of(task.pods, [&](const AttemptKey& key) {
        return ledger_.booked.contains(key) && matches(key, ledger_.attempts.at(key));
      });
    };
    const auto anyPod = [&](auto matches) {
      return std::ranges::any_of(task.pods, [&](const AttemptKey& key) {
        const auto& end = ledger_.attempts.at(key).end;
        return matches(end ? end->state : PodState::running, roleNamed(job.spec(), key.role));
      });
    };
    switch (stopping.reason) {
      case Reason::killed:
      case Reason::clientGone:
      case Reason::tasksFailed:
      case Reason::deadlineExceeded:
        return job.killing;
      case Reason::scaledDown:
        return !isWanted(job.spec(), stopping.task);
      case Reason::paused:
        return job.paused;
      case Reason::preempted:
        return job.spec().preemptible && ledger_.holdsReservation(stopping.forJob.value_or(0));
      case Reason::evicted:
        return anyLive([this](const AttemptKey&, const Ledger::Attempt& attempt) {
          return ledger_.nodes.at(attempt.booking.node).mode == NodeMode::disabled;
        });
      case Reason::stalled:
        return job.spec().onStall == StallAction::fail &&
               !anyLive([this](const AttemptKey& key, const auto&) {
                 return !onceSilent_.contains(key);
               });
      case Reason::startDeadline:
        return task.startClock && clock >= *task.startClock + job.spec().startDeadline &&
               anyLive([](const AttemptKey&, const auto& attempt) { return !attempt.started; });
      case Reason::peerFailed:
        return anyPod([&job](PodState state, const Role& role) {
          return state == PodState::lost ||
                 (state == PodState::failed &&
                  (!role.daemon || role.vital || role.command[0] == kMissingProgram ||
                   !job.spec().mounts.empty()));
        });
      case Reason::peersFinished:
        return ledger_.hasSucceeded(job, task);
      default:
        return false;
    }
  }

  std::map<AttemptKey, Exit> exits_;
  std::set<AttemptKey> onceSilent_;
  std::optional<Micros> apiSince_;
};

}  // namespace

std::unique_ptr<Check> checkSurvival(const Check::Context& context) {
  return std::make_unique<Survival>(context);
}

}  // namespace rota::sim
