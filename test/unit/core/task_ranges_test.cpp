#include "core/task_ranges.h"

#include <gtest/gtest.h>

#include <set>

#include "core/invariant.h"
#include "test/sim/random.h"

namespace rota {
namespace {

TaskRanges rangesOf(const std::set<TaskId>& tasks) {
  std::vector<TaskRange> ranges;
  for (const TaskId task : tasks) {
    if (ranges.empty() || ranges.back().last + 1 < task) {
      ranges.push_back({task, task});
    }
    ranges.back().last = task;
  }
  return ranges;
}

TEST(TaskRanges, BehaveAsASetOfNumbers) {
  constexpr TaskId kTasks = 60;
  sim::Random random(1);
  TaskRanges ranges;
  std::set<TaskId> inside;
  for (int step = 0; step < 2000; ++step) {
    const TaskId task = random.below(kTasks);
    ASSERT_EQ(contains(ranges, task), inside.contains(task));
    if (inside.insert(task).second) {
      insert(ranges, task);
    } else {
      for (auto erasures = random.below(inside.size()); erasures > 0; --erasures) {
        erase(ranges, ranges.front().first);
        inside.erase(inside.begin());
      }
    }
    ASSERT_TRUE(ranges == rangesOf(inside)) << formatTasks(ranges);
    ASSERT_EQ(countOf(ranges), inside.size());
    const TaskRanges all{{0, kTasks - 1}};
    const TaskRanges outside = without(all, ranges);
    ASSERT_EQ(countOf(outside), kTasks - inside.size());
    ASSERT_TRUE(without(all, outside) == ranges) << formatTasks(ranges);
  }
}

TEST(TaskRanges, LoseWholeRangesAndTheirEnds) {
  const TaskRanges ranges{{0, 3}, {6, 6}, {8, UINT32_MAX - 1}};
  EXPECT_EQ(formatTasks(without(ranges, {{0, 0}, {3, 3}, {6, 6}, {10, UINT32_MAX - 1}})),
            "1-2,8-9");
  EXPECT_TRUE(without(ranges, ranges).empty());
}

TEST(TaskRanges, RefuseATaskTwice) {
  TaskRanges ranges{{2, 4}};
  EXPECT_THROW(insert(ranges, 4), Corruption);
}

TEST(TaskRanges, AreCutShortInText) {
  TaskRanges ranges;
  for (TaskId task = 0; task < 1000; task += 2) {
    insert(ranges, task);
  }
  const std::string text = formatTasks(ranges);
  EXPECT_TRUE(text.starts_with("0,2,4,") && text.ends_with(",...")) << text;
  EXPECT_LT(text.size(), 220U);
}

}  // namespace
}  // namespace rota
