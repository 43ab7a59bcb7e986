// An event must cost the same in a large state as in a small one. Each test takes the processor
// time of the same work at both sizes, which other programs on the machine do not add to.

#include <gtest/gtest.h>

#include <ctime>
#include <iostream>

#include "core/intake.h"
#include "core/replay.h"
#include "core/scheduler/fit.h"
#include "core/spec.h"
#include "test/sim/world/world.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

constexpr int kRounds = 1000;

/// Deeper trees and colder caches cost up to about twice. A scan would cost a hundred times.
constexpr double kMostGrowth = 4;

class Site {
 public:
  explicit Site(std::uint32_t nodes, std::int64_t cpusEach) {
    // Snapshots are paid for by the events between them, which are more than a test times.
    world.options.snapshotEvery = kMaxTasks;
    world.start();
    for (std::uint32_t node = 0; node < nodes; ++node) {
      world.addNode(sim::machine("n" + std::to_string(node),
                                 {.cpu = cpusEach * kWhole, .memory = std::int64_t{1} << 40}));
    }
    world.drain();
  }

  void submit(std::uint32_t count, const std::function<JobSpec(std::uint32_t)>& specOfJob) {
    for (std::uint32_t job = 0; job < count;) {
      SubmitRequest request{.directory = "/"};
      for (; job < count && request.jobs.size() < kMaxBatch; ++job) {
        request.jobs.push_back({specOfJob(job)});
      }
      for (const JobResult& result : world.engine().submit({"ann"}, std::move(request))) {
        ASSERT_FALSE(result.refusal) << result.refusal->message;
      }
      sync();
    }
  }

  void submit(const JobSpec& spec) {
    submit(1, [&spec](std::uint32_t) { return spec; });
  }

  /// Reports straight to the engine, since a simulated node's own work grows with its pods.
  void end(const AttemptKey& key, int code) {
    ASSERT_NE(world.state().livePod(key), nullptr);
    world.engine().attemptEnded(world.nodes.at("n0"), key, {.code = code, .startedAt = 1});
    sync();
  }

  AttemptKey firstBooked() const {
    return *world.state().index.capacity.room("n0").attempts.begin();
  }

  void sync() {
    world.nodes.at("n0").connect(&world.engine());  // Drops the calls that have piled up.
    world.sync(world.log.unsyncedBatches());
  }

  sim::World world;
};

double microsPerRound(const std::function<void(int)>& round) {
  const std::clock_t start = std::clock();
  for (int number = 0; number < kRounds; ++number) {
    round(number);
  }
  return static_cast<double>(std::clock() - start) * kSecond / CLOCKS_PER_SEC / kRounds;
}

void expectFlat(std::uint32_t small, std::uint32_t large, double (*costAt)(std::uint32_t)) {
  const double base = costAt(small);
  const double grown = costAt(large);
  std::cout << base << " us at " << small << ", " << grown << " us at " << large << "\n";
  EXPECT_LT(grown, base * kMostGrowth);
}

/// One job ends, the next is placed, and another is submitted.
double turnover(std::uint32_t jobs, const std::function<JobSpec(std::uint32_t)>& specOfJob) {
  Site site(1, 1);
  site.submit(jobs, specOfJob);
  return microsPerRound([&](int round) {
    site.end(site.firstBooked(), 0);
    site.submit(specOfJob(jobs + round));
  });
}

TEST(SlowScale, WaitingJobsOfOneShape) {
  expectFlat(100, 100'000, [](std::uint32_t jobs) {
    return turnover(jobs, [](std::uint32_t) { return specWith(); });
  });
}

TEST(SlowScale, WaitingJobsThatAllDiffer) {
  expectFlat(100, 100'000, [](std::uint32_t jobs) {
    return turnover(jobs, [](std::uint32_t job) { return specWith(1, {kWhole, job + 1}); });
  });
}

TEST(SlowScale, PodsOfARunningJob) {
  expectFlat(2 * kRounds, kMaxPods, [](std::uint32_t pods) {
    Site site(kMaxPods / kMaxPodsPerNode, kMaxPodsPerNode);
    site.submit(specWith(pods));
    return microsPerRound([&site](int) { site.end(site.firstBooked(), 0); });
  });
}

TEST(SlowScale, PodsOfAJobThatAlmostFits) {
  // Each node has a CPU too few for one more pod, so only placement shows that there is no room.
  expectFlat(100, kMaxPods, [](std::uint32_t pods) {
    Site site(10, pods / 5 - 1);
    site.submit(specWith(pods - 5, {.cpu = 2 * kWhole}));
    return microsPerRound([&site](int round) {
      site.submit(specWith());
      site.end({1, static_cast<JobId>(round) + 2, 0, "worker", 0, 1}, 0);
    });
  });
}

TEST(SlowScale, TasksOfAnArray) {
  expectFlat(2 * kRounds, kMaxTasks, [](std::uint32_t tasks) {
    Site site(1, 4);
    JobSpec spec = specWith();
    spec.array = {{{1, tasks}}};
    site.submit(spec);
    return microsPerRound([&site](int round) { site.end(site.firstBooked(), round % 2); });
  });
}

TEST(SlowScale, TasksOfARetriedArrayOfWhichEveryOtherFailed) {
  expectFlat(4 * kRounds, kMaxTasks, [](std::uint32_t tasks) {
    JobSpec spec = specWith();
    spec.array = {{{0, tasks - 1}}};
    std::vector<TaskRange> even;
    for (TaskId task = 0; task < tasks; task += 2) {
      even.push_back({task, task});
    }
    Site site(1, 4);
    site.world.crash(0);
    const Cluster before = replay(site.world.log).state.cluster;
    const Job failed{.id = 1,
                     .submission = Shared(Submission{"ann", spec}),
                     .state = JobState::failed,
                     .finishedTasks = even};
    Batch retry;
    retry.events = {
        {before.position + 1, 0, before.clock, 1, false, JobRetried{"ann", Shared(failed)}}};
    site.world.log.append(std::move(retry));
    site.world.log.sync(1);
    site.world.start();
    site.world.drain();
    site.end(site.firstBooked(), 0);
    return microsPerRound([&site](int) { site.end(site.firstBooked(), 0); });
  });
}

}  // namespace
}  // namespace rota
