// Measures a real rotad, with every write synced. docs/performance.md describes each measure.

#include <fcntl.h>
#include <kj/debug.h>
#include <kj/io.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <future>

#include "test/bench/daemon.h"

namespace rota::bench {
namespace {

namespace fs = std::filesystem;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int kRounds = 5;
constexpr int kSamples = 200;
constexpr int kClients = 8;
constexpr int kWaitingJobs = 100'000;
constexpr int kShortJobs = 2000;

struct Figure {
  const char* name;
  const char* mark;
  double value;
};
using Figures = std::vector<Figure>;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

double millisecondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return Milliseconds(std::chrono::steady_clock::now() - start).count();
}

SubmitRequest requestFor(std::vector<std::string> command, std::int64_t gpus = 0) {
  return Client::requestFor(
      {.roles = {{.command = std::move(command),
                  .resources = Resources{.cpu = kWhole, .gpu = gpus * kWhole}}}});
}

JobId idOf(const SubmitReply& reply) {
  if (const auto& refusal = reply.results.at(0).refusal) {
    throw Refused(*refusal);
  }
  return reply.results[0].id;
}

void awaitFinished(Client& client, JobId job) {
  if (!client.wait({job}).value().reached) {
    throw std::runtime_error(client.why({job}).explanation.message);
  }
}

/// One job to a call. Returns the last id.
JobId submitMany(const Daemon& daemon, const SubmitRequest& request, int count, int inFlight) {
  JobId last = 0;
  daemon.connect().submitAll([&] { return count-- > 0 ? std::optional(request) : std::nullopt; },
                             [&](const SubmitReply& reply) { last = idOf(reply); }, inFlight);
  return last;
}

/// The jobs wait, since the node has no GPU.
double submissionsPerSecond(const Daemon& daemon, int count, int inFlight) {
  const SubmitRequest request = requestFor({"python3", "train.py", "--epochs", "10"}, 1);
  const double elapsed = millisecondsOf([&] {
    std::array<std::future<JobId>, kClients> clients;
    for (auto& client : clients) {
      client = std::async(std::launch::async, submitMany, std::cref(daemon), request,
                          count / kClients, inFlight);
    }
    for (auto& client : clients) {
      client.get();
    }
  });
  return count / elapsed * 1000;
}

Figures measureDisk(const fs::path& directory) {
  int opened = -1;
  KJ_SYSCALL(opened = open(directory.c_str(), O_TMPFILE | O_WRONLY, 0600));
  const kj::AutoCloseFd file(opened);
  const std::array<char, 256> record{};
  std::vector<double> times(kSamples);
  for (double& time : times) {
    time = millisecondsOf([&] {
      KJ_SYSCALL(write(file, record.data(), record.size()));
      KJ_SYSCALL(fdatasync(file));
    });
  }
  return {{"The disk: one append and sync, ms", "", median(times)}};
}

Figures measureLaunches(const fs::path& directory) {
  const Daemon daemon(directory);
  Client client = daemon.connect();
  const SubmitRequest request = requestFor({"date", "+%s%N"});
  std::vector<double> delays(kSamples);
  for (double& delay : delays) {
    const auto submitted = std::chrono::system_clock::now().time_since_epoch();
    const JobId job = idOf(client.submit(request));
    awaitFinished(client, job);
    const PodStatus pod = client.show({job}).job.pods.at(0);
    const std::string printed = client.output({job, {{pod.key, pod.node}}}).outputs.at(0).chunk.out;
    delay = Milliseconds(std::chrono::nanoseconds(std::stoll(printed)) - submitted).count();
  }
  const double idle = daemon.mebibytes("VmRSS");
  const double elapsed = millisecondsOf([&] {
    submitMany(daemon, requestFor({"/bin/true"}), kShortJobs, 64);
    for (ListReply left; !(left = client.list({})).jobs.empty();) {
      awaitFinished(client, left.jobs.back().id);
    }
  });
  if (!client.list({.after = kSamples, .state = "failed"}).jobs.empty()) {
    throw std::runtime_error("/bin/true failed");
  }
  return {{"Submit to process start, ms", "under 20", median(delays)},
          {"Idle memory, MiB", "under 40", idle},
          {"/bin/true jobs/s on two slots", "", kShortJobs / elapsed * 1000}};
}

Figures measureSingleCalls(const fs::path& directory) {
  return {{"Submissions/s, 8 clients, one call at a time", "",
           submissionsPerSecond(Daemon(directory), kWaitingJobs / 10, 1)}};
}

Figures measureBacklog(const fs::path& directory) {
  Daemon daemon(directory);
  const double rate = submissionsPerSecond(daemon, kWaitingJobs, 64);
  const double peak = daemon.mebibytes("VmHWM");
  const double restart = millisecondsOf([&] {
    daemon.kill();
    daemon.start();
  });
  if (daemon.connect().show({kWaitingJobs}).job.summary.state != "queued") {
    throw std::runtime_error("the last job is not waiting after the restart");
  }
  return {{"Submissions/s, 8 clients, 64 calls in flight", "over 5000", rate},
          {"Peak memory with 100,000 waiting, MiB", "under 200", peak},
          {"kill -9 to serving with them, ms", "under 2000", restart},
          {"Memory after that restart, MiB", "under 200", daemon.mebibytes("VmRSS")}};
}

void report(const std::function<Figures()>& measure) {
  std::array<Figures, kRounds> rounds;
  std::ranges::generate(rounds, measure);
  for (std::size_t row = 0; row < rounds[0].size(); ++row) {
    std::vector<double> values;
    values.reserve(rounds.size());
    for (const Figures& round : rounds) {
      values.push_back(round[row].value);
    }
    const auto [least, most] = std::ranges::minmax(values);
    const int digits = least < 100 ? 2 : 0;
    std::printf("%-46s %9.*f %9.*f %9.*f  %s\n", rounds[0][row].name, digits, median(values),
                digits, least, digits, most, rounds[0][row].mark);
  }
  std::fflush(stdout);
}

}  // namespace
}  // namespace rota::bench

int main(int argc, char** argv) try {
  using namespace rota::bench;
  if (argc != 2) {
    std::fputs("usage: rota-bench DIR\n", stderr);
    return 2;
  }
  const fs::path directory = fs::absolute(argv[1]);
  std::printf("%-46s %9s %9s %9s  %s\n", "Of 5 rounds", "median", "least", "most", "mark");
  for (const auto measure : {measureDisk, measureLaunches, measureSingleCalls, measureBacklog}) {
    report([&] { return measure(directory); });
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
