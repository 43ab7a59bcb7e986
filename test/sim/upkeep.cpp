#include "test/sim/action.h"

namespace rota::sim {
namespace {

class Upkeep final : public Witness {
 public:
  Upkeep(World& world, Random& random) : world_(world), random_(random) {
    world.witnesses.push_back(this);
  }

  bool backUp() {
    if (!world_.isUp() || world_.log.syncedPosition() == 0) {
      return false;
    }
    backup_ = world_.log;
    return true;
  }

  bool restore() {
    if (backup_) {
      world_.restore(*backup_, known_);
    }
    return backup_.has_value();
  }

  bool beginPruning() {
    if (!world_.isUp() || std::exchange(pruning_, true)) {
      return false;
    }
    world_.engine().beginPruning([this](const Snapshot& state) { state_ = state; });
    return true;
  }

  /// As on another thread: at any time after its state was synced.
  bool plan() {
    if (!state_) {
      return false;
    }
    // Far below what a config file may ask for, since the runs are short.
    const auto drawLimit = [this] {
      return random_.among<KeepLimit>({{}, {.age = kSecond}, {.size = 1000}, {.size = 0}});
    };
    state_->cluster.retention = {drawLimit(), drawLimit()};
    plan_ = planPruning(world_.log, world_.log, *state_, world_.clock.wall() + kAlwaysKept);
    state_.reset();
    return true;
  }

  bool prune() {
    if (!plan_) {
      return false;
    }
    world_.engine().prune(*std::exchange(plan_, std::nullopt));
    pruning_ = false;
    return true;
  }

  void decided(const Event& /*event*/) override { note(); }
  void restarted() override { note(); }

  void crashed(Position /*lostEvents*/) override {
    pruning_ = false;
    state_.reset();
    plan_.reset();
  }

 private:
  /// What `rota restore` reads in the store that it replaces.
  void note() {
    const Cluster& cluster = world_.state().cluster;
    known_ = {cluster.epoch, cluster.lastJob};
  }

  World& world_;
  Random& random_;
  std::optional<SimLog> backup_;
  Restore known_;
  bool pruning_ = false;
  std::optional<Snapshot> state_;
  std::optional<PrunePlan> plan_;
};

}  // namespace

Actions upkeepActions(World& world, Random& random) {
  const auto upkeep = std::make_shared<Upkeep>(world, random);
  const auto act = [upkeep](auto deed) { return [=] { return std::invoke(deed, upkeep); }; };
  return {{"backup", 3, act(&Upkeep::backUp)},
          {"restore", 2, act(&Upkeep::restore)},
          {"pruning begins", 6, act(&Upkeep::beginPruning)},
          {"pruning is planned", 20, act(&Upkeep::plan)},
          {"pruning is done", 20, act(&Upkeep::prune)}};
}

}  // namespace rota::sim
