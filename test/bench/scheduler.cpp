// The engine's time for one command in a large cluster, under the default policies.

#include <random>
#include <utility>

#include "core/wording.h"
#include "test/bench/figures.h"
#include "test/bench/simulated_cluster.h"

namespace rota::bench {
namespace {

constexpr int kNodes = 5000;
constexpr int kBacklog = 100'000;
constexpr int kUsers = 200;
constexpr int kExits = 10'000;
constexpr int kLargeGang = 1000;
constexpr Micros kHour = 3600 * kSecond;

JobSpec gangOf(std::uint32_t pods, std::int64_t gpu, std::int64_t cpusPerGpu = 8,
               std::int64_t gibibytesPerGpu = 64) {
  const Resources each{gpu * cpusPerGpu, (gpu * gibibytesPerGpu << 30) / kWhole, gpu};
  return {.roles = {{.replicas = pods, .command = {"train"}, .resources = each}}};
}

/// The same jobs in every run.
class Workload {
 public:
  void submitTo(SimulatedCluster& cluster) {
    const auto pods = below(10) > 0 ? 1 : among<std::uint32_t>({2, 2, 2, 4, 4, 8, 16, 32});
    const auto gpu =
        pods > 1 ? 8000 : among<std::int64_t>({250, 500, 1000, 1000, 1000, 2000, 4000, 8000});
    const auto cpus = among<std::int64_t>({4, 8, 12});
    JobSpec spec = gangOf(pods, gpu, cpus, among<std::int64_t>({32, 64, 120}));
    spec.priority = among<std::uint32_t>({50, 100, 100, 100, 100, 100, 100, 100, 100, 200});
    spec.preemptible = below(10) == 0;
    if (below(4) > 0) {
      spec.timeLimit = among<Micros>({1, 4, 12, 24, 72}) * kHour;
    }
    if (pods > 1 && below(4) == 0) {
      spec.within = "rack";
    }
    cluster.submit(concat("user", below(kUsers)), std::move(spec));
    cluster.settle();
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  template <typename Value>
  Value among(std::initializer_list<Value> values) {
    return std::data(values)[below(values.size())];
  }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

}  // namespace

Figures measureExits(const Setup& setup) {
  SimulatedCluster cluster(kNodes / setup.shrink);
  Workload workload;
  std::vector<double> all;
  std::vector<double> placing;
  while (std::ssize(all) < kExits / setup.shrink) {
    while (std::cmp_less(cluster.waitingJobs(), kBacklog / setup.shrink)) {
      workload.submitTo(cluster);
    }
    cluster.advance(kSecond / 4);
    const auto& running = cluster.running();
    if (running.empty()) {
      throw std::runtime_error("jobs wait, and none runs");
    }
    const std::set<AttemptKey> pods =
        std::next(running.begin(), static_cast<std::ptrdiff_t>(workload.below(running.size())))
            ->second;
    for (const AttemptKey& pod : pods) {
      const std::size_t before = cluster.placements();
      all.push_back(millisecondsOf([&] { cluster.end(pod); }));
      if (cluster.placements() > before) {
        placing.push_back(all.back());
      }
    }
    cluster.settle();
  }
  if (placing.empty()) {
    throw std::runtime_error("no exit let a waiting job start");
  }
  return {{"One exit on 5,000 nodes, 100,000 waiting, ms", "under 1", median(all)},
          {"  the 99th percentile, ms", "", quantile(all, 0.99)},
          {"  exits that place a job, %", "",
           100 * static_cast<double>(placing.size()) / static_cast<double>(all.size())},
          {"  the median of those, ms", "", median(placing)}};
}

Figures measureLargeGang(const Setup& setup) {
  SimulatedCluster cluster(kNodes / setup.shrink);
  // Half of the GPUs are taken, by jobs of 1 to 7.
  for (int job = 0; job < kNodes / setup.shrink; ++job) {
    cluster.submit(concat("user", job % kUsers), gangOf(1, (job % 7 + 1) * kWhole));
    cluster.settle();
  }
  const std::uint32_t pods = kLargeGang / setup.shrink;
  const std::size_t before = cluster.placements();
  JobId job = 0;
  const double placing = millisecondsOf([&] { job = cluster.submit("ann", gangOf(pods, 8000)); });
  const bool placed = cluster.placements() == before + 1;
  const double launching = millisecondsOf([&] { cluster.sync(); });
  cluster.settle();
  if (!placed || cluster.running().at(job).size() != pods) {
    throw std::runtime_error("the large gang was not placed");
  }
  return {{"Placing a 1,000-node gang, ms", "under 50", placing},
          {"  then making its launches, ms", "", launching}};
}

}  // namespace rota::bench
