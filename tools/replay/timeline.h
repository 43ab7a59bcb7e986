#pragma once

// Jobs and nodes as rows of bars, and the two forms in which they are written.

#include <iosfwd>
#include <set>

#include "tools/replay/periods.h"

namespace rota {

enum class Tone : std::uint8_t { waiting, held, running, finished, failed, stopped, away };

struct Bar {
  Micros from = 0;
  Micros to = 0;
  Tone tone = Tone::running;
  std::string label;
  std::vector<std::pair<const char*, std::string>> facts;
};

struct Row {
  std::string name;

  /// The bars of a lane do not overlap, and are in order.
  std::vector<std::vector<Bar>> lanes;

  /// When a node took no work.
  std::vector<Bar> outages;
};

struct Timeline {
  Point from;
  Point to;
  std::vector<Row> jobs;
  std::vector<Row> nodes;
};

struct TimelineQuery {
  // Empty: all. With jobs, only their nodes are shown, and with nodes only their jobs.
  std::set<JobId> jobs{};
  std::set<std::string> nodes{};

  std::size_t mostBars = 0;
};

/// Throws ProgramError as soon as there are too many bars.
Timeline timelineOf(const History& history, const Window& window, const TimelineQuery& query);

/// The Trace Event Format, which Perfetto and chrome://tracing open.
void writeTrace(const Timeline& timeline, std::ostream& out);

/// A Gantt chart that needs no other file and no script.
void writeSvg(const Timeline& timeline, std::ostream& out);
void writeHtml(const Timeline& timeline, std::ostream& out);

}  // namespace rota
