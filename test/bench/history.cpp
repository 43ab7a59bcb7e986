// A long history in a real store: how fast it is read, and what it costs a start.

#include <condition_variable>
#include <mutex>

#include "core/apply.h"
#include "core/describe.h"
#include "core/replay.h"
#include "core/wording.h"
#include "store/store.h"
#include "store/stored_history.h"
#include "test/bench/daemon.h"
#include "test/bench/figures.h"
#include "test/bench/simulated_cluster.h"

namespace rota::bench {
namespace {

constexpr int kEndedJobs = 2'000'000;
constexpr int kUnfinishedJobs = 10'000;
constexpr int kNodesOfHistory = 100;
constexpr int kJobsAtOnce = 400;
constexpr int kStarts = 9;

JobSpec trainingJob(int number) {
  JobSpec spec{.name = concat("train-", number)};
  spec.roles = {{.name = "worker", .command = {"python3", "train.py", concat("--seed=", number)}}};
  spec.roles[0].resources = Resources{.cpu = 4 * kWhole, .gpu = kWhole};
  return spec;
}

/// Jobs of five events each, and then the unfinished ones, suspended.
void writeHistory(const std::filesystem::path& home, int ended, int unfinished) {
  std::mutex mutex;
  std::condition_variable changed;
  Position synced = 0;
  const auto noteSync = [&](Position position, Micros /*syncTime*/) {
    const std::lock_guard lock(mutex);
    synced = position;
    changed.notify_one();
  };
  const auto fail = [](const std::string& why) { throw std::runtime_error(why); };
  Store store(home, {noteSync, fail, fail});
  SimulatedCluster cluster(kNodesOfHistory, &store);
  for (int number = 0; number < ended;) {
    const Position before = cluster.position();
    for (const int last = std::min(number + kJobsAtOnce, ended); number < last; ++number) {
      cluster.submit(concat("user-", number % 20), trainingJob(number));
    }
    cluster.settle();
    cluster.advance(60 * kSecond);
    while (!cluster.running().empty()) {
      cluster.end(AttemptKey(*cluster.running().begin()->second.begin()));
    }
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return synced >= before; });
  }
  for (int number = 0; number < unfinished; ++number) {
    JobSpec spec = trainingJob(number);
    spec.suspend = true;
    cluster.submit("user-0", spec);
    cluster.sync();
  }
  // Or a start replays up to 10,000 events, by chance and whatever the history's length.
  store.saveSnapshot(cluster.snapshot());
}

struct Start {
  double milliseconds;
  double mebibytes;
};

Start startOn(Daemon& daemon, int ended, int unfinished) {
  daemon.kill();
  std::filesystem::remove_all(daemon.home() / "store");
  writeHistory(daemon.home(), ended, unfinished);
  daemon.start();
  std::vector<double> times(kStarts);
  std::ranges::generate(times, [&daemon] {
    daemon.kill();
    return millisecondsOf([&daemon] { daemon.start(); });
  });
  if (daemon.connect().show({static_cast<JobId>(ended + unfinished)}).job.summary.state !=
      "paused") {
    throw std::runtime_error("the last job is not there after the start");
  }
  return {median(times), daemon.mebibytes("VmRSS")};
}

double eventsPerSecond(const std::filesystem::path& home) {
  State state;
  const double milliseconds = millisecondsOf([&] {
    openHistory(home)->scanEvents(0, std::nullopt, [&state](const Event& event) {
      Departures discarded;
      apply(state, event, discarded);
      return true;
    });
  });
  return static_cast<double>(state.cluster.position) / milliseconds * 1000;
}

double slowestStateSeconds(const std::filesystem::path& home) {
  constexpr Position kMoments = 23;
  const Position end = openHistory(home)->end();
  double slowest = 0;
  for (Position moment = 1; moment <= kMoments; ++moment) {
    slowest =
        std::max(slowest, millisecondsOf([&] {
                   const Position position = end * moment / kMoments;
                   if (statusOf(replay(*openHistory(home), position).state).position != position) {
                     throw std::runtime_error("a replay ends elsewhere");
                   }
                 }));
  }
  return slowest / 1000;
}

}  // namespace

Figures measureHistory(const Setup& setup) {
  const int unfinished = kUnfinishedJobs / setup.shrink;
  Daemon daemon(setup.directory, {"--no-local-node"});
  const Start young = startOn(daemon, 0, unfinished);
  const Start old = startOn(daemon, kEndedJobs / setup.shrink, unfinished);
  return {{"Events/s in a replay of 10 million", "over 500000", eventsPerSecond(daemon.home())},
          {"The slowest state at 23 positions of them, s", "under 2",
           slowestStateSeconds(daemon.home())},
          {"Start with 10,000 unfinished jobs, ms", "", young.milliseconds},
          {"  after 2 million ended ones, ms", "20% more", old.milliseconds},
          {"Memory after that start, MiB", "", young.mebibytes},
          {"  after 2 million ended ones, MiB", "20% more", old.mebibytes}};
}

}  // namespace rota::bench
