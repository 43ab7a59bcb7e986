#include "tools/replay/commands.h"

#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "plugins/this_machine.h"
#include "tools/replay/actions.h"

namespace rota {
namespace {

Moment momentFrom(const std::string& text) { return parseMoment(text, wallMicros()); }

JobId jobFrom(const std::string& text) { return parseCount(text); }

TaskId taskFrom(const std::string& text) {
  return static_cast<TaskId>(parseCountUpTo(text, UINT32_MAX));
}

constexpr const char* kMoments =
    "A MOMENT is a position, or a time: \"2026-03-01 09:30\" in local time, 2026-03-01T09:30:00Z, "
    "or \"10m ago\".";

/// What several commands take, and where they put it.
struct Common {
  std::shared_ptr<ReplayOptions> held = std::make_shared<ReplayOptions>();
  ReplayOptions& options = *held;

  Operand source{"DIR", "A controller's home, stopped, running or copied; or a file from `export`",
                 into(options.source)};
  Flag json{"--json", "", "Print JSON", into(options.json)};
  Flag at{"--at", "MOMENT", "Just after this (default: the last event)",
          into(options.at, momentFrom)};
  Flag since{"--since", "MOMENT", "From this on", into(options.since, momentFrom)};
  Flag until{"--until", "MOMENT", "Up to this, and with it", into(options.until, momentFrom)};
  Flag job{"--job", "JOB", "Only this job", into(options.about.job, jobFrom)};
  Flag task{"--task", "TASK", "Only this task of an array", into(options.about.task, taskFrom)};
  Flag node{"--node", "NODE", "Only this node, and what ran there", into(options.about.node)};

  std::function<int()> run(int (*action)(const ReplayOptions&)) const {
    return [action, options = held] { return action(*options); };
  }
};

Command eventsCommand(const Common& common) {
  EventQuery& about = common.options.about;
  const Take types = [&about](const std::string& names) {
    for (const std::string_view name : split(names, ',')) {
      about.types.insert(eventTypeNamed(name));
    }
  };
  return {.name = "events",
          .summary = "Print the log, one event a line",
          .details = concat("An event must pass every filter. ", kMoments),
          .flags = {common.job,
                    common.task,
                    {"--pod", "POD", "Only pods of this name, such as worker-0", into(about.pod)},
                    common.node,
                    {"--endpoint", "ENDPOINT", "Only endpoints of this id, name or kind",
                     into(about.endpoint)},
                    {"--user", "USER", "Only this user's jobs and deeds", into(about.user)},
                    {"--type", "TYPE,...", "Only these types, such as NodeLost", types},
                    common.since,
                    common.until,
                    common.json},
          .operands = {common.source},
          .examples = {"rota-replay events DIR --job 12",
                       "rota-replay events DIR --node n3 --since '2h ago'",
                       "rota-replay events DIR --type NodeLost,NodeJoined --json"},
          .run = common.run(printEvents)};
}

Command stateCommand(const Common& common) {
  return {
      .name = "state",
      .summary = "Show the nodes and unfinished jobs as they were",
      .details = concat(kMoments, " A position inside a command gives the state at its end."),
      .flags = {common.at,
                common.job,
                common.node,
                {"--until", "STATE", "When that job or node first has this state or condition",
                 into(common.options.goal)},
                {"--since", "MOMENT", "Where --until begins to look", common.since.take},
                common.json},
      .operands = {common.source},
      .examples = {"rota-replay state DIR --at 340", "rota-replay state DIR --at '10m ago' --json",
                   "rota-replay state DIR --job 12 --until running",
                   "rota-replay state DIR --node n3 --until lost"},
      .run = common.run(printState)};
}

Command timelineCommand(const Common& common) {
  TimelineQuery& rows = common.options.rows;
  return {.name = "timeline",
          .summary = "Write a trace for Perfetto, or a chart of jobs on nodes",
          .details = kMoments,
          .flags = {{"--format",
                     "FORMAT",
                     "perfetto (the default), svg or html",
                     into(common.options.format),
                     {"perfetto", "svg", "html"}},
                    {"--job", "JOB", "Only this job and its nodes; may be repeated",
                     [&rows](const std::string& text) { rows.jobs.insert(jobFrom(text)); }},
                    {"--node", "NODE", "Only this node and its jobs; may be repeated",
                     [&rows](const std::string& name) { rows.nodes.insert(name); }},
                    common.since,
                    common.until,
                    {"--json", "", "The same as --format perfetto", common.json.take}},
          .operands = {common.source},
          .examples = {"rota-replay timeline DIR > trace.json",
                       "rota-replay timeline DIR --since '6h ago' --format html > chart.html"},
          .run = common.run(printTimeline)};
}

}  // namespace

std::vector<Command> historyCommands() {
  const Common common;
  return {
      eventsCommand(common),
      stateCommand(common),
      {.name = "why",
       .summary = "Say why a job waited, ran or had ended, as `rota why` would have",
       .details = kMoments,
       .flags = {common.at, common.task, common.json},
       .operands = {{"JOB", "A job's id", common.job.take}, common.source},
       .examples = {"rota-replay why 12 DIR --at '2026-03-01 09:30'"},
       .run = common.run(printWhy)},
      {.name = "diff",
       .summary = "Show what changed from one moment to another",
       .details = kMoments,
       .flags = {common.json},
       .operands = {{"FROM", "A MOMENT", common.since.take},
                    {"TO", "A later one", common.until.take},
                    common.source},
       .examples = {"rota-replay diff 300 340 DIR", "rota-replay diff '1h ago' '0s ago' DIR"},
       .run = common.run(printDifference)},
      timelineCommand(common),
      {.name = "report",
       .summary = "Sum up waits, utilisation, goodput and failures",
       .details = kMoments,
       .flags = {common.since, common.until, common.json},
       .operands = {common.source},
       .examples = {"rota-replay report DIR --since '7d ago'"},
       .run = common.run(printReport)},
      {.name = "export",
       .summary = "Write the log as JSON lines, which each command here reads back",
       .details = concat("It holds no variables, keys or output. ", kMoments),
       .flags = {{"--mask", "", "Put stand-ins for names, commands, paths and messages",
                  into(common.options.masks)},
                 common.until,
                 {"--json", "", "Changes nothing", common.json.take}},
       .operands = {common.source},
       .examples = {"rota-replay export DIR --mask > log.jsonl", "rota-replay why 12 log.jsonl"},
       .run = common.run(printExport)},
      {.name = "digest",
       .summary = "Print what `rota status --digest` gave at a position",
       .details = concat("Digests can be compared within one build of Rota. ", kMoments),
       .flags = {common.at, common.json},
       .operands = {common.source},
       .examples = {"rota-replay digest DIR --at 340"},
       .run = common.run(printDigest)},
      {.name = "verify",
       .summary = "Check that the log is whole and keeps the promises, and that all else agrees",
       .details = "Replays every event, checks the promises and the state's invariants, and "
                  "compares each snapshot and the archive with the result. Exits 1 at the first "
                  "fault, and names its position.",
       .flags = {common.json},
       .operands = {common.source},
       .examples = {"rota-replay verify DIR"},
       .run = common.run(printVerdict)}};
}

}  // namespace rota
