#pragma once

// What each of the commands does. They print, and return an exit code.

#include "tools/replay/event_filter.h"
#include "tools/replay/moment.h"
#include "tools/replay/timeline.h"

namespace rota {

struct ReplayOptions {
  std::filesystem::path source;
  bool json = false;

  std::optional<Moment> at;
  std::optional<Moment> since;
  std::optional<Moment> until;

  EventQuery about;
  std::optional<std::string> goal;
  TimelineQuery rows;
  std::string format;
  bool masks = false;
};

int printEvents(const ReplayOptions& options);
int printState(const ReplayOptions& options);
int printWhy(const ReplayOptions& options);
int printDifference(const ReplayOptions& options);
int printDigest(const ReplayOptions& options);
int printTimeline(const ReplayOptions& options);
int printReport(const ReplayOptions& options);
int printExport(const ReplayOptions& options);
int printVerdict(const ReplayOptions& options);

}  // namespace rota
