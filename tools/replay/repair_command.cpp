#include "tools/replay/repair_command.h"

#include <fstream>
#include <iostream>

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "store/repair.h"
#include "store/stored_history.h"
#include "tools/common/terminal.h"
#include "tools/replay/schema/answers.h"

namespace rota {
namespace {

constexpr const char* kSetAsideName = "unused-events.jsonl";

struct RepairOptions {
  std::filesystem::path home;
  std::filesystem::path target;
  bool json = false;
};

std::vector<Span> spansOf(const std::vector<Repair::Span>& spans) {
  std::vector<Span> all(spans.size());
  std::ranges::transform(spans, all.begin(), [](auto span) { return Span{span.first, span.last}; });
  return all;
}

std::vector<Span> spansOf(const std::set<JobId>& jobs) {
  std::vector<Span> all;
  for (const JobId job : jobs) {
    if (all.empty() || all.back().last + 1 != job) {
      all.push_back({job});
    }
    all.back().last = job;
  }
  return all;
}

std::string lossText(const char* what, const std::vector<Span>& spans) {
  std::vector<std::string> parts(spans.size());
  std::ranges::transform(spans, parts.begin(), [](const Span& span) {
    return span.first == span.last ? concat(span.first) : concat(span.first, "-", span.last);
  });
  return parts.empty() ? "" : concat("  ", what, ": ", joined(parts), "\n");
}

std::string repairText(const RepairOutcome& outcome, const std::filesystem::path& target) {
  std::string losses =
      lossText("events that cannot be read", outcome.unreadableEvents) +
      lossText(concat("events that are cut off by that, now in ", kSetAsideName).c_str(),
               outcome.unusedEvents) +
      (outcome.knowsEnd ? ""
                        : "  perhaps later events: nothing says how far the log was synced\n") +
      lossText("jobs", outcome.lostJobs) +
      lossText("jobs, unless retention pruned them or a restore skipped them", outcome.absentJobs) +
      lossText("the last events of jobs", outcome.rewoundJobs) +
      lossText("the variables of jobs, which should be submitted anew",
               outcome.jobsWithoutEnvironment);
  if (!outcome.unreadableEvents.empty() && outcome.unreadableEvents.back().last > outcome.end) {
    losses += concat("  any job or change that came after position ", outcome.end, "\n");
  }
  for (const std::string& secret : outcome.lostSecrets) {
    losses += concat("  ", printable(secret), "\n");
  }
  if (!outcome.badFiles.empty()) {
    losses += concat("  part or all of the files ", printable(joined(outcome.badFiles)), "\n");
  }
  return concat("saved the state at position ", outcome.end, ", and ",
                counted(outcome.end - outcome.start, "event"), " up to it, in ",
                printable(target.string()), "\n",
                losses.empty() ? "nothing is known to be lost\n" : "lost:\n" + losses);
}

void requireNewTarget(const RepairOptions& options) {
  namespace fs = std::filesystem;
  try {
    requireStore(options.home);
  } catch (const NoStore& error) {
    throw ProgramError(kExitUsage, error.what(), "Give the directory that rotad has as --home.");
  }
  const fs::path within = fs::weakly_canonical(fs::absolute(options.target))
                              .lexically_relative(fs::canonical(options.home));
  if (*within.begin() != "..") {
    throw ProgramError(kExitUsage, concat(options.target.string(), " is within the damaged home"),
                       "A repair writes nothing there. Name a directory beside it.");
  }
  if (fs::exists(options.target) &&
      !(fs::is_directory(options.target) && fs::is_empty(options.target))) {
    throw ProgramError(kExitFailed,
                       concat(options.target.string(), " exists, and is not an empty directory"));
  }
}

int repair(const RepairOptions& options) {
  requireNewTarget(options);
  std::ofstream setAside;
  setAside.exceptions(std::ios::failbit | std::ios::badbit);
  const Repair done = repairStore(options.home, options.target, [&](const Event& event) {
    if (!setAside.is_open()) {
      setAside.open(options.target / kSetAsideName);
    }
    setAside << printable(toJson(event)) << '\n';
  });
  setAside.flush();
  const RepairOutcome outcome{done.start,
                              done.end,
                              done.knowsEnd,
                              spansOf(done.unreadable),
                              spansOf(done.unusable),
                              spansOf(done.lostJobs),
                              spansOf(done.rewoundJobs),
                              spansOf(done.jobsWithoutEnvironment),
                              done.lostSecrets,
                              done.badFiles,
                              spansOf(done.absentJobs)};
  std::cout << (options.json ? printable(toJson(outcome)) + "\n"
                             : repairText(outcome, options.target));
  printNote(concat("`rota restore --home ", options.home.string(), " ", options.target.string(),
                   "` puts it in place"));
  return kExitDone;
}

}  // namespace

Command repairCommand() {
  const auto options = std::make_shared<RepairOptions>();
  return {
      .name = "repair",
      .summary = "Write what can be saved of a damaged home to a new directory, and list the rest",
      .details = "Stop its controller first. It needs room for two copies of the store.",
      .flags = {{"--json", "", "Print JSON", into(options->json)}},
      .operands = {{"DIR", "The damaged home, which is left as it is", into(options->home)},
                   {"NEW", "A new or empty directory", into(options->target)}},
      .examples = {"rota-replay repair /var/lib/rota /var/lib/rota-repaired"},
      .run = [options] { return repair(*options); }};
}

}  // namespace rota
