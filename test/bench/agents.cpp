// How long a gang on real agents is down after one pod's failure.

#include <csignal>
#include <fstream>
#include <thread>

#include "core/wording.h"
#include "test/bench/daemon.h"
#include "test/bench/figures.h"

namespace rota::bench {
namespace {

using WallClock = std::chrono::system_clock;

constexpr int kFailures = 50;

struct Pod {
  pid_t pid = 0;
  std::int64_t startedNanos = 0;
};

/// Pods take the time themselves, so the polling here adds nothing to it.
Pod awaitPod(const std::filesystem::path& directory, int attempt, int rank) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  Pod pod;
  while (!(std::ifstream(directory / concat("pod.", attempt, ".", rank)) >> pod.pid >>
           pod.startedNanos)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(concat("attempt ", attempt, " of the gang did not start"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return pod;
}

}  // namespace

Figures measureGangRestart(const Setup& setup) {
  Daemon daemon(setup.directory, {"--no-local-node"});
  daemon.addAgent("n1");
  daemon.addAgent("n2");
  Client client = daemon.connect();
  // Each pod takes a node's one GPU. Its limit ends it if this program does not.
  const SubmitRequest request = Client::requestFor(
      {.retries = kFailures,
       .backoff = 0,
       .timeLimit = 120 * kSecond,
       .directory = daemon.home(),
       .roles = {
           {.replicas = 2,
            .command = {"sh", "-c",
                        "echo $$ $(date +%s%N) >pod.$ROTA_ATTEMPT.$ROTA_RANK; exec sleep 600"},
            .resources = Resources{.cpu = kWhole, .gpu = kWhole}}}});
  const JobId job = idOf(client.submit(request));

  std::vector<double> delays;
  std::array pods{awaitPod(daemon.home(), 1, 0), awaitPod(daemon.home(), 1, 1)};
  for (int attempt = 2; attempt <= 1 + kFailures / setup.shrink; ++attempt) {
    const auto failed = WallClock::now().time_since_epoch();
    kill(pods.at(attempt % 2).pid, SIGKILL);
    pods = {awaitPod(daemon.home(), attempt, 0), awaitPod(daemon.home(), attempt, 1)};
    const std::chrono::nanoseconds whole(std::max(pods[0].startedNanos, pods[1].startedNanos));
    delays.push_back(Milliseconds(whole - failed).count());
  }
  client.control({.action = JobAction::kill, .jobs = {job}});
  client.wait({job, "killed"});
  return {{"A pod's kill to its two-node gang running, ms", "under 1000", median(delays)},
          {"  the longest of 50, ms", "under 1000", std::ranges::max(delays)}};
}

}  // namespace rota::bench
