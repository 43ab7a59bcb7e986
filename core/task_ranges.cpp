#include "core/task_ranges.h"

#include <algorithm>

#include "core/invariant.h"
#include "core/wording.h"

namespace rota {

std::uint64_t countOf(const TaskRanges& ranges) {
  std::uint64_t count = 0;
  for (const TaskRange& range : ranges) {
    count += std::uint64_t{range.last} - range.first + 1;
  }
  return count;
}

bool contains(const TaskRanges& ranges, TaskId task) {
  const auto range = std::ranges::lower_bound(ranges, task, {}, &TaskRange::last);
  return range != ranges.end() && range->first <= task;
}

void insert(TaskRanges& ranges, TaskId task) {
  const auto next = std::ranges::lower_bound(ranges, task, {}, &TaskRange::last);
  invariant(next == ranges.end() || next->first > task, "a task is in one set twice");
  const bool touchesNext = next != ranges.end() && next->first == task + 1;
  if (next != ranges.begin() && std::prev(next)->last + 1 == task) {
    std::prev(next)->last = touchesNext ? next->last : task;
    if (touchesNext) {
      ranges.erase(next);
    }
  } else if (touchesNext) {
    next->first = task;
  } else {
    ranges.insert(next, {task, task});
  }
}

void eraseFirst(TaskRanges& ranges) {
  if (ranges.front().first == ranges.front().last) {
    ranges.erase(ranges.begin());
  } else {
    ++ranges.front().first;
  }
}

TaskRanges without(const TaskRanges& ranges, const TaskRanges& removed) {
  TaskRanges rest;
  auto gap = removed.begin();
  for (const TaskRange& range : ranges) {
    std::uint64_t first = range.first;
    for (; gap != removed.end() && gap->last <= range.last; ++gap) {
      if (gap->first > first) {
        rest.push_back({static_cast<TaskId>(first), gap->first - 1});
      }
      first = std::uint64_t{gap->last} + 1;
    }
    if (first <= range.last) {
      rest.push_back({static_cast<TaskId>(first), range.last});
    }
  }
  return rest;
}

TaskRanges tasksOf(const JobSpec& spec) {
  return spec.array ? spec.array->tasks : TaskRanges{{0, 0}};
}

std::string formatTasks(const TaskRanges& ranges) {
  constexpr std::size_t kLongest = 200;
  std::string text;
  for (const TaskRange& range : ranges) {
    if (text.size() > kLongest) {
      return text + ",...";
    }
    text += concat(text.empty() ? "" : ",", range.first);
    if (range.last != range.first) {
      text += concat("-", range.last);
    }
  }
  return text;
}

}  // namespace rota
