#include <algorithm>

#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// Tries every way to put a gang's pods on the ready nodes.
class ExhaustiveFit {
 public:
  explicit ExhaustiveFit(const Ledger& ledger) {
    for (const auto& [name, info] : ledger.readyNodes) {
      Space& space = spaces_.emplace_back(Space{info.capacity, info.gpus});
      for (const AttemptKey& key : ledger.booked) {
        const Booking& booking = ledger.attempts.at(key).booking;
        if (booking.node == name) {
          add(space.free, booking.resources, -1);
          std::erase_if(space.gpus, [&booking](const Gpu& gpu) {
            return std::ranges::count(booking.gpus, gpu.number) > 0;
          });
        }
      }
    }
  }

  bool fits(const JobSpec& spec) {
    // Pods that name a GPU type go first, so that which GPUs a pod takes does not matter.
    pods_.clear();
    for (const Role& role : spec.roles) {
      pods_.insert(role.gpuType.empty() ? pods_.end() : pods_.begin(), role.replicas, &role);
    }
    return fitsFrom(0, 0);
  }

 private:
  struct Space {
    Resources free;
    std::vector<Gpu> gpus;
  };

  bool fitsFrom(std::size_t pod, std::size_t firstNode) {
    if (pod == pods_.size()) {
      return true;
    }
    const Role& role = *pods_[pod];
    const bool nextIsAlike = pod + 1 < pods_.size() && pods_[pod + 1] == &role;
    for (std::size_t node = firstNode; node < spaces_.size(); ++node) {
      if (!holds(spaces_[node].free, *role.resources)) {
        continue;
      }
      const Space before = spaces_[node];
      add(spaces_[node].free, *role.resources, -1);
      std::int64_t wanted = role.resources->gpu / kWhole;
      std::erase_if(spaces_[node].gpus, [&](const Gpu& gpu) {
        return gpu.type.find(role.gpuType) != std::string::npos && wanted-- > 0;
      });
      const bool fits = wanted <= 0 && fitsFrom(pod + 1, nextIsAlike ? node : 0);
      spaces_[node] = before;
      if (fits) {
        return true;
      }
    }
    return false;
  }

  std::vector<Space> spaces_;
  std::vector<const Role*> pods_;
};

/// Gangs are placed by priority and age, none that fits is left waiting, and no wait is endless.
class Schedule final : public Check {
 public:
  using Check::Check;

  void stored(const Event& event) override {
    if (!as<GangPlaced>(event)) {
      return;
    }
    const Ledger::Entry& job = ledger_.jobs.at(*event.job);
    require(ledger_.wantsRoom(job), "job ", *event.job, " is placed while it should be held back");
    ExhaustiveFit room(ledger_);
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& other = ledger_.jobs.at(id);
      const bool ahead = std::pair(other.priority, job.age) > std::pair(job.priority, other.age);
      require(!ahead || !ledger_.wantsRoom(other) || !room.fits(other.spec()), "job ", *event.job,
              " is placed before job ", id, ", which fits and is ahead of it");
    }
  }

  void committed() override {
    ExhaustiveFit room(ledger_);
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(!ledger_.wantsRoom(job) || !room.fits(job.spec()), "job ", id,
              " fits, and is left waiting");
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
      if (node.state == NodeState::unreachable) {
        requireAlarmBy(node.sinceClock + world_.options.nodeTimeout + toSteady);
      }
    }
    world_.state().jobs.scan(0, [&](const Job& job) {
      for (const auto& [task, gang] : job.gangs) {
        if (gang.phase == GangPhase::backoff) {
          requireAlarmBy(gang.readyClock + toSteady);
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
