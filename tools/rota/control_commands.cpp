#include <algorithm>
#include <iostream>
#include <set>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/json.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "tools/common/terminal.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"

namespace rota {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::ptrdiff_t kJobsPerCall = 10'000;

struct ControlOptions : CommonOptions {
  ControlRequest request;
  bool restored = false;
};

/// The caller's own, or for an admin everyone's.
std::vector<JobId> jobsPausedByRestore(Client& client) {
  const ControllerStatus caller = client.status();
  std::vector<JobId> jobs;
  for (std::optional<JobId> after = 0; after;) {
    const ListReply page = client.list({.after = *after, .owner = caller.admin ? "" : caller.user});
    for (const JobSummary& job : page.jobs) {
      if (job.pausedByRestore) {
        jobs.push_back(job.id);
      }
    }
    after = page.next;
  }
  printNote(concat("resuming ", counted(jobs.size(), "job")));
  return jobs;
}

int control(const ControlOptions& options) {
  if (options.restored != options.request.jobs.empty()) {
    throw ProgramError(kExitUsage, "give either JOB or --restored", "See `rota resume --help`.");
  }
  Client client(briefly(options));
  const std::vector<JobId> jobs =
      options.restored ? jobsPausedByRestore(client) : options.request.jobs;
  ControlRequest request = options.request;
  int exitCode = kExitDone;
  for (auto first = jobs.begin(); first != jobs.end(); first += std::ssize(request.jobs)) {
    request.jobs.assign(first, first + std::min(kJobsPerCall, jobs.end() - first));
    for (const JobResult& result : client.control(request).results) {
      if (result.refusal) {
        exitCode = std::max(exitCode, reportRefusal(*result.refusal));
      }
    }
  }
  return exitCode;
}

Operand jobsOperand(std::vector<JobId>& jobs, Occurs occurs = Occurs::atLeastOnce) {
  return {"JOB", "A job's id", appendTo(jobs, parseJobId), occurs};
}

Command controlCommand(JobAction action, Command command) {
  const auto options = std::make_shared<ControlOptions>();
  ControlRequest& request = options->request;
  request.action = action;
  command.flags = {homeFlag(*options)};
  command.operands = {jobsOperand(request.jobs)};
  if (action == JobAction::setPriority) {
    command.operands = {jobsOperand(request.jobs, Occurs::once),
                        {"N", "From 1 to 200, or to 1000 for an admin; higher goes first",
                         into(request.priority, parseCount32)}};
  } else if (action == JobAction::resume) {
    command.flags.push_back({"--restored", "",
                             "All that a restore has paused, and that you may resume",
                             into(options->restored)});
    command.operands = {jobsOperand(request.jobs, Occurs::anyNumber)};
  }
  command.run = [options] { return control(*options); };
  return command;
}

struct UpdateOptions : CommonOptions {
  UpdateRequest request;
};

Micros parseTimeLimit(const std::string& text) {
  if (lowered(text) == "none") {
    return 0;
  }
  const Micros limit = parseDuration(text);
  if (limit == 0) {
    throw std::invalid_argument("a time limit cannot be 0; timeLimit=none removes it");
  }
  return limit;
}

// cpu=4,memory=16Gi,gpu=2
Resources parseResourceList(const std::string& text) {
  Resources resources;
  std::set<std::string> names;
  for (const std::string_view part : split(text, ',')) {
    const auto sides = split(trimmed(part), '=');
    if (sides.size() != 2 || sides[0].empty()) {
      throw std::invalid_argument(inQuotes(text) + " is not none, or like cpu=4,memory=16Gi,gpu=2");
    }
    const std::string name(sides[0] == "nvidia.com/gpu" ? "gpu" : sides[0]);
    if (!names.insert(name).second) {
      throw std::invalid_argument(inQuotes(name) + " is given twice");
    }
    if (name == "cpu") {
      resources.cpu = parseThousandths(sides[1]);
    } else if (name == "memory") {
      resources.memory = parseBytes(sides[1]);
    } else if (name == "gpu") {
      resources.gpu = parseCount32(std::string(sides[1])) * kWhole;
    } else if (name.find('/') != std::string::npos) {
      resources.custom.push_back({name, parseCount(sides[1])});
    } else {
      throw std::invalid_argument(inQuotes(name) +
                                  " is not cpu, memory, gpu or a name with a domain");
    }
  }
  return resources;
}

std::uint32_t parseMinMember(const std::string& text) {
  const auto count = lowered(text) == "none" ? 0 : parseCountUpTo(text, kMaxPods);
  if (count == 0 && lowered(text) != "none") {
    throw std::invalid_argument("minMember cannot be 0; minMember=none means all of its pods");
  }
  return static_cast<std::uint32_t>(count);
}

void takeChange(UpdateRequest& request, const std::string& change) {
  const std::size_t equals = change.find('=');
  if (equals == std::string::npos || equals + 1 == change.size()) {
    throw std::invalid_argument(inQuotes(change) + " has no value, as in timeLimit=4h");
  }
  const std::string name = change.substr(0, equals);
  const std::string value = change.substr(equals + 1);
  const std::vector<std::string> fields{"queue", "timeLimit", "minMember", "minResources"};
  const auto field = nearestName(name, fields, 0);
  if (field == "queue") {
    request.queue = value;
  } else if (field == "timeLimit") {
    request.timeLimit = parseTimeLimit(value);
  } else if (field == "minMember") {
    request.minMember = parseMinMember(value);
  } else if (field == "minResources") {
    request.removeMinResources = lowered(value) == "none";
    request.minResources =
        request.removeMinResources ? std::nullopt : std::optional(parseResourceList(value));
  } else {
    throw std::invalid_argument(
        concat(inQuotes(name), " cannot be updated; the fields are ", joined(fields),
               name == "priority" ? ", and `rota priority` changes that" : ""));
  }
}

struct ScaleOptions : CommonOptions {
  ScaleRequest request;
};

void takeReplicas(ScaleRequest& request, const std::string& change) {
  const std::size_t equals = change.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw std::invalid_argument(inQuotes(change) + " needs a role and a number, as in worker=4");
  }
  const std::string role = change.substr(0, equals);
  if (std::ranges::count(request.roles, role, &Amount::name) > 0) {
    throw std::invalid_argument(inQuotes(role) + " is given twice");
  }
  const std::string count = change.substr(equals + 1);
  if (count.starts_with('+')) {
    throw std::invalid_argument(inQuotes(count) +
                                " looks like a step; give the new number of pods");
  }
  request.roles.push_back({role, parseCount32(count)});
}

struct WaitOptions : CommonOptions {
  std::vector<JobId> jobs;
  std::string until = WaitRequest().until;
  std::optional<Micros> timeout;
};

int wait(const WaitOptions& options) {
  const auto deadline = Clock::now() + std::chrono::microseconds(options.timeout.value_or(0));
  Client client(patiently(options));
  for (const JobId job : options.jobs) {
    const auto left =
        std::max(std::chrono::ceil<Client::Duration>(deadline - Clock::now()), Client::Duration());
    const auto reply = client.wait({.job = job, .until = options.until},
                                   options.timeout ? std::optional(left) : std::nullopt);
    const std::string hint = concat("`rota why ", job, "` says more.");
    if (!reply) {
      throw ProgramError(kExitTimeout,
                         concat("timed out after ", formatDuration(options.timeout.value_or(0)),
                                ": job ", job, " has not reached ", options.until),
                         hint);
    }
    if (options.json) {
      std::cout << printable(toJson(reply->job)) << '\n' << std::flush;
    }
    if (!reply->reached) {
      throw ProgramError(kExitFailed,
                         concat("job ", job, " ended as ", reply->job.state, " and will not reach ",
                                options.until),
                         hint);
    }
  }
  return kExitDone;
}

}  // namespace

Command waitCommand() {
  const auto options = std::make_shared<WaitOptions>();
  std::vector<std::string> targets = stateNames();
  for (const ConditionType condition : kAllConditionTypes) {
    targets.emplace_back(nameOf(condition));
  }
  return {.name = "wait",
          .summary = "Wait until jobs finish, or reach another state or condition",
          .details = "Exits 0 once all have, 1 if one no longer can, and 124 on timeout.",
          .flags = {{"--for", "STATE",
                     "A state (default finished), or a condition such as Running or Failed",
                     into(options->until), targets},
                    {"--timeout", "DURATION", "Give up after this long, such as 90s or 1h30m",
                     into(options->timeout, parseDuration)},
                    jsonFlag(*options),
                    homeFlag(*options)},
          .operands = {jobsOperand(options->jobs)},
          .examples = {"rota wait 12 13", "rota wait 12 --for running --timeout 5m"},
          .run = [options] { return wait(*options); }};
}

Command killCommand() {
  return controlCommand(
      JobAction::kill,
      {.name = "kill",
       .summary = "End jobs",
       .details =
           "Pods get the job's stop signal, and SIGKILL after its grace. Does not wait for that.",
       .examples = {"rota kill 12 13", "rota kill 12 && rota wait 12 --for killed"}});
}

Command pauseCommand() {
  return controlCommand(
      JobAction::pause,
      {.name = "pause",
       .summary = "Stop jobs' pods and free their resources, until `rota resume`",
       .details = "The pods start afresh on resume, as a new attempt that spends no retry.",
       .examples = {"rota pause 12"}});
}

Command resumeCommand() {
  return controlCommand(JobAction::resume, {.name = "resume",
                                            .summary = "Queue paused or suspended jobs again",
                                            .examples = {"rota resume 12"}});
}

Command retryCommand() {
  return controlCommand(JobAction::retry,
                        {.name = "retry",
                         .summary = "Run failed or killed jobs again, under the same ids",
                         .details = "Of an array, only the tasks that did not finish run again.",
                         .examples = {"rota retry 12"}});
}

Command approveCommand() {
  return controlCommand(
      JobAction::approve,
      {.name = "approve",
       .summary = "Queue jobs that take their owners past the GPU allowance",
       .details = "For admins and the queue's admins. Nobody approves their own job.",
       .examples = {"rota list --state unapproved", "rota approve 12 13"}});
}

Command updateCommand() {
  const auto options = std::make_shared<UpdateOptions>();
  UpdateRequest& request = options->request;
  return {
      .name = "update",
      .summary = "Change a waiting job's queue, time limit or pod group",
      .details =
          "The job must hold no node: pause one that runs, and resume it afterwards.\n"
          "A pod group on Kubernetes can change until its pods run. With none, minMember\n"
          "and minResources follow from the job's pods again.",
      .flags = {homeFlag(*options)},
      .operands = {{"JOB", "The job's id", into(request.job, parseJobId)},
                   {"FIELD=VALUE",
                    "queue=NAME, timeLimit=DURATION, minMember=N or minResources=NAME=N,...",
                    [&request](const std::string& change) { takeChange(request, change); },
                    Occurs::atLeastOnce}},
      .examples = {"rota update 12 queue=research timeLimit=4h", "rota update 12 timeLimit=none",
                   "rota update 12 minMember=2 minResources=cpu=4,gpu=2"},
      .run = [options] {
        Client(briefly(*options)).update(options->request);
        return kExitDone;
      }};
}

Command scaleCommand() {
  const auto options = std::make_shared<ScaleOptions>();
  ScaleRequest& request = options->request;
  return {.name = "scale",
          .summary = "Change how many pods a service's roles have",
          .details = "The other pods go on running. New ones wait for room and quota.",
          .flags = {homeFlag(*options)},
          .operands = {{"JOB", "The service's id", into(request.job, parseJobId)},
                       {"ROLE=N", "A role and its pods, which may be 0",
                        [&request](const std::string& change) { takeReplicas(request, change); },
                        Occurs::atLeastOnce}},
          .examples = {"rota scale 12 worker=4", "rota scale 12 web=2 worker=0"},
          .run = [options] {
            Client(briefly(*options)).scale(options->request);
            return kExitDone;
          }};
}

Command priorityCommand() {
  return controlCommand(JobAction::setPriority, {.name = "priority",
                                                 .summary = "Change a job's priority",
                                                 .examples = {"rota priority 12 150"}});
}

}  // namespace rota
