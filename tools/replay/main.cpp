#include <unistd.h>

#include <iostream>

#include "core/describe.h"
#include "core/replay.h"
#include "core/wording.h"
#include "plugins/formats/json.h"
#include "plugins/formats/quantity.h"
#include "tools/common/command_line.h"
#include "tools/common/event_text.h"
#include "tools/common/status_text.h"
#include "tools/replay/verify.h"

namespace rota {
namespace {

struct Options {
  std::filesystem::path home;
  std::optional<JobId> job;
  std::optional<Position> at;
  bool json = false;
};

std::unique_ptr<StoredHistory> openHome(const std::filesystem::path& home) {
  if (!std::filesystem::is_directory(home)) {
    throw ProgramError(kExitUsage, concat(home.string(), " is not a directory"),
                       "Give the directory that rotad has as --home, or a copy of it.");
  }
  try {
    return openHistory(home);
  } catch (const NoStore& error) {
    throw ProgramError(kExitUsage, error.what(),
                       std::filesystem::exists(home / "FORMAT")
                           ? "This is the store itself. Give the directory above it."
                           : "Give the directory that rotad has as --home, or a copy of it.");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::permission_denied) {
      throw;
    }
    throw ProgramError(kExitFailed, error.what(),
                       "Only the controller's own account and root can read its store.");
  }
}

Position positionOf(const Options& options, const StoredHistory& history) {
  const Position end = history.end();
  if (options.at.value_or(end) > end) {
    throw ProgramError(kExitFailed,
                       concat("position ", *options.at, " is past the log's end, at ", end),
                       "Leave --at out for the latest state.");
  }
  return options.at.value_or(end);
}

/// Of the command that wrote the event at `position`.
Position lastEventOfCommand(const History& history, Position position) {
  if (position > 0) {
    history.scanEvents(position - 1, std::nullopt, [&position](const Event& event) {
      position = event.position;
      return event.continued;
    });
  }
  return position;
}

int printEvents(const Options& options) {
  bool found = false;
  EventText text;
  openHome(options.home)->scanEvents(0, options.job, [&](const Event& event) {
    found = true;
    std::cout << (options.json ? printable(toJson(event)) : text.of(event)) << '\n';
    return std::cout.good();
  });
  if (options.job && !found) {
    throw ProgramError(kExitFailed, concat("the log has no job ", *options.job),
                       "Leave --job out for the events of all jobs.");
  }
  return kExitDone;
}

int printState(const Options& options) {
  const auto history = openHome(options.home);
  const Position asked = positionOf(options, *history);
  // Describing a state relies on its invariants, which hold only between commands.
  const Position position = lastEventOfCommand(*history, asked);
  if (position != asked) {
    printWarning(concat("event ", asked, " is part of a command that ends at position ", position),
                 "This is the state there; the controller showed none in between.");
  }
  const StateStatus status = statusOf(replay(*history, position).state);
  std::cout << (options.json ? printable(toJson(status)) + "\n"
                             : stateText(status, Palette(STDOUT_FILENO)));
  return kExitDone;
}

int printDigest(const Options& options) {
  const auto history = openHome(options.home);
  const State state = replay(*history, positionOf(options, *history)).state;
  const std::string digest = digestOf(state.snapshot());
  if (options.json) {
    std::cout << R"({"position":)" << state.cluster.position << R"(,"digest":")" << digest
              << "\"}\n";
  } else {
    std::cout << digest << '\n';
  }
  return kExitDone;
}

int printVerdict(const Options& options) {
  const Verified found = verify(*openHome(options.home));
  if (options.json) {
    std::cout << R"({"position":)" << found.events << R"(,"snapshots":)" << found.snapshots
              << R"(,"archivedJobs":)" << found.archivedJobs << R"(,"archivedTasks":)"
              << found.archivedTasks << R"(,"digest":")" << found.digest << "\"}\n";
  } else {
    std::cout << "ok: " << counted(found.events, "event") << ", "
              << counted(found.snapshots, "snapshot") << ", "
              << counted(found.archivedJobs, "archived job") << ", "
              << counted(found.archivedTasks, "archived task") << "; digest " << found.digest
              << '\n';
  }
  return kExitDone;
}

Command programOf(Options& options) {
  const auto number = [](const std::string& text) -> std::uint64_t { return parseCount(text); };
  const Operand home{"DIR", "A controller's home: stopped, running or copied", into(options.home)};
  const Flag json{"--json", "", "Print JSON", into(options.json)};
  const Flag job{"--job", "JOB", "Only this job's", into(options.job, number)};
  const Flag at{"--at", "POSITION", "Just after this event (default: the last)",
                into(options.at, number)};
  return {
      .name = "rota-replay",
      .summary = "Read a controller's history from its home, without changing it",
      .examples = {"rota-replay events ~/.local/state/rota --job 12",
                   "rota-replay state ~/.local/state/rota --at 340",
                   "rota-replay verify ~/.local/state/rota"},
      .subcommands = {
          {.name = "events",
           .summary = "Print the log, one event a line",
           .flags = {job, json},
           .operands = {home},
           .examples = {"rota-replay events DIR --job 12",
                        "rota-replay events DIR --json > log.jsonl"},
           .run = [&] { return printEvents(options); }},
          {.name = "state",
           .summary = "Show the nodes and unfinished jobs as they were at a position",
           .details = "A position inside a command gives the state after its last event.",
           .flags = {at, json},
           .operands = {home},
           .examples = {"rota-replay state DIR", "rota-replay state DIR --at 340 --json"},
           .run = [&] { return printState(options); }},
          {.name = "digest",
           .summary = "Print what `rota status --digest` gave at a position",
           .details = "Digests can be compared within one build of Rota.",
           .flags = {at, json},
           .operands = {home},
           .examples = {"rota-replay digest DIR --at 340"},
           .run = [&] { return printDigest(options); }},
          {.name = "verify",
           .summary = "Check that the log is whole, and that all else agrees with it",
           .details = "Replays every event, checks the state's invariants, and compares each "
                      "snapshot and the archive with the result. Exits 1 at the first fault, and "
                      "names its position.",
           .flags = {json},
           .operands = {home},
           .examples = {"rota-replay verify DIR"},
           .run = [&] { return printVerdict(options); }}}};
}

}  // namespace
}  // namespace rota

int main(int argc, char** argv) {
  return rota::runProgram(argc, argv, [](const rota::Arguments& arguments) {
    rota::Options options;
    return rota::runCommand(rota::programOf(options), arguments);
  });
}
