#include <algorithm>

#include "core/wording.h"
#include "plugins/formats/quantity.h"
#include "rpc/client.h"
#include "tools/common/node_flags.h"
#include "tools/rotad/controller.h"

namespace rota {
namespace {

constexpr std::int64_t kHighestPort = 65535;

std::string parseAddress(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string::npos || text.find(',') != std::string::npos) {
    throw std::invalid_argument(concat("\"", text, "\" is not HOST:PORT, such as 127.0.0.1:9464"));
  }
  parseCountUpTo(text.substr(colon + 1), kHighestPort);
  return text;
}

std::vector<Flag> flagsOf(ControllerOptions& options) {
  std::vector<Flag> flags{
      {"--home", "DIR", "Holds the log, the output and the socket (default: as for `rota up`)",
       into(options.home)},
      {"--no-local-node", "", "Run no pods on this machine", into(options.noLocalNode)},
      {"--node-timeout", "DURATION", "Until a node that does not answer is lost (default 60s)",
       into(options.nodeTimeout, parseDuration)},
      {"--http", "HOST:PORT", "Where /metrics is served (default 127.0.0.1:0, a free port)",
       into(options.http, parseAddress)}};
  std::ranges::move(nodeFlags(options.node), std::back_inserter(flags));
  return flags;
}

}  // namespace
}  // namespace rota

int main(int argc, char** argv) {
  using namespace rota;
  return runProgram(argc, argv, [](const Arguments& arguments) {
    ControllerOptions options;
    const auto run = [&options]() -> int {
      options.home = std::filesystem::weakly_canonical(
          std::filesystem::absolute(options.home.empty() ? Client::personalHome() : options.home));
      runController(options);
    };
    return runCommand(
        {.name = "rotad",
         .summary = "Rota's controller",
         .details = "It stays in the foreground. Stopping or killing it stops no pod.",
         .flags = flagsOf(options),
         .examples = {"rotad --home /var/lib/rota --http 127.0.0.1:9464",
                      "rotad --home ./try --cpus 8 --gpus 4 --resource licence=2"},
         .run = run},
        arguments);
  });
}
