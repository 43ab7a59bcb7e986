#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/formats/text.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/endpoint_wait.h"
#include "tools/rota/relay.h"

namespace rota {
namespace {

struct ExecOptions : CommonOptions {
  JobId job = 0;
  std::optional<TaskId> task;
  std::string pod;
  Interaction interaction;
  Arguments command;
};

AttemptKey keyToEnter(Client& client, const ExecOptions& options) {
  const JobStatus status = client.show({options.job, options.task}).job;
  if (status.spec.array && !options.task) {
    throw ProgramError(kExitUsage, concat("job ", options.job, " is an array"),
                       "Choose a task with --task.");
  }
  if (status.pods.empty()) {
    const std::string what = options.task ? concat("task ", *options.task, " of job ") : "job ";
    throw ProgramError(kExitFailed, concat(what, options.job, " has no running pod"),
                       concat("`rota why ", options.job, "` says why."));
  }
  const std::string& wanted = options.pod.empty() ? roleToEnter(status.spec).name : options.pod;
  // A role may be called as another's pod is.
  auto pod = options.pod.empty() ? status.pods.end()
                                 : std::ranges::find(status.pods, wanted, &PodStatus::name);
  if (pod == status.pods.end()) {
    pod = std::ranges::find(status.pods, podName(wanted, 0), &PodStatus::name);
  }
  if (pod == status.pods.end()) {
    throw ProgramError(kExitFailed, concat("job ", options.job, " has no pod ", inQuotes(wanted)),
                       concat("`rota show ", options.job, "` has its pods."));
  }
  return pod->key;
}

int execInPod(const ExecOptions& options) {
  Interaction interaction = options.interaction;
  if (options.command.empty() && !interaction.any()) {
    interaction = {true, isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1};
  }
  Relay relay(interaction);
  Client client(briefly(options));
  SessionRequest request = relay.request();
  request.key = keyToEnter(client, options);
  request.command = options.command;
  request.noInput = !interaction.input;
  SessionOutput last;
  try {
    ClientSession session = client.openSession(request);
    last = relay.runCommand(session);
  } catch (const Unreachable& error) {
    throw ProgramError(kExitNoController, error.what(), "The pod itself goes on.");
  }
  if (!last.problem.empty()) {
    printError(last.problem);
  }
  return last.exitCode.value_or(kExitFailed);
}

}  // namespace

Command execCommand() {
  const auto options = std::make_shared<ExecOptions>();
  std::vector<Flag> flags = interactionFlags(options->interaction);
  flags.insert(flags.end(),
               {{"--pod", "POD", "ROLE-INDEX, or a role for its first (default: the lead pod)",
                 into(options->pod)},
                taskFlag(options->task, "The task of an array"),
                homeFlag(*options)});
  return {
      .name = "exec",
      .summary = "Run a command or a shell inside a running pod",
      .details =
          "It has the pod's account, directory, environment, GPUs, limits and mounts, and ends\n"
          "with the pod. Without a command you get a shell. The exit code is the command's.",
      .flags = std::move(flags),
      .operands = {{"JOB", "A job's id", into(options->job, parseJobId)}},
      .rest = Rest::afterDashes,
      .takeRest = appendTo(options->command),
      .examples = {"rota exec 12", "rota exec 12 --pod worker-1 -- nvidia-smi",
                   "rota exec 12 -it -- top", "tar c data | rota exec 12 -i -- tar x"},
      .run = [options] { return execInPod(*options); }};
}

}  // namespace rota
