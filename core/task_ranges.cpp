#include "core/task_ranges.h"

#include "core/invariant.h"
#include "core/service.h"
#include "core/wording.h"

namespace rota {
namespace {

/// The index of the first range that does not end before `task`.
std::size_t reaching(const TaskRanges& ranges, TaskId task) {
  std::size_t low = 0;
  for (std::size_t high = ranges.size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (ranges[middle].last < task) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

std::uint64_t countOf(const TaskRanges& ranges) {
  std::uint64_t count = 0;
  for (const TaskRange& range : ranges) {
    count += std::uint64_t{range.last} - range.first + 1;
  }
  return count;
}

bool contains(const TaskRanges& ranges, TaskId task) {
  const std::size_t range = reaching(ranges, task);
  return range < ranges.size() && ranges[range].first <= task;
}

void insert(TaskRanges& ranges, TaskId task) {
  const std::size_t next = reaching(ranges, task);
  invariant(next == ranges.size() || ranges[next].first > task, "a task is in one set twice");
  const bool touchesNext = next < ranges.size() && ranges[next].first == task + 1;
  if (next > 0 && ranges[next - 1].last + 1 == task) {
    ranges[next - 1].last = touchesNext ? ranges[next].last : task;
    if (touchesNext) {
      ranges.erase(next);
    }
  } else if (touchesNext) {
    ranges[next].first = task;
  } else {
    ranges.insert(next, {task, task});
  }
}

void erase(TaskRanges& ranges, TaskId task) {
  const std::size_t at = reaching(ranges, task);
  invariant(at < ranges.size() && ranges[at].first <= task, "a task is not in its set");
  const TaskRange range = ranges[at];
  if (range.first == range.last) {
    ranges.erase(at);
  } else if (task == range.first) {
    ++ranges[at].first;
  } else {
    ranges[at].last = task - 1;
    if (task < range.last) {
      ranges.insert(at + 1, {task + 1, range.last});
    }
  }
}

TaskRanges without(const TaskRanges& ranges, const TaskRanges& removed) {
  std::vector<TaskRange> rest;
  std::size_t next = 0;
  for (const TaskRange& range : ranges) {
    std::uint64_t first = range.first;
    for (; next < removed.size() && removed[next].last <= range.last; ++next) {
      const TaskRange& hole = removed[next];
      if (hole.first > first) {
        rest.push_back({static_cast<TaskId>(first), hole.first - 1});
      }
      first = std::uint64_t{hole.last} + 1;
    }
    if (first <= range.last) {
      rest.push_back({static_cast<TaskId>(first), range.last});
    }
  }
  return rest;
}

TaskRanges tasksOf(const JobSpec& spec) {
  if (isService(spec)) {
    std::vector<TaskRange> pods;
    for (std::size_t role = 0; role < spec.roles.size(); ++role) {
      if (const std::uint32_t replicas = spec.roles[role].replicas; replicas > 0) {
        pods.push_back({taskOfPod(role, 0), taskOfPod(role, replicas - 1)});
      }
    }
    return pods;
  }
  return spec.array ? spec.array->tasks : std::vector<TaskRange>{{0, 0}};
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
