// Submits jobs to the controller in $ROTA_HOME, for benchmarks whose own language would be too
// slow.

#include <chrono>
#include <future>
#include <iostream>

#include "rpc/client.h"
#include "rpc/random_name.h"

namespace rota::bench {
namespace {

using Steady = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view kUsage =
    "usage: rota-bench-client queue CLIENTS IN_FLIGHT JOBS SECONDS\n"
    "         Submits jobs that ask for a GPU, up to either bound. Prints the seconds that it\n"
    "         took, then the name of each job that was acknowledged.\n"
    "       rota-bench-client run JOBS\n"
    "         Submits jobs of /bin/true, and returns once all have finished.\n";

/// One job to a call, each with a name of its own. Returns the names, once all are acknowledged.
std::vector<std::string> submitNamed(Client& client, std::int64_t gpus, int inFlight, int jobs,
                                     Steady::time_point deadline) {
  SubmitRequest request = Client::requestFor(
      {.roles = {{.command = {"/bin/true"},
                  .resources = Resources{.cpu = kWhole, .gpu = gpus * kWhole}}}});
  const std::string prefix = randomName().substr(0, 24);
  std::vector<std::string> names;
  client.submitAll(
      [&]() -> std::optional<SubmitRequest> {
        if (std::ssize(names) >= jobs || Steady::now() >= deadline) {
          return std::nullopt;
        }
        // As long as the names of Slurm's jobs.
        names.push_back(prefix + std::to_string(10'000'000 + names.size()));
        request.jobs.at(0).spec.name = names.back();
        return request;
      },
      [](const SubmitReply& reply) {
        if (const auto& refusal = reply.results.at(0).refusal) {
          throw Refused(*refusal);
        }
      },
      inFlight);
  return names;
}

void queueJobs(int clients, int inFlight, int jobs, int seconds) {
  const auto began = Steady::now();
  std::vector<std::future<std::vector<std::string>>> threads(clients);
  for (int index = 0; auto& thread : threads) {
    thread = std::async(std::launch::async, [=, share = (jobs + index++) / clients] {
      Client client(Client::defaultOptions());
      return submitNamed(client, 1, inFlight, share, began + std::chrono::seconds(seconds));
    });
  }
  for (const auto& thread : threads) {
    thread.wait();
  }
  std::cout << Seconds(Steady::now() - began).count() << '\n';
  for (auto& thread : threads) {
    for (const std::string& name : thread.get()) {
      std::cout << name << '\n';
    }
  }
}

void runJobs(int jobs) {
  Client client(Client::defaultOptions());
  submitNamed(client, 0, 64, jobs, Steady::time_point::max());
  for (ListReply left; !(left = client.list({})).jobs.empty();) {
    client.wait({left.jobs.back().id});
  }
  for (ListRequest request{.all = true, .state = "failed"};;) {
    const ListReply page = client.list(request);
    if (!page.jobs.empty()) {
      throw std::runtime_error(client.why({page.jobs[0].id}).explanation.message);
    }
    if (!page.next) {
      return;
    }
    request.after = *page.next;
  }
}

}  // namespace
}  // namespace rota::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto number = [&](int index) { return std::stoi(words.at(index)); };
  if (words.size() == 5 && words[0] == "queue") {
    rota::bench::queueJobs(number(1), number(2), number(3), number(4));
  } else if (words.size() == 2 && words[0] == "run") {
    rota::bench::runJobs(number(1));
  } else {
    std::cerr << rota::bench::kUsage;
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
