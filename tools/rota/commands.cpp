#include "tools/rota/commands.h"

#include <algorithm>
#include <array>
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

struct Subcommand {
  std::string_view name;
  Command (*make)();
};

constexpr std::array kSubcommands{Subcommand{"up", upCommand},
                                  Subcommand{"down", downCommand},
                                  Subcommand{"status", statusCommand},
                                  Subcommand{"submit", submitCommand},
                                  Subcommand{"run", runJobCommand},
                                  Subcommand{"list", listCommand},
                                  Subcommand{"show", showCommand},
                                  Subcommand{"why", whyCommand},
                                  Subcommand{"events", eventsCommand},
                                  Subcommand{"logs", logsCommand},
                                  Subcommand{"exec", execCommand},
                                  Subcommand{"ssh", sshCommand},
                                  Subcommand{"endpoint", endpointCommand},
                                  Subcommand{"forward", forwardCommand},
                                  Subcommand{"wait", waitCommand},
                                  Subcommand{"kill", killCommand},
                                  Subcommand{"pause", pauseCommand},
                                  Subcommand{"resume", resumeCommand},
                                  Subcommand{"retry", retryCommand},
                                  Subcommand{"approve", approveCommand},
                                  Subcommand{"priority", priorityCommand},
                                  Subcommand{"update", updateCommand},
                                  Subcommand{"scale", scaleCommand},
                                  Subcommand{"insight", insightCommand},
                                  Subcommand{"queues", queuesCommand},
                                  Subcommand{"demand", demandCommand},
                                  Subcommand{"nodes", nodesCommand},
                                  Subcommand{"node", nodeCommand},
                                  Subcommand{"credential", credentialCommand},
                                  Subcommand{"secret", secretCommand},
                                  Subcommand{"backup", backupCommand},
                                  Subcommand{"restore", restoreCommand},
                                  Subcommand{"top", topCommand},
                                  Subcommand{"dashboard", dashboardCommand},
                                  Subcommand{"doctor", doctorCommand},
                                  Subcommand{"replay", replayCommand},
                                  Subcommand{"completion", completionCommand}};

}  // namespace

Command rotaCommand(std::string_view only) {
  Command program{
      .name = "rota",
      .summary = "Run jobs, and keep them running through any crash",
      .details =
          "The controller is found through --home, $ROTA_ADDRESS with $ROTA_CREDENTIAL, or\n"
          "$ROTA_HOME, else in your XDG state directory, else it is the system's. Exit codes:\n"
          "0 done, 1 refused or failed, 2 bad usage or job file, 3 no controller, 124 timeout.",
      .examples = {"rota up", "rota run -- make -j8",
                   "rota submit --gpus 1 --retries 3 -- python3 train.py", "rota logs -f 2",
                   "rota submit --help"}};
  const bool isKnown = std::ranges::count(kSubcommands, only, &Subcommand::name) > 0;
  for (const auto& [name, make] : kSubcommands) {
    if (!isKnown || name == only) {
      program.subcommands.push_back(make());
    }
  }
  return program;
}

}  // namespace rota
