#include <algorithm>

#include "core/audit.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/promises.h"
#include "core/replay.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// Neither a restore nor retention makes anything run twice, unasked, too early or on a full node.
class UpkeepCheck final : public Check {
 public:
  explicit UpkeepCheck(const Context& context) : Check(context) { coverage_.expect(kAdopted); }

  void spawned(const SimNode& /*node*/, const Launch& launch) override {
    require(spawned_.insert(launch.key).second, "promise 2: ", nameOf(launch.key), " starts twice");
    require(std::ranges::count(launch.env, "NAME", &Variable::name) == 1, nameOf(launch.key),
            " lacks its environment");
  }

  void rewound() override {
    follower_ = {};
    promises_ = PromiseCheck();
    finished_.clear();
    for (const std::string& event : world_.log.events) {
      follow(Event::unpack(event));
    }
    held_.clear();
    follower_.jobs.scan(0, [this](const Job& job) { return held_.insert(job.id).second; });
  }

  void stored(const Event& event) override {
    if (as<JobSubmitted>(event)) {
      require(ids_.insert(*event.job).second, "id ", *event.job, " is used again");
    } else if (const auto* resumed = as<JobResumed>(event)) {
      held_.erase(*event.job);
      if (resumed->by.empty()) {
        requireNothingElseRan(follower_.job(*event.job));
      }
    } else if (as<JobRetried>(event)) {
      held_.erase(*event.job);
    } else if (as<GangPlaced>(event)) {
      require(!held_.contains(*event.job), "job ", *event.job,
              " is placed unasked after a restore");
      for (const JobId dependency : specOf(follower_.job(*event.job)).after) {
        require(finished_.contains(dependency), "job ", *event.job, " is placed, and job ",
                dependency, " has not finished");
      }
    }
    follow(event);
  }

  void decided(const Event& event) override {
    const auto* placed = as<GangPlaced>(event);
    for (const Placement& pod : placed == nullptr ? std::vector<Placement>() : placed->pods) {
      const SimNode& node = world_.nodes.at(pod.booking.node);
      for (const auto& [key, process] : node.processes()) {
        require(node.isOfKubernetes() || key.epoch == placed->epoch ||
                    world_.state().livePod(key) != nullptr,
                "promise 5: job ", *event.job, " is placed beside ", nameOf(key));
      }
    }
  }

  void stepped() override {
    if (!world_.isUp() || std::exchange(audited_, world_.state().cluster.position) ==
                              world_.state().cluster.position) {
      return;
    }
    audit(world_.state());
    world_.state().jobs.scan(0, [this](const Job& job) {
      require(!explainBriefly(world_.state(), job).message.empty(), "job ", job.id, " has no why");
      return true;
    });
  }

  void settled() override {
    const State& state = world_.state();
    const std::string digest = digestOf(state.snapshot());
    require(digestOf(follower_.snapshot()) == digest &&
                digestOf(replay(world_.log).state.snapshot()) == digest,
            "promise 4: a replay differs from the live state");
    require(state.cluster.unknownPods.empty(), "an unknown pod is listed, and none runs");
    state.jobs.scan(0, [](const Job& job) {
      require(job.placedGangs == 0 && !isHeld(job.state), "job ", job.id, " is left ",
              nameOf(job.state));
      return true;
    });
    for (const auto& [name, node] : state.cluster.nodes) {
      require(node.state == NodeState::ready, "node ", name, " has not come back");
    }
  }

 private:
  static constexpr const char* kAdopted = "a job is adopted whole";

  void follow(const Event& event) {
    Departures departures;
    promises_.before(follower_, event);
    apply(follower_, event, departures);
    promises_.after(follower_, event, departures);
    if (const auto* ended = as<JobEnded>(event); ended && ended->state == JobState::finished) {
      finished_.insert(*event.job);
    }
  }

  void requireNothingElseRan(const Job& job) {
    coverage_.count(kAdopted);
    require(job.waitingTasks.empty(), "job ", job.id, " is resumed unasked, with tasks to place");
    for (const auto& [task, gang] : job.gangs) {
      for (const Pod& pod : gang.pods) {
        require(!isLive(pod) || spawned_.contains(keyOf(job.id, gang, pod)), "job ", job.id,
                " is resumed unasked, with a pod that never ran");
      }
    }
  }

  std::set<AttemptKey> spawned_;  // In any epoch, like the ids.
  std::set<JobId> ids_;
  std::set<JobId> held_;
  std::set<JobId> finished_;
  State follower_;
  PromiseCheck promises_;
  Position audited_ = 0;
};

}  // namespace

std::unique_ptr<Check> checkUpkeep(const Check::Context& context) {
  return std::make_unique<UpkeepCheck>(context);
}

}  // namespace rota::sim
