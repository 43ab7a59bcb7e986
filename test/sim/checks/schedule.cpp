#include <algorithm>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "test/sim/checks/check.h"
#include "test/sim/checks/exhaustive_fit.h"

namespace rota::sim {
namespace {

/// Gangs are placed in order and where they may run, none that fits is left waiting, and no wait is
/// endless.
class Schedule final : public Check {
 public:
  using Check::Check;

  void stored(const Event& event) override {
    const auto* placed = as<GangPlaced>(event);
    if (placed == nullptr) {
      return;
    }
    const Ledger::Entry& job = ledger_.jobs.at(*event.job);
    require(ledger_.wantsRoom(job), "job ", *event.job, " is placed while it should be held back");
    requireAllowed(*event.job, *placed);
    ExhaustiveFit room(ledger_, ExhaustiveFit::Nodes::unreserved);
    for (const JobId id : ledger_.unfinished) {
      require(placed->reservation || !surelyPrecedes(ledger_, ledger_.jobs.at(id), job) ||
                  !couldStart(id, room),
              "job ", *event.job, " is placed before job ", id, ", which fits and is ahead of it");
    }
  }

  void committed() override {
    ExhaustiveFit room(ledger_, ExhaustiveFit::Nodes::unreserved);
    const bool mayHoldBack = ledger_.hasPolicy("fifo") && !ledger_.booked.empty();
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(mayHoldBack || (ledger_.hasPolicy("fifo") && !ledger_.reservations.empty()) ||
                  !couldStart(id, room),
              "job ", id, " fits, and is left waiting");
      for (const JobId dependency : job.spec().after) {
        require(ledger_.jobs.at(dependency).end.value_or(JobState::finished) == JobState::finished,
                "job ", id, " waits for job ", dependency, ", which cannot finish");
      }
    }
  }

  void stepped() override {
    if (!world_.isUp()) {
      return;
    }
    const Micros toSteady = world_.clock.steady() - world_.engine().logClock();
    for (const auto& [name, node] : world_.state().cluster.nodes) {
      if (node.state == NodeState::unreachable &&
          (!node.info.kubernetes || isKubernetesReady(world_.state().cluster))) {
        requireAlarmBy(node.sinceClock + world_.options.nodeTimeout + toSteady);
      }
    }
    world_.state().jobs.scan(0, [&](const Job& job) {
      for (const auto& [task, gang] : job.gangs) {
        if (const auto limit = job.submission->spec.deadline;
            limit && gang.phase == GangPhase::placed) {
          requireAlarmBy(job.activeClock.value_or(0) + *limit + toSteady);
        }
        if (gang.phase == GangPhase::backoff) {
          requireAlarmBy(gang.readyClock + toSteady);
        } else if (gang.phase == GangPhase::placed && gang.unfinishedPods == 0) {
          requireAlarmBy(gang.readyClock + kPeersWait + toSteady);
        } else if (gang.phase == GangPhase::placed && gang.unstartedPods > 0 &&
                   (gang.startClock || !gang.delegated)) {
          requireAlarmBy(gang.startClock.value_or(gang.placedClock) +
                         job.submission->spec.startDeadline + toSteady);
        }
      }
      return true;
    });
  }

  void settled() override {
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(!job.killing && !job.paused && job.placed.empty() && job.inBackoff.empty() &&
                  !job.waiting.empty(),
              "job ", id, " could end, and never does");
    }
  }

 private:
  bool couldStart(JobId id, ExhaustiveFit& room) const {
    const Ledger::Entry& job = ledger_.jobs.at(id);
    return ledger_.wantsRoom(job) && ledger_.hasQuota(id, true) && room.fits(*job.asked);
  }

  void requireAllowed(JobId id, const GangPlaced& placed) const {
    const Submission& job = *ledger_.jobs.at(id).asked;
    std::set<std::string> racks;
    for (const Placement& pod : placed.pods) {
      require((pod.booking.node == kUnbound) == ledger_.isDelegated(job.spec), "job ", id,
              " is placed by another than its queue says");
      if (pod.booking.node == kUnbound) {
        continue;
      }
      const Ledger::Machine& node = ledger_.nodes.at(pod.booking.node);
      require(node.isOpen() && isAllowedOn(ledger_, job, node.info), "job ", id, " is placed on ",
              pod.booking.node, ", which it may not use");
      const std::string type = ledger_.gpuTypeOf(job.spec, roleNamed(job.spec, pod.role));
      for (const std::uint32_t gpu : pod.booking.gpus) {
        require(node.info.gpus.at(gpu).type.find(type) != std::string::npos, "job ", id,
                " gets a GPU of the wrong type");
      }
      racks.insert(rackOf(node.info));
    }
    require(job.spec.within.empty() || racks.size() <= 1, "job ", id, " is spread over racks");
  }

  void requireAlarmBy(Micros deadline) const {
    const auto alarm = world_.clock.alarm();
    require(alarm && *alarm <= deadline, "the engine would sleep through a deadline");
  }
};

}  // namespace

std::unique_ptr<Check> checkSchedule(const Check::Context& context) {
  return std::make_unique<Schedule>(context);
}

}  // namespace rota::sim
