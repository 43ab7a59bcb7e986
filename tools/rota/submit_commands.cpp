#include <unistd.h>

#include <csignal>
#include <iostream>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "tools/rota/attachment.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/dry_run.h"
#include "tools/rota/interrupt.h"
#include "tools/rota/job_flags.h"
#include "tools/rota/job_output.h"

namespace rota {
namespace {

constexpr int kExitInterrupted = 128 + SIGINT;

struct SubmitOptions : CommonOptions {
  JobSource source;
  std::string requestKey;
  bool dryRun = false;
  bool allPods = false;
  Interaction interaction;
};

// The controller knows the caller: over TLS, it is the credential's user.
void refuseOtherUser(Client& client, const NamedUser& user) {
  if (const std::string caller = client.status().user; !user.is(caller)) {
    throw ProgramError(
        kExitFailed,
        concat(user.place, ": ", inQuotes(user.name), " is not you, ", inQuotes(caller)),
        "A job runs as whoever submits it. Remove this field, or put your name there.");
  }
}

JobId submitOne(Client& client, const ReadJob& job, const std::string& key, bool attached) {
  if (job.user) {
    refuseOtherUser(client, *job.user);
  }
  SubmitRequest request = Client::requestFor(job.spec, key);
  request.attached = attached;
  passTerminal(request);
  const JobResult result = client.submit(std::move(request)).results.at(0);
  if (result.refusal) {
    throw Refused(*result.refusal);
  }
  return result.id;
}

std::string detailsOf(const Explanation& why) {
  std::vector<std::string> lines = why.details;
  if (!why.hint.empty()) {
    lines.push_back(why.hint);
  }
  return joined(lines, "\n");
}

void explainWait(Client& client, JobId job, bool evenIfOrdinary) {
  const Explanation why = client.why({.job = job}).explanation;
  const std::string message = concat("job ", job, " is ", why.state, ": ", why.message);
  if (why.reason == "Infeasible" || why.reason == nameOf(Reason::managedElsewhere) ||
      why.state == nameOf(JobState::unapproved)) {
    printWarning(message, detailsOf(why));
  } else if (evenIfOrdinary && (why.state == "queued" || why.state == "paused")) {
    printNote(message);
  }
}

/// Returns when the job runs or has ended. Its pods may wait minutes for what only a person can
/// mend.
void explainPendingPods(Client& client, JobId job) {
  constexpr std::chrono::seconds kBetweenLooks{2};
  std::string seen;
  std::string told;
  while (!client.wait({.job = job, .until = "running"}, kBetweenLooks)) {
    const Explanation why = client.why({.job = job}).explanation;
    const bool isOrdinary = why.state == nameOf(JobState::scheduling)
                                ? isAmong(why.reason, {"Starting", "Unbound", "ContainerCreating"})
                                : !isAmong(why.reason, {"KubernetesAway", "NoNodes"});
    if (std::exchange(seen, why.reason) == why.reason && !isOrdinary && told != why.reason) {
      told = why.reason;
      printWarning(concat("job ", job, " is ", why.state, ": ", why.message), detailsOf(why));
    }
  }
}

int submit(const SubmitOptions& options) {
  const ReadJob read = jobFrom(options.source);
  if (options.dryRun) {
    return printDryRun(read);
  }
  Client client(briefly(options));
  const JobId job = submitOne(client, read, options.requestKey, false);
  std::cout << job << '\n' << std::flush;
  try {
    client.losePatience();
    explainWait(client, job, false);
  } catch (const std::runtime_error&) {
    return kExitDone;  // The job is safe, and only the advice is lost.
  }
  return kExitDone;
}

void killOnInterrupt(const CommonOptions& options, JobId job) {
  printNote(concat("killing job ", job, "; press Ctrl-C again to leave without waiting"));
  try {
    Client(onlyIfThere(options)).control({.action = JobAction::kill, .jobs = {job}});
  } catch (const std::runtime_error&) {
    // The job is attached, so the controller kills it when it finds this client gone.
    std::_Exit(kExitInterrupted);
  }
}

int reportEnd(Client& client, JobId job) {
  const JobStatus status = client.show({.job = job}).job;
  if (status.summary.state == "finished") {
    return kExitDone;
  }
  // A lone process that exits by itself has said what it had to say, unless a copy failed.
  const bool evident = status.reason == nameOf(Reason::nonZeroExit) && status.pods.size() == 1 &&
                       status.pods[0].message.find(": ") == std::string::npos;
  if (!evident) {
    // The pod that failed may be one whose output was not shown.
    const bool mayBeUnseen = status.summary.state == "failed" && status.pods.size() > 1;
    printNote(
        concat("job ", job, " ", status.summary.state, " (", status.reason, "): ", status.message),
        mayBeUnseen
            ? concat("`rota why ", job, "` has the last lines of the pod that failed first.")
            : "");
  }
  const int exitCode = status.summary.exitCode.value_or(0);
  return exitCode == 0 ? kExitFailed : exitCode;
}

int run(const SubmitOptions& options) {
  if (options.allPods && options.interaction.any()) {
    throw ProgramError(kExitUsage, "-i and -t show the lead pod alone, and so not --all-pods",
                       "`rota logs --all-pods` has the others' output.");
  }
  const ReadJob read = interactiveJobFrom(options.source, options.interaction);
  if (options.dryRun) {
    return printDryRun(read);
  }
  // A job file can ask for input by itself.
  const InputKind input = read.spec.input;
  Relay relay(options.interaction.any()
                  ? options.interaction
                  : Interaction{input != InputKind::none, input == InputKind::terminal});
  Client client(patiently(options));
  const JobId job = submitOne(client, read, options.requestKey, true);
  const OnInterrupt interrupt([&options, job] { killOnInterrupt(options, job); });
  explainWait(client, job, isatty(STDERR_FILENO) == 1);
  if (hasImage(read.spec)) {
    explainPendingPods(client, job);
  }
  if (input == InputKind::none) {
    printOutput(client, {.job = job, .follow = true, .allPods = options.allPods});
  } else {
    attachToJob(client, patiently(options), job, read.spec, relay);
  }
  return interrupt.happened() ? kExitInterrupted : reportEnd(client, job);
}

Command withJobArguments(Command command, int (*action)(const SubmitOptions&)) {
  const auto options = std::make_shared<SubmitOptions>();
  command.flags = jobFlags(options->source);
  command.flags.insert(command.flags.end(),
                       {{"--key", "KEY", "Submit only once: the same key gives the same job again",
                         into(options->requestKey)},
                        {"--dry-run", "", "Print the resolved job as JSON; needs no controller",
                         into(options->dryRun)},
                        homeFlag(*options)});
  if (command.name == "run") {
    command.flags.push_back(allPodsFlag(options->allPods));
    std::ranges::move(interactionFlags(options->interaction), std::back_inserter(command.flags));
  }
  command.operands = {{"FILE",
                       "A job file or a manifest, which flags override; - is standard input",
                       into(options->source.fileName), Occurs::atMostOnce}};
  command.rest = Rest::afterDashes;
  command.takeRest = appendTo(options->source.command);
  command.run = [options, action] { return action(*options); };
  return command;
}

}  // namespace

Command submitCommand() {
  return withJobArguments(
      {.name = "submit",
       .summary = "Submit a job and print its id",
       .details = "The job runs in this directory, with this environment, and outlives this shell.",
       .examples = {"rota submit train.yaml",
                    "rota submit --framework openmpi --replicas 2 -- mpirun ./pi",
                    "rota submit --on-host pytorchjob.yaml -- torchrun train.py",
                    "rota submit --gpus 2 --memory 16Gi --retries 3 -- python3 train.py",
                    "rota submit --array 0-99%10 -- sh -c './convert part-$ROTA_TASK'",
                    "rota submit --after \"$(rota submit -- make)\" -- make check"}},
      submit);
}

Command runJobCommand() {
  return withJobArguments(
      {.name = "run",
       .summary = "Run a job, stream its output and exit with its code",
       .details =
           "The job ends with this command: Ctrl-C kills it. A restart of the controller does "
           "not.\n"
           "With -it, every key goes to the program, and without a command that is your shell.",
       .examples = {"rota run -- make -j8", "rota run --gpus 1 --time-limit 10m -- python3 test.py",
                    "rota run --replicas 4 -- sh -c 'echo rank $ROTA_RANK'",
                    "rota run -it --gpus 1"}},
      run);
}

}  // namespace rota
