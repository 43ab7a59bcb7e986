#include "core/replay.h"

#include "core/audit.h"
#include "core/promises.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// Replay is the truth: the stored events give the state that the controller had.
class Replay final : public Check {
 public:
  explicit Replay(const Context& context) : Check(context) { coverage_.expect(kFromSnapshot); }

  void stored(const Event& event) override {
    // So `rota-replay verify` raises no alarm at what the other checks allow.
    Departures departures;
    promises_.before(follower_, event);
    apply(follower_, event, departures);
    promises_.after(follower_, event, departures);
  }

  void committed() override { compare(follower_); }

  void crashed(Position /*lostEvents*/) override {
    digests_.erase(digests_.upper_bound(world_.log.syncedPosition()), digests_.end());
  }

  void restarted() override { remember(); }
  void betweenCommands() override { remember(); }

  void stepped() override {
    if (world_.isUp()) {
      remember();
    }
    if (random_.oneIn(200) && !digests_.empty()) {
      replayTo(std::min(random_.pick(digests_).first, world_.log.syncedPosition()));
    }
  }

  void settled() override { replayTo(world_.log.syncedPosition()); }

 private:
  static constexpr const char* kFromSnapshot = "replay from a snapshot";

  void remember() {
    const State& live = world_.state();
    if (!digests_.contains(live.cluster.position)) {
      audit(live);
      digests_[live.cluster.position] = digestOf(live.snapshot());
    }
  }

  void replayTo(Position position) {
    const Replayed replayed = replay(world_.log, position);
    require(replayed.state.cluster.position == position, "promise 4: replay misses ", position);
    compare(replayed.state);
    audit(replayed.state);
    if (replayed.snapshotPosition > 0) {
      coverage_.count(kFromSnapshot);
    }
  }

  void compare(const State& replayed) const {
    const Position position = replayed.cluster.position;
    require(position == 0 || digests_.at(position) == digestOf(replayed.snapshot()),
            "promise 4: the replay to position ", position, " differs from the live state there");
  }

  State follower_;  // Never from a snapshot.
  PromiseCheck promises_;
  std::map<Position, std::string> digests_;
};

}  // namespace

std::unique_ptr<Check> checkReplay(const Check::Context& context) {
  return std::make_unique<Replay>(context);
}

}  // namespace rota::sim
