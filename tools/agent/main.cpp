#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

#include "core/version.h"
#include "core/wording.h"
#include "plugins/remote/agent.h"
#include "tools/agent/agent_home.h"
#include "tools/common/node_flags.h"
#include "tools/daemon/daemon.h"

namespace rota {
namespace {

namespace fs = std::filesystem;

struct AgentOptions {
  fs::path home;
  Address controller;
  fs::path credential;
  LocalLauncher::Options node;
};

void require(bool given, const std::string& flag) {
  if (!given) {
    throw ProgramError(kExitUsage, flag + " is missing", "Try `rota-agent --help`.");
  }
}

tls::Bundle readCredential(const fs::path& file) {
  try {
    tls::Bundle credential(file);
    if ((fs::status(file).permissions() & fs::perms::others_read) != fs::perms::none) {
      spdlog::warn("every account can read {}, and so act as this node; chmod 600 it",
                   file.string());
    }
    return credential;
  } catch (const std::invalid_argument& error) {
    throw ProgramError(kExitUsage, error.what(),
                       "An admin makes one with `rota credential create --node NAME`.");
  }
}

[[noreturn]] void exitRefused(const Refusal& refusal) {
  printError(refusal.message, refusal.hint);
  std::_Exit(kExitFailed);
}

[[noreturn]] void runAgent(AgentOptions options) {
  require(!options.home.empty(), "--home");
  require(!options.controller.host.empty(), "--join");
  require(!options.credential.empty(), "--credential");
  becomeDaemon("rota-agent");
  const tls::Bundle credential = readCredential(options.credential);
  const fs::path path = fs::weakly_canonical(fs::absolute(options.home));
  AgentHome home(path, credential.home(), credential.name());

  EventLoop loop;
  Agent agent(loop, credential,
              {.controller = options.controller,
               .directoryId = home.id(),
               .detectAddress = options.node.address.empty(),
               .joined = [&home] { home.bind(); },
               .refused = exitRefused});
  options.node.name = credential.name();
  options.node.directory = nodeDirectoryOf(path);
  options.node.shim = siblingProgram("rota-shim");
  options.node.controller = options.controller.text();
  LocalLauncher launcher(loop.uv(), options.node, agent.sink());
  // Pods are looked after while no controller answers, too.
  launcher.recover();
  agent.serve(launcher);

  // A node stays when the terminal that started it closes.
  loop.onSignal(SIGHUP, [] {});
  for (const int signal : {SIGTERM, SIGINT}) {
    loop.onSignal(signal, [&loop] { loop.stop(); });
  }
  spdlog::info("rota-agent {} serves {} as node {}", version(), path.string(), credential.name());
  loop.run();
  spdlog::info("stopping; pods go on running");
  std::_Exit(kExitDone);
}

std::vector<Flag> flagsOf(AgentOptions& options) {
  std::vector<Flag> flags{
      {"--home", "DIR", "Holds the pods' records and output", into(options.home)},
      {"--join", "HOST:PORT", "The controller's --listen, as `rota status` shows it",
       into(options.controller, Address::parse)},
      {"--credential", "FILE", "From `rota credential create --node NAME`; it names the node",
       into(options.credential)}};
  std::ranges::move(nodeFlags(options.node), std::back_inserter(flags));
  return flags;
}

}  // namespace
}  // namespace rota

int main(int argc, char** argv) {
  using namespace rota;
  return runProgram(argc, argv, [](const Arguments& arguments) {
    AgentOptions options;
    return runCommand(
        {.name = "rota-agent",
         .summary = "Offer this machine to a controller as a node",
         .details =
             "It stays in the foreground, and connects again by itself. Stopping or killing\n"
             "it stops no pod. Without root it runs only its own account's jobs.",
         .flags = flagsOf(options),
         .examples = {"rota-agent --home /var/lib/rota-agent --join head:7450 --credential n1.pem",
                      "rota-agent --home ./n2 --join head:7450 --credential n2.pem --label rack=a"},
         .run = [&options]() -> int { runAgent(options); }},
        arguments);
  });
}
