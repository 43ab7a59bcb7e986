#include "core/retention.h"

#include <gtest/gtest.h>

#include "test/sim/world/world.h"

namespace rota::sim {
namespace {

constexpr Micros kAnHour = 3600 * kSecond;

TEST(Cutoff, TheStricterLimitDecidesAndTheLastMinuteIsKept) {
  const std::vector<EndedItem> items{{1 * kAnHour, 10}, {3 * kAnHour, 10}, {2 * kAnHour, 10}};
  const Micros now = 4 * kAnHour;
  EXPECT_LT(cutoffFor({.size = 30}, now, items), kAnHour);
  EXPECT_EQ(cutoffFor({.size = 29}, now, items), kAnHour + 1);
  EXPECT_EQ(cutoffFor({.size = 29}, now, items, 10), 2 * kAnHour + 1);
  EXPECT_EQ(cutoffFor({2 * kAnHour, 29}, now, items), 2 * kAnHour);
  EXPECT_EQ(cutoffFor({.size = 1}, now, {{now - kSecond, 10}}), now - kAlwaysKept);
}

class PruningRace : public testing::Test {
 protected:
  PruningRace() {
    world.start();
    submit();
    control(JobAction::kill);
    world.drain();
    world.engine().beginPruning([this](Snapshot state) {
      state.cluster.retention.archive.size = 0;
      plan = planPruning(world.log, world.log, state, world.clock.wall() + kAnHour);
    });
  }

  JobResult submit(std::vector<JobId> after = {}, const std::string& key = "key") {
    JobSpec spec;
    spec.roles = {{.name = "worker", .command = {"work"}}};
    spec.env = {{"NAME", "value"}};
    spec.after = std::move(after);
    return world.engine().submit({"ann"}, {{{spec, key}}, "/"}).at(0);
  }

  JobResult control(JobAction action) {
    return world.engine().control({"ann"}, {action, {1}}).at(0);
  }

  World world;
  PrunePlan plan;
};

TEST_F(PruningRace, AJobIsGoneBeforeItsPruningIsSynced) {
  world.engine().prune(plan);
  EXPECT_EQ(control(JobAction::retry).refusal.value().kind, RefusalKind::notFound);
  EXPECT_EQ(submit().id, 2U);
}

TEST_F(PruningRace, AJobThatIsNamedAfterThePlanStays) {
  submit({1}, "");
  world.engine().prune(plan);
  world.drain();
  EXPECT_TRUE(world.engine().find(1));
}

TEST_F(PruningRace, AJobIsNotRetriedIfTheDependencyThatFailedItIsLost) {
  submit({1}, "");
  world.drain();
  world.engine().beginPruning([](const Snapshot& /*state*/) {});
  world.engine().prune(plan);
  const JobResult retry = world.engine().control({"ann"}, {JobAction::retry, {2}}).at(0);
  EXPECT_EQ(retry.refusal.value().message, "job 2 runs after job 1, whose record is lost");
}

TEST_F(PruningRace, AnEnvironmentThatIsUsedAfterThePlanStays) {
  submit({}, "");
  world.engine().prune(plan);
  world.drain();
  EXPECT_FALSE(world.engine().find(1));
  EXPECT_TRUE(world.log.secret(world.state().job(2).submission->givenSecret));
}

}  // namespace
}  // namespace rota::sim
