#include <gtest/gtest.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "test/sim/random.h"
#include "test/sim/simulation.h"

namespace rota::sim {
namespace {

constexpr std::uint64_t kSeedsThatReachAll = 500;
#ifdef __SANITIZE_ADDRESS__
constexpr std::uint64_t kDefaultSeeds = 50;
#else
constexpr std::uint64_t kDefaultSeeds = 1000;
#endif
constexpr std::uint64_t kSlowSeeds = 5000;
constexpr std::size_t kTraceBytesShown = 3000;
constexpr int kMostFailures = 50;

std::string endOf(const std::string& trace) {
  return trace.size() <= kTraceBytesShown
             ? trace
             : "..." + trace.substr(trace.find('\n', trace.size() - kTraceBytesShown));
}

void runSeeds(std::uint64_t first, std::uint64_t count) {
  Coverage coverage;
  std::uint64_t steps = 0;
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const Outcome outcome = simulate(seed, coverage);
    EXPECT_TRUE(outcome.violation.empty())
        << endOf(simulate(seed, coverage, Tracing::on).trace) << "\nseed " << seed << ": "
        << outcome.violation << "\nFor the whole trace: ROTA_SIM_SEED=" << seed << " "
        << program_invocation_name << " --gtest_filter='Simulator.Keeps*'";
    steps += outcome.steps;
    failures += outcome.violation.empty() ? 0 : 1;
    ASSERT_LT(failures, kMostFailures) << "stopped at seed " << seed;
  }
  std::cout << count << " seeds, " << steps << " steps\n";
  if (count >= kSeedsThatReachAll) {
    EXPECT_EQ(coverage.missed(), std::vector<std::string>()) << "the draws never reach these";
  }
}

TEST(Simulator, KeepsThePromises) {
  const char* seed = std::getenv("ROTA_SIM_SEED");
  if (seed == nullptr) {
    runSeeds(1, kDefaultSeeds);
    return;
  }
  if (const char* dash = std::strchr(seed, '-')) {
    runSeeds(std::stoull(seed), std::stoull(dash + 1) + 1 - std::stoull(seed));
    return;
  }
  Coverage coverage;
  const Outcome outcome = simulate(std::stoull(seed), coverage, Tracing::on);
  std::cout << outcome.trace;
  EXPECT_EQ(outcome.violation, "");
}

TEST(Simulator, GivesTheSameRunForTheSameSeed) {
  Coverage coverage;
  const std::string trace = simulate(1, coverage, Tracing::on).trace;
  EXPECT_TRUE(trace == simulate(1, coverage, Tracing::on).trace);
  EXPECT_FALSE(trace == simulate(2, coverage, Tracing::on).trace);
}

TEST(Simulator, DrawsTheSameNumbersOnEveryMachine) {
  Random random(0);
  EXPECT_EQ(random.next(), 0xe220a8397b1dcdaf);
  EXPECT_EQ(random.next(), 0x6e789e6aa1b965f4);
}

TEST(SlowSimulator, KeepsThePromises) { runSeeds(kDefaultSeeds + 1, kSlowSeeds); }

}  // namespace
}  // namespace rota::sim
