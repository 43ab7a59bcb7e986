#include <algorithm>

#include "plugins/formats/quantity.h"
#include "rpc/client.h"
#include "rpc/tcp_socket.h"
#include "tools/common/node_flags.h"
#include "tools/rotad/controller.h"
#include "tools/rotad/home.h"

namespace rota {
namespace {

std::string parseAddress(const std::string& text) { return Address::parse(text).text(); }

std::string parseNamespace(const std::string& text) {
  constexpr std::size_t kLongest = 63;
  if (parseNonEmpty(text).size() > kLongest || text.starts_with('-') || text.ends_with('-') ||
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw std::invalid_argument("must be up to 63 small letters and digits, with dashes inside");
  }
  return text;
}

std::filesystem::path parseFileName(const std::string& text) {
  return std::filesystem::absolute(parseNonEmpty(text));
}

Micros parseLeaseDuration(const std::string& text) {
  const Micros duration = parseDuration(text);
  if (duration < 3 * kSecond ||
      duration > std::chrono::microseconds(std::chrono::days(1)).count()) {
    throw std::invalid_argument("must be at least 3s, and at most a day");
  }
  return duration;
}

std::vector<Flag> flagsOf(ControllerOptions& options) {
  std::vector<Flag> flags{
      {"--home", "DIR", "Holds the log, the output and the socket (default: as for `rota up`)",
       into(options.home)},
      {"--config", "FILE", "Queues and policies, read again on SIGHUP (default: the last ones)",
       into(options.config, parseFileName)},
      {"--listen", "HOST:PORT", "For agents and remote users (default 127.0.0.1:0, a free port)",
       into(options.listen, parseAddress)},
      {"--no-local-node", "", "Run no pods on this machine", into(options.noLocalNode)},
      {"--kubeconfig", "FILE", "Run jobs that have an image on this file's Kubernetes cluster",
       into(options.kubeconfig, parseNonEmpty)},
      {"--in-cluster", "", "The same, on the cluster of rotad's own pod", into(options.inCluster)},
      {"--namespace", "NS", "For their pods (default: the kubeconfig's, or that of rotad's pod)",
       into(options.space, parseNamespace)},
      {"--lease", "NAME", "Act only while holding this Lease of that namespace",
       into(options.lease, parseNonEmpty)},
      {"--lease-duration", "DURATION", "For which others wait when its holder dies (default 15s)",
       into(options.leaseDuration, parseLeaseDuration)},
      {"--node-timeout", "DURATION", "Until a node that does not answer is lost (default 60s)",
       into(options.nodeTimeout, parseDuration)},
      {"--http", "HOST:PORT", "For /metrics and the probes (default 127.0.0.1:0, a free port)",
       into(options.web.http, parseAddress)},
      {"--dashboard", "HOST:PORT", "Or `off`. TLS unless on loopback (default: the host of --http)",
       into(options.web.dashboard, [](const std::string& text) {
         return text == WebOptions::kOff ? text : parseAddress(text);
       })}};
  std::ranges::move(dashboard::flagsOf(options.web.naming), std::back_inserter(flags));
  std::ranges::move(nodeFlags(options.node), std::back_inserter(flags));
  return flags;
}

}  // namespace
}  // namespace rota

int main(int argc, char** argv) {
  using namespace rota;
  return runProgram(argc, argv, [](const Arguments& arguments) {
    ControllerOptions options;
    std::filesystem::path backup;
    JobId lastJob = 0;
    std::vector<Flag> flags = flagsOf(options);
    flags.push_back({"--restore", "BACKUP", "Only do what `rota restore` does, and exit",
                     into(backup, parseFileName)});
    flags.push_back({"--last-id", "JOB", "With --restore: as for `rota restore`",
                     into(lastJob, [](const std::string& text) {
                       return parseCountUpTo(text, std::int64_t{1} << 40);
                     })});
    const auto run = [&]() -> int {
      options.home = std::filesystem::weakly_canonical(
          std::filesystem::absolute(options.home.empty() ? Client::personalHome() : options.home));
      if (!backup.empty()) {
        return restoreHome(options.home, backup, lastJob);
      }
      if (lastJob > 0) {
        throw ProgramError(kExitUsage, "--last-id goes with --restore");
      }
      runController(options);
    };
    return runCommand(
        {.name = "rotad",
         .summary = "Rota's controller",
         .details = "It stays in the foreground. Stopping or killing it stops no pod.",
         .flags = flags,
         .examples = {"rotad --home /var/lib/rota --listen 0.0.0.0:7450 --config rota.yaml",
                      "rotad --home ./try --cpus 8 --gpus 4 --resource licence=2",
                      "rotad --home ./try --kubeconfig ~/.kube/config --namespace training"},
         .run = run},
        arguments);
  });
}
