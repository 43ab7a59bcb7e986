// Gives the real engine the same commands in every run, for test/python/test_costs.py to count the
// instructions. Two runs that differ in one number differ by the cost of those commands.

#include <cstdlib>
#include <iostream>

#include "core/wording.h"
#include "test/bench/simulated_cluster.h"

namespace rota::bench {
namespace {

#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
constexpr bool kIsRelease = true;
#else
constexpr bool kIsRelease = false;
#endif

constexpr int kJobsOfNode = 2;
constexpr int kUserCount = 10;

/// Each takes half a node, so on a full cluster an exit allows exactly one placement.
void submitHalfNodeJobs(SimulatedCluster& cluster, int first, int count) {
  for (int number = first; number < first + count; ++number) {
    const Resources each{.cpu = (8 + 8 * (number % 3)) * kWhole, .gpu = 4 * kWhole};
    cluster.submit(concat("user", number % kUserCount),
                   {.name = concat("train-", 1'000'000 + number),
                    .roles = {{.command = {"python3", "train.py"}, .resources = each}}});
    cluster.settle();
  }
}

void replaceOldestJobs(SimulatedCluster& cluster, std::size_t count) {
  const std::size_t before = cluster.placements();
  for (std::size_t done = 0; done < count; ++done) {
    if (cluster.running().empty()) {
      throw std::runtime_error("no job runs");
    }
    const AttemptKey oldest = *cluster.running().begin()->second.begin();
    cluster.advance(kSecond / 4);
    cluster.end(oldest);
    cluster.settle();
  }
  if (cluster.placements() != before + count) {
    throw std::runtime_error(concat(count, " exits placed ", cluster.placements() - before));
  }
}

[[noreturn]] void driveEngine(int nodes, int waiting, int submissions, int placements) {
  SimulatedCluster cluster(nodes);
  const int jobs = nodes * kJobsOfNode + waiting;
  submitHalfNodeJobs(cluster, 0, jobs + submissions);
  if (cluster.waitingJobs() != static_cast<std::size_t>(waiting) + submissions) {
    throw std::runtime_error(concat(cluster.waitingJobs(), " jobs wait"));
  }
  replaceOldestJobs(cluster, placements);
  // Freeing the state is no command's cost.
  std::_Exit(0);
}

}  // namespace
}  // namespace rota::bench

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: rota-costs NODES WAITING SUBMISSIONS PLACEMENTS\n";
    return 2;
  }
  if (!rota::bench::kIsRelease) {
    std::cerr << "instructions are counted only in an optimized build without sanitizers\n";
    return 77;
  }
  rota::bench::driveEngine(std::stoi(argv[1]), std::stoi(argv[2]), std::stoi(argv[3]),
                           std::stoi(argv[4]));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
