#include <unistd.h>

#include <iostream>
#include <limits>

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "plugins/formats/quantity.h"
#include "plugins/this_machine.h"
#include "tools/common/event_text.h"
#include "tools/common/job_text.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/job_output.h"

namespace rota {
namespace {

struct ListOptions : CommonOptions {
  ListRequest request;
  std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
  bool idsOnly = false;
};

// Prints each page as it comes, so that a long history costs no memory.
int list(const ListOptions& options) {
  Client client(briefly(options));
  const Micros now = wallMicros();
  ListRequest request = options.request;
  Table table = jobTable();
  std::uint64_t shown = 0;
  for (bool more = true; more && shown < options.limit;) {
    request.limit = std::min<std::uint64_t>(request.limit, options.limit - shown);
    const ListReply page = client.list(request);
    for (const JobSummary& job : page.jobs) {
      if (options.json) {
        std::cout << (shown == 0 ? "[" : ",\n ") << printable(toJson(job));
      } else if (options.idsOnly) {
        std::cout << job.id << '\n';
      } else {
        table.add(jobRow(job, now));
      }
      ++shown;
    }
    more = page.next.has_value();
    request.after = page.next.value_or(0);
    if (!options.json && !options.idsOnly && (shown > 0 || !more)) {
      std::cout << table.text(Palette(STDOUT_FILENO));
      table.clear();
    }
    checkOutput();
  }
  if (options.json) {
    std::cout << (shown == 0 ? "[]\n" : "]\n");
  }
  return kExitDone;
}

struct JobOptions : CommonOptions {
  JobRequest request;
};

int show(const JobOptions& options) {
  const JobStatus job = Client(briefly(options)).show(options.request).job;
  std::cout << (options.json ? printable(toJson(job)) + "\n"
                             : jobText(job, Palette(STDOUT_FILENO)));
  return kExitDone;
}

int why(const JobOptions& options) {
  const Explanation why = Client(briefly(options)).why(options.request).explanation;
  std::cout << (options.json ? printable(toJson(why)) + "\n"
                             : explanationText(why, Palette(STDOUT_FILENO), options.request.task));
  return kExitDone;
}

Command aboutOneJob(Command command, int (*action)(const JobOptions&)) {
  const auto options = std::make_shared<JobOptions>();
  command.flags = {taskFlag(options->request.task, "One task of an array"), jsonFlag(*options),
                   homeFlag(*options)};
  command.operands = {{"JOB", "The job's id", into(options->request.job, parseJobId)}};
  command.run = [options, action] { return action(*options); };
  return command;
}

struct EventsOptions : CommonOptions {
  WatchRequest request;
  bool follow = false;
};

int events(const EventsOptions& options) {
  Client client(options.follow ? patiently(options) : briefly(options));
  WatchRequest request = options.request;
  EventText text;
  bool jobEnded = false;
  WatchReply page = client.watch(request);
  if (page.start > request.after) {
    printNote(concat("the events up to position ", page.start, " have been pruned"));
    request.after = page.start;
  }
  // The events that would tell these may be among those that are skipped.
  if (request.job && request.after > 0) {
    const JobStatus job = client.show({.job = *request.job}).job;
    jobEnded = job.summary.endedAt.has_value();
    text.addJob(*request.job, job.spec);
  }
  for (;; page = client.watch(request)) {
    for (const Event& event : page.events) {
      std::cout << (options.json ? printable(toJson(event)) : text.of(event)) << '\n';
      // An ended job may have more events, such as an insight's.
      jobEnded = request.job && !std::holds_alternative<JobRetried>(event.body) &&
                 (jobEnded || std::holds_alternative<JobEnded>(event.body));
    }
    checkOutput();
    if (page.events.empty() && (!options.follow || jobEnded)) {
      return kExitDone;
    }
    request.after = page.position;
    request.wait = options.follow && !jobEnded;
  }
}

struct LogsOptions : CommonOptions {
  OutputSelection selection;
};

int logs(const LogsOptions& options) {
  OutputSelection selection = options.selection;
  selection.json = options.json;
  Client client(selection.follow ? patiently(options) : briefly(options));
  return printOutput(client, selection) ? kExitDone : kExitFailed;
}

}  // namespace

Command listCommand() {
  const auto options = std::make_shared<ListOptions>();
  ListRequest& request = options->request;
  return {
      .name = "list",
      .summary = "List unfinished jobs, or all of them",
      .flags = {{"-a,--all", "", "Ended jobs too", into(request.all)},
                {"--user", "USER", "Only this owner's", into(request.owner)},
                {"--queue", "QUEUE", "Only in this queue", into(request.queue)},
                {"--state", "STATE", "Only in this state", into(request.state), stateNames()},
                {"--after", "ID", "Only those with higher ids", into(request.after, parseCount)},
                {"--limit", "N", "At most this many", into(options->limit, parseCount)},
                {"-q,--ids", "", "Print ids alone", into(options->idsOnly)},
                jsonFlag(*options),
                homeFlag(*options)},
      .examples = {"rota list", "rota list --state failed --json",
                   "rota list --all --after 5000 --limit 100",
                   "rota kill $(rota list --ids --user \"$USER\")"},
      .run = [options] { return list(*options); }};
}

Command showCommand() {
  return aboutOneJob({.name = "show",
                      .summary = "Show a job's state, conditions and pods",
                      .examples = {"rota show 12", "rota show 13 --task 7 --json"}},
                     show);
}

Command whyCommand() {
  return aboutOneJob({.name = "why",
                      .summary = "Say why a job waits and when it may start, or why it ended",
                      .examples = {"rota why 12", "rota why 13 --task 7"}},
                     why);
}

Command eventsCommand() {
  const auto options = std::make_shared<EventsOptions>();
  return {.name = "events",
          .summary = "Print the history of a job, or of everything",
          .flags = {{"-f,--follow", "", "Wait for more; with a job, until it ends",
                     into(options->follow)},
                    {"--after", "POSITION", "Begin after this log position",
                     into(options->request.after, parseCount)},
                    jsonFlag(*options),
                    homeFlag(*options)},
          .operands = {{"JOB", "The job's id", into(options->request.job, parseJobId),
                        Occurs::atMostOnce}},
          .examples = {"rota events 12", "rota events -f --json --after 1500"},
          .run = [options] { return events(*options); }};
}

Command logsCommand() {
  const auto options = std::make_shared<LogsOptions>();
  OutputSelection& selection = options->selection;
  return {.name = "logs",
          .summary = "Print a job's output",
          .details =
              "One pod's output is byte for byte what its attempts wrote, with stdout and stderr\n"
              "apart. With several pods or tasks, each line begins with its source. Where one pod\n"
              "decides the outcome, as an MPI launcher does, only that pod is shown.",
          .flags = {{"-f,--follow", "", "Wait for more until the job ends", into(selection.follow)},
                    taskFlag(selection.task, "Only this task of an array"),
                    {"--pod", "POD", "Only this pod, such as worker-0, or this role",
                     into(selection.pod)},
                    allPodsFlag(selection.allPods),
                    {"--attempt", "N", "Only this attempt, counted from 1",
                     into(selection.attempt, parseCount32)},
                    jsonFlag(*options),
                    homeFlag(*options)},
          .operands = {{"JOB", "The job's id", into(selection.job, parseJobId)}},
          .examples = {"rota logs -f 12", "rota logs 12 --pod worker-1 --attempt 2",
                       "rota logs 13 --task 7 > result.csv"},
          .run = [options] { return logs(*options); }};
}

}  // namespace rota
