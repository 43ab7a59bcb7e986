#include "core/spec.h"

#include <gtest/gtest.h>

#include "core/wording.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

/// "FIELD: MESSAGE" for a plain spec after `change`, or nothing.
std::string problemAfter(const std::function<void(JobSpec&)>& change) {
  JobSpec spec = specWith();
  change(spec);
  const auto problem = resolve(spec);
  return problem ? textOf(*problem) : "";
}

std::string problemWithArray(const std::vector<TaskRange>& tasks) {
  return problemAfter([&tasks](JobSpec& spec) { spec.array = ArraySpec{tasks}; });
}

std::string problemWithRoles(const std::vector<Role>& roles) {
  return problemAfter([&roles](JobSpec& spec) { spec.roles = roles; });
}

std::string nameFor(std::vector<std::string> command) {
  JobSpec spec{.roles = {{.command = std::move(command)}}};
  return resolve(spec) ? "refused" : spec.name;
}

TEST(Spec, GetsItsDefaults) {
  JobSpec spec{.queue = "", .roles = {{.command = {"true"}}}};
  ASSERT_FALSE(resolve(spec));
  EXPECT_EQ(spec.queue, "default");
  EXPECT_EQ(spec.roles[0].resources, Resources{.cpu = kWhole});
}

TEST(Spec, IsNamedAfterItsProgramButNeverAfterAVariable) {
  EXPECT_EQ(nameFor({"/usr/bin/python3", "train.py"}), "python3");
  EXPECT_EQ(nameFor({"/bin/sh", "-c", "  ./train.sh;echo done"}), "train.sh");
  EXPECT_EQ(nameFor({"/bin/sh", "-c", "TOKEN=a/secret ./train"}), "job");
  EXPECT_EQ(nameFor({"/bin/sh", "-c", ""}), "job");
  EXPECT_EQ(nameFor({""}), "refused");
}

TEST(Spec, IsTheSameBytesHoweverItsListsAreWritten) {
  JobSpec untidy = specWith(1, {.custom = {{"b", 1}, {"none", 0}, {"a", 2}}});
  untidy.after = {7, 3, 7};
  untidy.array = ArraySpec{{{9, 9}, {4, 6}, {0, 3}}, 0};
  untidy.env = {{"Z", "1"}, {"A", "2"}};
  JobSpec tidy = specWith(1, {.custom = {{"a", 2}, {"b", 1}}});
  tidy.name = "work";
  tidy.after = {3, 7};
  tidy.array = ArraySpec{{{0, 6}, {9, 9}}};
  tidy.env = {{"A", "2"}, {"Z", "1"}};
  for (int round = 0; round < 2; ++round) {
    ASSERT_FALSE(resolve(untidy));
    EXPECT_EQ(untidy.pack(), tidy.pack());
  }
}

TEST(Spec, LimitsPodsOverAllRoles) {
  EXPECT_EQ(problemWithRoles({roleOf("a", kMaxPods, {})}), "");
  EXPECT_EQ(problemWithRoles({roleOf("a", kMaxPods + 1, {})}),
            "roles.a.replicas: must be from 1 to 100000");
  EXPECT_EQ(problemWithRoles({roleOf("a", kMaxPods, {}), roleOf("b", 1, {})}),
            "roles.b.replicas: takes the job past 100000 pods");
}

TEST(Spec, RefusesWrongRoles) {
  Role daemon = roleOf("a", 1, {});
  daemon.daemon = true;
  EXPECT_EQ(problemWithRoles({}), "roles: a job has 1 to 100 roles");
  EXPECT_EQ(problemWithRoles({roleOf("a", 1, {}), roleOf("a", 1, {})}), "roles.a: is given twice");
  EXPECT_EQ(problemWithRoles({roleOf("../a", 1, {})}),
            "roles.../a: a role's name is 1 to 40 ASCII letters, digits, - or _");
  EXPECT_TRUE(problemWithRoles({daemon}).starts_with("roles.a.daemon: leaves no role to decide"));
}

TEST(Spec, RefusesWrongResources) {
  const auto problem = [](const Resources& need) {
    return problemWithRoles({roleOf("a", 1, need)}).substr(std::size("roles.a.resources"));
  };
  EXPECT_EQ(problem({.cpu = -1}), "cpu: cannot be negative");
  EXPECT_EQ(problem({.memory = INT64_MAX}), "memory: is more than any node can have");
  EXPECT_EQ(problem({.gpu = 3 * kWhole / 2}), "gpu: must be a whole number, or a part of one GPU");
  EXPECT_EQ(problem({.custom = {{"gpu", 1}}}),
            "gpu: is built in, and cannot name a custom resource");
  EXPECT_EQ(problem({.custom = {{"x", 1}, {"x", 2}}}), "x: is given twice");
  EXPECT_EQ(problemAfter([](JobSpec& spec) { spec.roles[0].gpuType = "A100"; }),
            "roles.worker.resources.gpuType: is given, but no GPU is asked for");
}

TEST(Spec, LimitsAndChecksTasks) {
  EXPECT_EQ(problemWithArray({{1, kMaxTasks}}), "");
  EXPECT_EQ(problemWithArray({{0, kMaxTasks}}),
            "array: has 10000001 tasks, and the limit is 10000000");
  EXPECT_EQ(problemWithArray({}), "array: must have 1 to 100000 ranges of tasks");
  EXPECT_EQ(problemWithArray({{5, 4}}), "array: the range 5-4 runs backwards");
  EXPECT_EQ(problemWithArray({{0, 5}, {5, 9}}), "array: names task 5 twice");
  EXPECT_EQ(problemWithArray({{UINT32_MAX, UINT32_MAX}}),
            "array: task numbers must be below 4294967295");
}

TEST(Spec, RefusesWhatNoProcessCouldBeGiven) {
  const std::string longest(128 * 1024 - 1, 'x');
  const std::string withNul("a\0b", 3);
  const auto ofCommand = [](const std::vector<std::string>& command) {
    return problemAfter([&command](JobSpec& spec) { spec.roles[0].command = command; });
  };
  const auto ofEnv = [](const std::vector<Variable>& env) {
    return problemAfter([&env](JobSpec& spec) { spec.env = env; });
  };
  EXPECT_EQ(ofCommand({"echo", longest, "", "\xff"}), "");
  EXPECT_EQ(ofCommand({"echo", longest + "x"}),
            "roles.worker.command: is 131072 bytes long, and the limit is 131071");
  EXPECT_EQ(ofCommand(std::vector(9, longest)), "roles.worker.command: is longer than 1Mi");
  EXPECT_EQ(ofCommand({withNul}), "roles.worker.command: holds a NUL character");
  EXPECT_EQ(ofEnv({{"A", withNul}}), "env.A: holds a NUL character");
  EXPECT_EQ(ofEnv({{"A", longest}}), "env.A: a variable can be at most 128Ki long");
  EXPECT_EQ(ofEnv({{"A", "1"}, {"A", "2"}}), "env.A: is given twice");
  EXPECT_TRUE(ofEnv({{"A=B", ""}}).starts_with("env.A=B: a variable's name cannot"));
  EXPECT_TRUE(check({.env = {{"", "x"}}}));
}

TEST(Spec, RefusesNumbersOutOfRange) {
  EXPECT_EQ(problemAfter([](JobSpec& spec) { spec.priority = kMaxPriority + 1; }),
            "priority: must be from 1 to 1000");
  EXPECT_EQ(problemAfter([](JobSpec& spec) { spec.after = {0}; }), "after: job ids begin at 1");
  EXPECT_EQ(problemAfter([](JobSpec& spec) { spec.retries = 1'000'001; }),
            "retries: must be at most 1000000");
  EXPECT_EQ(problemAfter([](JobSpec& spec) { spec.timeLimit = 0; }),
            "timeLimit: must be from 1ms to 3650d");
  EXPECT_EQ(problemAfter([](JobSpec& spec) { spec.stop.grace = -1; }),
            "stop.grace: must be from 0s to 1h");
  EXPECT_EQ(problemAfter([](JobSpec& spec) {
              spec.preemptible = true;
              spec.stop.grace = 601 * kSecond;
            }),
            "stop.grace: must be from 0s to 10m for a preemptible job");
  EXPECT_TRUE(problemAfter([](JobSpec& spec) {
                spec.stop.signal = "STOP";
              }).starts_with("stop.signal: must be one of TERM, INT"));
}

TEST(Spec, RanksPodsInTheOrderOfTheRoles) {
  const JobSpec spec{.roles = {roleOf("z", 2, {}), roleOf("a", 3, {})}};
  EXPECT_EQ(podCount(spec), 5U);
  EXPECT_EQ(rankOf(spec, "a", 1), 3U);
  EXPECT_FALSE(rankOf(spec, "z", 2));
  EXPECT_FALSE(rankOf(spec, "b", 0));
}

}  // namespace
}  // namespace rota
