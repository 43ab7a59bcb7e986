#include "tools/rota/commands.h"

#include <iostream>
#include <memory>

#include "tools/rota/completion.h"
#include "tools/rota/processes.h"

namespace rota {
namespace {

Command completionCommand() {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print a script that completes commands and flags",
          .operands =
              {{"SHELL", "bash, zsh or fish", into(*shell), Occurs::once, {"bash", "zsh", "fish"}}},
          .examples = {"source <(rota completion bash)", "source <(rota completion zsh)",
                       "rota completion fish > ~/.config/fish/completions/rota.fish"},
          .run = [shell] {
            std::cout << completionScript(rotaCommand(), *shell);
            return kExitDone;
          }};
}

Command replayCommand() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "replay",
          .summary = "Read a home's log, with or without a controller (rota-replay)",
          .rest = Rest::all,
          .takeRest = appendTo(*arguments),
          .run = [arguments]() -> int { becomeSibling("rota-replay", *arguments); }};
}

}  // namespace

Command rotaCommand() {
  return {
      .name = "rota",
      .summary = "Run jobs, and keep them running through any crash",
      .details =
          "The controller is found through --home, $ROTA_ADDRESS with $ROTA_CREDENTIAL, or\n"
          "$ROTA_HOME, else in your XDG state directory, else it is the system's. Exit codes:\n"
          "0 done, 1 refused or failed, 2 bad usage or job file, 3 no controller, 124 timeout.",
      .examples = {"rota up", "rota run -- make -j8",
                   "rota submit --gpus 1 --retries 3 -- python3 train.py", "rota logs -f 2",
                   "rota submit --help"},
      .subcommands = {upCommand(),         downCommand(),      statusCommand(), submitCommand(),
                      runJobCommand(),     listCommand(),      showCommand(),   whyCommand(),
                      eventsCommand(),     logsCommand(),      execCommand(),   sshCommand(),
                      endpointCommand(),   forwardCommand(),   waitCommand(),   killCommand(),
                      pauseCommand(),      resumeCommand(),    retryCommand(),  approveCommand(),
                      priorityCommand(),   updateCommand(),    scaleCommand(),  insightCommand(),
                      queuesCommand(),     demandCommand(),    nodesCommand(),  nodeCommand(),
                      credentialCommand(), secretCommand(),    backupCommand(), restoreCommand(),
                      topCommand(),        dashboardCommand(), doctorCommand(), replayCommand(),
                      completionCommand()}};
}

}  // namespace rota
