#pragma once

// A stretch of the log as periods of wall time, for the timeline and the report.

#include "core/log.h"
#include "tools/replay/schema/answers.h"

namespace rota {

struct Period {
  Micros from = 0;
  Micros to = 0;
  bool isOpen = false;  // It goes on past the window.

  Micros length() const { return to - from; }
};

/// A job's time in one state. One that has ended has a last period, of no length.
struct JobPeriod : Period {
  JobId job = 0;
  Shared<Submission> submission;
  JobState state = JobState::queued;
  std::string_view cause;  // Why it is queued, unless that is for room.

  bool waitsForRoom() const { return state == JobState::queued && cause.empty(); }
};

/// A node's time in one state and of one size.
struct NodePeriod : Period {
  std::string node;
  std::string state;  // As `rota nodes` shows it.
  Resources capacity;
};

enum class Fate : std::uint8_t { counted, wasted, undecided };

/// A pod's run, by its node's clock as far as the log allows. Of no length if it never started.
struct PodPeriod : Period {
  const Pod* pod = nullptr;
};

/// One attempt of a gang. What it points to lasts only for the call.
struct GangRun {
  const Job* job = nullptr;
  const Gang* gang = nullptr;
  std::vector<PodPeriod> pods;
  Fate fate = Fate::undecided;

  // If it is wasted.
  Reason reason = Reason::none;
  const Pod* culprit = nullptr;
};

/// Hears of each period as it ends, and of the open ones last.
class PeriodSink {
 public:
  virtual ~PeriodSink() = default;
  virtual void add(const JobPeriod& period) = 0;
  virtual void add(const NodePeriod& period) = 0;
  virtual void add(const GangRun& run) = 0;
};

/// The events above `after` and up to `last`, both of which end a command.
struct Window {
  Position after = 0;
  Position last = 0;

  // Where the user gave times, which lie between events.
  std::optional<Micros> from{};
  std::optional<Micros> to{};
};

/// Returns where the periods begin and end.
std::pair<Point, Point> tracePeriods(const History& history, const Window& window,
                                     PeriodSink& sink);

}  // namespace rota
