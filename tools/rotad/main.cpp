#include <algorithm>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/quantity.h"
#include "rpc/client.h"
#include "tools/common/command_line.h"
#include "tools/rotad/controller.h"

namespace rota {
namespace {

constexpr std::int64_t kMostGpus = 1024;
constexpr std::int64_t kHighestPort = 65535;

std::string parseAddress(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string::npos || text.find(',') != std::string::npos) {
    throw std::invalid_argument(concat("\"", text, "\" is not HOST:PORT, such as 127.0.0.1:9464"));
  }
  parseCountUpTo(text.substr(colon + 1), kHighestPort);
  return text;
}

void addResource(std::vector<Amount>& custom, const std::string& text) {
  const Amount amount = parseAmount(text);
  if (const auto problem = problemWithResourceName(amount.name)) {
    throw std::invalid_argument(concat(amount.name, ": ", *problem));
  }
  const auto place = std::ranges::lower_bound(custom, amount.name, {}, &Amount::name);
  if (place != custom.end() && place->name == amount.name) {
    throw std::invalid_argument(concat(amount.name, " is given twice"));
  }
  custom.insert(place, amount);
}

std::vector<Flag> flagsOf(ControllerOptions& options) {
  LocalLauncher::Options& node = options.node;
  return {
      {"--home", "DIR", "Holds the log, the output and the socket (default: as for `rota up`)",
       into(options.home)},
      {"--cpus", "N", "CPUs to offer, in place of those detected",
       into(node.cpu, parseThousandths)},
      {"--memory", "SIZE", "Memory to offer, in place of what is detected",
       into(node.memory, parseBytes)},
      {"--gpus", "N", "GPUs to offer, in place of those detected",
       into(node.gpus, [](const std::string& text) { return parseCountUpTo(text, kMostGpus); })},
      {"--resource", "NAME=N", "A custom resource to offer; may be repeated",
       [&node](const std::string& text) { addResource(node.custom, text); }},
      {"--output-limit", "SIZE", "The most output that one attempt keeps (default 4Gi)",
       into(node.outputLimit, parseBytes)},
      {"--no-local-node", "", "Run no pods on this machine", into(options.noLocalNode)},
      {"--node-timeout", "DURATION", "Until a node that does not answer is lost (default 60s)",
       into(options.nodeTimeout, parseDuration)},
      {"--http", "HOST:PORT", "Where /metrics is served (default 127.0.0.1:0, a free port)",
       into(options.http, parseAddress)}};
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
