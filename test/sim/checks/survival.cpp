#include <algorithm>

#include "core/job.h"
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

  void decided(const Event& event) override {
    if (const auto* ended = as<AttemptEnded>(event)) {
      requireTrueEnd(keyIn(event, *ended), *ended);
    } else if (const auto* lost = as<NodeLost>(event)) {
      const auto since = world_.nodes.at(lost->node).silentSince();
      require(since && world_.clock.steady() - *since >= world_.options.nodeTimeout,
              "promise 3: node ", lost->node, " is given up before its timeout");
    }
  }

  void stored(const Event& event) override {
    if (const auto* stopping = as<GangStopping>(event)) {
      require(hasCause(ledger_.jobs.at(*event.job), *stopping), "promise 3: job ", *event.job,
              " is stopped as ", nameOf(stopping->reason), " without cause");
    }
  }

 private:
  static PodState stateAfter(const Exit& exit) {
    switch (exit.cause) {
      case ExitCause::stopped:
        return PodState::stopped;
      case ExitCause::lost:
        return PodState::lost;
      default:
        return exit.cause == ExitCause::exited && exit.code == 0 ? PodState::finished
                                                                 : PodState::failed;
    }
  }

  void requireTrueEnd(const AttemptKey& key, const AttemptEnded& ended) const {
    const Job& job = world_.state().job(key.job);
    const Booking& booking =
        gangOf(job, key.task).pods.at(*rankOf(specOf(job), key.role, key.index)).booking;
    const SimNode& node = world_.nodes.at(booking.node);
    bool isTrue = ended.state == PodState::lost;
    if (ended.reason == Reason::nodeLost) {
      isTrue = isTrue && world_.state().node(booking.node).state == NodeState::lost;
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

  bool hasCause(const Ledger::Entry& job, const GangStopping& stopping) const {
    const auto anyPod = [&](auto matches) {
      return std::ranges::any_of(job.tasks.at(stopping.task).pods, [&](const AttemptKey& key) {
        const auto& end = ledger_.attempts.at(key).end;
        return matches(end ? end->state : PodState::running, roleNamed(job.spec(), key.role));
      });
    };
    switch (stopping.reason) {
      case Reason::killed:
      case Reason::clientGone:
        return job.killing;
      case Reason::paused:
        return job.paused;
      case Reason::peerFailed:
        return anyPod([](PodState state, const Role& role) {
          return state == PodState::lost || (state == PodState::failed &&
                                             (!role.daemon || role.command[0] == kMissingProgram));
        });
      case Reason::peersFinished:
        return !anyPod([](PodState state, const Role& role) {
          return state != PodState::finished && !role.daemon;
        });
      default:
        return false;
    }
  }

  std::map<AttemptKey, Exit> exits_;
};

}  // namespace

std::unique_ptr<Check> checkSurvival(const Check::Context& context) {
  return std::make_unique<Survival>(context);
}

}  // namespace rota::sim
