// Measures a real rotad, with every write synced.

#include <fcntl.h>
#include <kj/debug.h>
#include <kj/io.h>
#include <unistd.h>

#include <future>

#include "test/bench/daemon.h"
#include "test/bench/figures.h"

namespace rota::bench {
namespace {

constexpr int kSamples = 200;
constexpr int kClients = 8;
constexpr int kWaitingJobs = 100'000;
constexpr int kShortJobs = 2000;

SubmitRequest requestFor(std::vector<std::string> command, std::int64_t gpus = 0) {
  return Client::requestFor(
      {.roles = {{.command = std::move(command),
                  .resources = Resources{.cpu = kWhole, .gpu = gpus * kWhole}}}});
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

}  // namespace

Figures measureDisk(const Setup& setup) {
  int opened = -1;
  KJ_SYSCALL(opened = open(setup.directory.c_str(), O_TMPFILE | O_WRONLY, 0600));
  const kj::AutoCloseFd file(opened);
  const std::array<char, 256> record{};
  std::vector<double> times(kSamples / setup.shrink);
  for (double& time : times) {
    time = millisecondsOf([&] {
      KJ_SYSCALL(write(file, record.data(), record.size()));
      KJ_SYSCALL(fdatasync(file));
    });
  }
  return {{"The disk: one append and sync, ms", "", median(times)}};
}

Figures measureLaunches(const Setup& setup) {
  const Daemon daemon(setup.directory);
  Client client = daemon.connect();
  const SubmitRequest request = requestFor({"date", "+%s%N"});
  std::vector<double> delays(kSamples / setup.shrink);
  for (double& delay : delays) {
    const auto submitted = std::chrono::system_clock::now().time_since_epoch();
    const JobId job = idOf(client.submit(request));
    awaitFinished(client, job);
    const PodStatus pod = client.show({job}).job.pods.at(0);
    const std::string printed = client.output({job, {{pod.key, pod.node}}}).outputs.at(0).chunk.out;
    delay = Milliseconds(std::chrono::nanoseconds(std::stoll(printed)) - submitted).count();
  }
  const int jobs = kShortJobs / setup.shrink;
  const double idle = daemon.mebibytes("VmRSS");
  const double elapsed = millisecondsOf([&] {
    submitMany(daemon, requestFor({"/bin/true"}), jobs, 64);
    for (ListReply left; !(left = client.list({})).jobs.empty();) {
      awaitFinished(client, left.jobs.back().id);
    }
  });
  if (!client.list({.after = delays.size(), .state = "failed"}).jobs.empty()) {
    throw std::runtime_error("/bin/true failed");
  }
  return {{"Submit to process start, ms", "under 20", median(delays)},
          {"Idle memory, MiB", "under 40", idle},
          {"/bin/true jobs/s on two slots", "", jobs / elapsed * 1000}};
}

Figures measureSingleCalls(const Setup& setup) {
  return {{"Submissions/s, 8 clients, one call at a time", "",
           submissionsPerSecond(Daemon(setup.directory), kWaitingJobs / 10 / setup.shrink, 1)}};
}

Figures measureBacklog(const Setup& setup) {
  Daemon daemon(setup.directory);
  const int jobs = kWaitingJobs / setup.shrink;
  const double rate = submissionsPerSecond(daemon, jobs, 64);
  const double peak = daemon.mebibytes("VmHWM");
  const double restart = millisecondsOf([&] {
    daemon.kill();
    daemon.start();
  });
  if (daemon.connect().show({static_cast<JobId>(jobs)}).job.summary.state != "queued") {
    throw std::runtime_error("the last job is not waiting after the restart");
  }
  return {{"Submissions/s, 8 clients, 64 calls in flight", "over 5000", rate},
          {"Peak memory with 100,000 waiting, MiB", "under 200", peak},
          {"kill -9 to serving with them, ms", "under 2000", restart},
          {"Memory after that restart, MiB", "under 200", daemon.mebibytes("VmRSS")}};
}

}  // namespace rota::bench
