#include "tools/dashboard/server/serve_command.h"
#include "tools/replay/commands.h"
#include "tools/replay/repair_command.h"
#include "tools/replay/source.h"
#include "tools/replay/what_if/command.h"

int main(int argc, char** argv) {
  return rota::runProgram(argc, argv, [](const rota::Arguments& arguments) {
    std::vector<rota::Command> commands = rota::historyCommands();
    commands.push_back(rota::whatIfCommand(
        [](const std::filesystem::path& path) { return std::make_unique<rota::Source>(path); }));
    commands.push_back(rota::dashboard::serveCommand());
    commands.push_back(rota::repairCommand());
    return rota::runCommand(
        {.name = "rota-replay",
         .summary = "Read a controller's history from its home or an export, without changing it",
         .examples = {"rota-replay events ~/.local/state/rota --job 12",
                      "rota-replay why 12 ~/.local/state/rota --at '10m ago'",
                      "rota-replay verify ~/.local/state/rota"},
         .subcommands = commands},
        arguments);
  });
}
