#include "test/bench/scale/probe.h"

#include <kj/common.h>

#include <future>
#include <thread>

#include "core/wording.h"

namespace rota::bench {
namespace {

constexpr std::chrono::milliseconds kPause{1};
constexpr double kPercentile = 0.99;

struct Samples {
  std::vector<double> show;
  std::vector<double> why;
  std::size_t inState = 0;
};

void takeSample(Client& client, const Subject& subject, Samples& samples) {
  const JobId job = subject.pick();
  std::string state;
  samples.show.push_back(millisecondsOf([&] { state = client.show({job}).job.summary.state; }));
  samples.inState += state == subject.state ? 1 : 0;
  std::this_thread::sleep_for(kPause);
  samples.why.push_back(millisecondsOf([&] { client.why({job}); }));
  std::this_thread::sleep_for(kPause);
}

}  // namespace

Latencies probeDuring(const Daemon& daemon, const std::vector<Subject>& subjects,
                      const std::function<void()>& work) {
  std::atomic<bool> done = false;
  std::vector<Samples> samples(subjects.size());
  auto prober = std::async(std::launch::async, [&] {
    Client client = daemon.connect();
    do {
      for (std::size_t index = 0; index < subjects.size(); ++index) {
        takeSample(client, subjects[index], samples[index]);
      }
    } while (!done);
  });
  {
    KJ_DEFER(done = true);
    work();
  }
  prober.get();

  Latencies worst;
  for (std::size_t index = 0; index < subjects.size(); ++index) {
    constexpr std::size_t kFewestToJudge = 20;
    const auto& [show, why, inState] = samples[index];
    ensure(show.size() < kFewestToJudge || 2 * inState >= show.size(),
           concat("only ", inState, " of ", show.size(), " jobs that were asked about were ",
                  subjects[index].state));
    worst.show = std::max(worst.show, quantile(show, kPercentile));
    worst.why = std::max(worst.why, quantile(why, kPercentile));
    worst.longest = std::max({worst.longest, std::ranges::max(show), std::ranges::max(why)});
  }
  return worst;
}

void waitFor(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    ensure(std::chrono::steady_clock::now() < deadline, "gave up waiting for " + what);
    std::this_thread::sleep_for(2 * kPause);
  }
}

void ensure(bool held, const std::string& otherwise) {
  if (!held) {
    throw std::runtime_error(otherwise);
  }
}

}  // namespace rota::bench
