#include "tools/replay/past.h"

#include <algorithm>

#include "core/apply.h"
#include "core/events.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/node.h"
#include "core/questions.h"
#include "core/replay.h"
#include "core/task_ranges.h"
#include "plugins/formats/text.h"
#include "tools/common/program.h"
#include "tools/replay/moment.h"

namespace rota {
namespace {

using EventTest = std::function<bool(const Event&)>;

/// What left the state with the job's last such event up to `end`. The archive will not do: it has
/// the job as it ended last of all, and it may have been retried.
Departures lastDepartures(const Source& source, JobId id, Position end, const EventTest& test) {
  std::optional<Event> last;
  source.scanEvents(0, id, [&](Event&& event) {
    const bool isWithin = event.position <= end;
    if (isWithin && test(event)) {
      last = std::move(event);
    }
    return isWithin;
  });
  Departures departures;
  if (last) {
    State state = replay(source, last->position - 1).state;
    apply(state, *last, departures);
  }
  return departures;
}

/// The log clock goes on with the wall clock, except while the controller is down.
Micros logClockAt(const Source& source, const Cluster& cluster, std::optional<Micros> time) {
  const Micros clock = cluster.clock + std::max<Micros>(time.value_or(0) - cluster.time, 0);
  return cluster.position < source.end()
             ? std::min(clock, eventAt(source, cluster.position + 1).clock)
             : clock;
}

using CommandTest = std::function<bool(const State&, const Departures&)>;

std::optional<Position> firstCommand(const Source& source, Position after,
                                     const CommandTest& test) {
  State state = replay(source, after).state;
  Departures departures;
  std::optional<Position> found;
  source.scanEvents(after, std::nullopt, [&](const Event& event) {
    apply(state, event, departures);
    if (!event.continued && test(state, std::exchange(departures, {}))) {
      found = event.position;
    }
    return !found;
  });
  return found;
}

Position foundOrRefused(std::optional<Position> found, const std::string& what,
                        const std::string& goal, Position after, const std::string& hint) {
  if (!found) {
    throw ProgramError(kExitFailed,
                       concat(what, " is never ", goal,
                              after > 0 ? concat(" after position ", after) : " in this log"),
                       hint);
  }
  return *found;
}

}  // namespace

Position submissionOf(const Source& source, JobId id) {
  Position first = 0;
  source.scanEvents(0, id, [&first](const Event& event) {
    first = event.position;
    return false;
  });
  if (first == 0 && source.start() > 0 &&
      (source.archivedJob(id) || replay(source, source.start()).state.jobs.find(id) != nullptr)) {
    return source.start() + 1;
  }
  if (first == 0) {
    throw ProgramError(kExitFailed, concat("the log has no job ", id));
  }
  return first;
}

Job jobAt(const Source& source, const State& state, JobId id) {
  if (const Job* job = state.jobs.find(id)) {
    return *job;
  }
  const Position submitted = submissionOf(source, id);
  const Departures departures = lastDepartures(source, id, state.cluster.position, isA<JobEnded>);
  if (departures.jobs.empty() && id <= state.cluster.lastJob) {
    // It ended before the log's start.
    if (auto job = source.archivedJob(id); job && job->age <= source.start()) {
      return std::move(*job);
    }
    throw ProgramError(kExitFailed, concat("the events that ended job ", id, " have been pruned"));
  }
  if (departures.jobs.empty()) {
    throw ProgramError(kExitFailed, concat("job ", id, " is submitted later, at position ",
                                           submitted, "; this is ", state.cluster.position));
  }
  return *departures.jobs.front();
}

Gang gangAt(const Source& source, const State& state, const Job& job, TaskId task) {
  if (const Gang* gang = findGang(job, task)) {
    return *gang;
  }
  const auto isItsEnd = [task](const Event& event) {
    const auto* ended = std::get_if<GangEnded>(&event.body);
    return ended != nullptr && ended->task == task;
  };
  const Departures departures =
      contains(job.waitingTasks, task)
          ? Departures()
          : lastDepartures(source, job.id, state.cluster.position, isItsEnd);
  if (!departures.tasks.empty()) {
    return departures.tasks.front().gang;
  }
  const bool hasEnded = contains(job.finishedTasks, task) || contains(job.failedTasks, task);
  return (hasEnded ? source.archivedTask(job.id, task) : std::nullopt).value_or(Gang{.task = task});
}

Explanation explainAt(const Source& source, const State& state, std::optional<Micros> time,
                      JobId id, std::optional<TaskId> task) {
  const Job job = jobAt(source, state, id);
  if (const auto refusal = refuseTask(job, task)) {
    throw ProgramError(kExitFailed, refusal->message, refusal->hint);
  }
  const auto gang =
      task && specOf(job).array ? std::optional(gangAt(source, state, job, *task)) : std::nullopt;
  return explain(state, job, gang ? &*gang : nullptr, logClockAt(source, state.cluster, time));
}

Position firstWithJob(const Source& source, Position after, JobId id, const std::string& goal) {
  const auto isReached = goalNamed(goal);
  if (!isReached) {
    const Refusal refusal = noSuchGoal(goal);
    throw ProgramError(kExitUsage, refusal.message, refusal.hint);
  }
  const auto found = firstCommand(source, std::max(after, submissionOf(source, id) - 1),
                                  [&](const State& state, const Departures& departures) {
                                    const Job* job = state.jobs.find(id);
                                    for (const Shared<Job>& ended : departures.jobs) {
                                      job = job == nullptr && ended->id == id ? &*ended : job;
                                    }
                                    return job != nullptr && isReached(*job);
                                  });
  return foundOrRefused(found, concat("job ", id), goal, after,
                        concat("`events --job ", id, "` lists what became of it."));
}

Position firstWithNode(const Source& source, Position after, const std::string& node,
                       const std::string& goal) {
  const std::vector<std::string> states{"ready",       "draining", "disabled",
                                        "unreachable", "lost",     "quarantined"};
  if (!isAmong(goal, states)) {
    throw ProgramError(kExitUsage, concat(inQuotes(goal), " is no state of a node"),
                       concat("The states are: ", joined(states), "."));
  }
  bool hasJoined = false;
  const auto found = firstCommand(source, after, [&](const State& state, const Departures&) {
    hasJoined = state.cluster.nodes.contains(node);
    return hasJoined && stateNameOf(state.node(node)) == goal;
  });
  if (!hasJoined && after < source.end()) {
    throw ProgramError(kExitFailed, concat("the log has no node ", inQuotes(node)));
  }
  return foundOrRefused(found, "node " + node, goal, after,
                        concat("`events --node ", node, "` lists what became of it."));
}

}  // namespace rota
