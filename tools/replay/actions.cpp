#include "tools/replay/actions.h"

#include <unistd.h>

#include <iostream>

#include "core/describe.h"
#include "core/job.h"
#include "core/replay.h"
#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "tools/common/cluster_text.h"
#include "tools/common/event_text.h"
#include "tools/common/job_text.h"
#include "tools/common/program.h"
#include "tools/replay/difference.h"
#include "tools/replay/export_file.h"
#include "tools/replay/past.h"
#include "tools/replay/report.h"
#include "tools/replay/verify.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMostBarsInChart = 20'000;
constexpr std::size_t kMostBarsInTrace = 2'000'000;

template <typename Record, typename Describe>
int printRecord(const ReplayOptions& options, const Record& record, Describe describe) {
  std::cout << (options.json ? printable(toJson(record)) + "\n"
                             : describe(record, Palette(STDOUT_FILENO)));
  return kExitDone;
}

std::optional<Micros> timeOf(const std::optional<Moment>& moment, Micros Moment::* which) {
  return moment && !moment->position ? std::optional((*moment).*which) : std::nullopt;
}

Position endOfCommandAt(const Source& source, const std::optional<Moment>& moment) {
  const Position asked = positionAt(source, moment);
  const Position position = lastEventOfCommand(source, asked);
  if (position != asked) {
    printWarning(concat("event ", asked, " is part of a command that ends at position ", position),
                 "This is the state there; the controller showed none in between.");
  }
  if (position == 0 && source.end() > 0 && timeOf(moment, &Moment::latest)) {
    printWarning(concat("the log begins later, at ", timeText(eventAt(source, 1).time)));
  }
  return position;
}

void requireInOrder(const Source& source, const ReplayOptions& options) {
  const auto since = timeOf(options.since, &Moment::earliest);
  const auto until = timeOf(options.until, &Moment::latest);
  if (since && until ? *since > *until
                     : positionBefore(source, options.since) > positionAt(source, options.until)) {
    throw ProgramError(kExitUsage, "the first moment is after the second");
  }
}

Window windowOf(const Source& source, const ReplayOptions& options) {
  requireInOrder(source, options);
  Window window{.after = positionBefore(source, options.since),
                .last = lastEventOfCommand(source, positionAt(source, options.until)),
                .from = timeOf(options.since, &Moment::earliest)};
  while (window.after > source.start() && eventAt(source, window.after).continued) {
    --window.after;
  }
  // What came after the last event is not known.
  if (window.last < source.end()) {
    window.to = timeOf(options.until, &Moment::latest);
  }
  return window;
}

Position positionOfGoal(const Source& source, const ReplayOptions& options) {
  const EventQuery& about = options.about;
  if (about.job.has_value() == about.node.has_value() || options.at) {
    throw ProgramError(kExitUsage, "--until takes either --job or --node, and no --at",
                       "Such as: state DIR --job 12 --until running");
  }
  const Position after = positionBefore(source, options.since);
  return about.job ? firstWithJob(source, after, *about.job, *options.goal)
                   : firstWithNode(source, after, *about.node, *options.goal);
}

/// Without the other nodes, and the jobs that have no pod there.
void narrowToNode(const State& state, const std::string& name, StateStatus& status) {
  std::erase_if(status.nodes, [&name](const NodeStatus& node) { return node.name != name; });
  if (status.nodes.empty()) {
    throw ProgramError(
        kExitFailed, concat("there is no node ", inQuotes(name), " at position ", status.position));
  }
  std::set<JobId> there;
  for (const AttemptKey& key : state.index.capacity.room(name).attempts) {
    there.insert(key.job);
  }
  std::erase_if(status.jobs,
                [&there](const JobStatus& job) { return !there.contains(job.summary.id); });
}

}  // namespace

int printEvents(const ReplayOptions& options) {
  Source source(options.source);
  requireInOrder(source, options);
  const Position after = positionBefore(source, options.since);
  const Position last = positionAt(source, options.until);
  const State start = replay(source, after).state;
  EventFilter filter(options.about, start);
  EventText text;
  start.jobs.scan(0, [&text](const Job& job) {
    text.addJob(job.id, specOf(job));
    return true;
  });
  if (options.about.job) {
    submissionOf(source, *options.about.job);  // Throws if there is no such job.
  }
  if (isatty(STDOUT_FILENO) != 0) {
    source.hideProgress();
  }
  source.scanEvents(after, options.about.job, [&](const Event& event) {
    if (filter.passes(event) && event.position <= last) {
      std::cout << (options.json ? printable(toJson(event)) : text.of(event)) << '\n';
    } else {
      text.skip(event);
    }
    return std::cout.good() && event.position < last;
  });
  return kExitDone;
}

int printState(const ReplayOptions& options) {
  if (options.since && !options.goal) {
    throw ProgramError(kExitUsage, "--since goes with --until", "For one moment, give --at.");
  }
  const Source source(options.source);
  const Position position =
      options.goal ? positionOfGoal(source, options) : endOfCommandAt(source, options.at);
  const State state = replay(source, position).state;
  StateStatus status = statusOf(state);
  if (options.about.node) {
    narrowToNode(state, *options.about.node, status);
  }
  if (!options.about.job) {
    return printRecord(options, status, stateText);
  }
  status.jobs = {statusOf(state, jobAt(source, state, *options.about.job))};
  return printRecord(options, status, [](const StateStatus& shown, const Palette& palette) {
    return concat("At ", pointText({shown.position, shown.time}), "\n\n",
                  jobText(shown.jobs.front(), palette));
  });
}

int printWhy(const ReplayOptions& options) {
  const Source source(options.source);
  const State state = replay(source, endOfCommandAt(source, options.at)).state;
  const auto task = options.about.task;
  return printRecord(
      options,
      explainAt(source, state, timeOf(options.at, &Moment::earliest), *options.about.job, task),
      [task](const Explanation& why, const Palette& palette) {
        return explanationText(why, palette, task);
      });
}

int printDifference(const ReplayOptions& options) {
  const Source source(options.source);
  const Position from = endOfCommandAt(source, options.since);
  const Position to = endOfCommandAt(source, options.until);
  if (from > to) {
    throw ProgramError(kExitUsage, "the first moment is after the second");
  }
  return printRecord(options, differenceOf(source, from, to), differenceText);
}

int printDigest(const ReplayOptions& options) {
  const Source source(options.source);
  const State state = replay(source, positionAt(source, options.at)).state;
  const std::string digest = digestOf(state.snapshot());
  if (options.json) {
    std::cout << R"({"position":)" << state.cluster.position << R"(,"digest":")" << digest
              << "\"}\n";
  } else {
    std::cout << digest << '\n';
  }
  return kExitDone;
}

int printTimeline(const ReplayOptions& options) {
  const bool isTrace = options.format.empty() || options.format == "perfetto";
  if (options.json && !isTrace) {
    throw ProgramError(kExitUsage, "--json is the trace for Perfetto, and no " + options.format);
  }
  const Source source(options.source);
  TimelineQuery query = options.rows;
  query.mostBars = isTrace ? kMostBarsInTrace : kMostBarsInChart;
  const auto write = isTrace ? writeTrace : options.format == "svg" ? writeSvg : writeHtml;
  write(timelineOf(source, windowOf(source, options), query), std::cout);
  return kExitDone;
}

int printReport(const ReplayOptions& options) {
  const Source source(options.source);
  return printRecord(options, reportOn(source, windowOf(source, options)), reportText);
}

int printExport(const ReplayOptions& options) {
  Source source(options.source);
  if (isatty(STDOUT_FILENO) != 0) {
    source.hideProgress();
  }
  writeExport(source, lastEventOfCommand(source, positionAt(source, options.until)), options.masks,
              std::cout);
  return kExitDone;
}

int printVerdict(const ReplayOptions& options) {
  const Source source(options.source);
  const Verified found = verify(source);
  if (options.json) {
    std::cout << R"({"position":)" << source.end() << R"(,"start":)" << source.start()
              << R"(,"snapshots":)" << found.snapshots << R"(,"archivedJobs":)"
              << found.archivedJobs << R"(,"archivedTasks":)" << found.archivedTasks
              << R"(,"digest":")" << found.digest << "\"}\n";
    return kExitDone;
  }
  std::cout << "ok: " << counted(found.events, "event");
  if (source.start() > 0) {
    std::cout << " after position " << source.start();
  }
  if (source.store() != nullptr) {
    std::cout << ", " << counted(found.snapshots, "snapshot") << ", "
              << counted(found.archivedJobs, "archived job") << ", "
              << counted(found.archivedTasks, "archived task");
  }
  std::cout << "; digest " << found.digest << '\n';
  return kExitDone;
}

}  // namespace rota
