#include "test/bench/scale/site.h"

#include <cstdio>
#include <ctime>
#include <fstream>

#include "core/wording.h"

namespace rota::bench {
namespace {

constexpr std::size_t kUsers = 40;
constexpr std::size_t kLargestBatch = 500;
constexpr int kVariables = 30;

/// GPUs, CPUs and GiB of memory.
constexpr std::array<std::array<std::int64_t, 3>, 8> kShapes{
    {{1, 1, 8}, {1, 2, 8}, {1, 2, 16}, {1, 4, 16}, {1, 4, 32}, {1, 6, 48}, {2, 4, 32}, {2, 8, 64}}};

}  // namespace

Site::Site(const std::filesystem::path& directory, const Size& size)
    : size_(size), daemon_(directory, {"--no-local-node"}), client_(daemon_.connect()) {
  const std::string listen = client_.status().listen;
  for (std::size_t user = 0; user < kUsers; ++user) {
    users_.emplace_back(Client::Options{
        .address = listen, .credential = issue(CredentialRole::user, concat("user", user))});
  }
  std::vector<std::filesystem::path> credentials;
  credentials.reserve(size.nodes);
  for (std::size_t node = 0; node < size.nodes; ++node) {
    credentials.push_back(issue(CredentialRole::node, concat("node-", node)));
  }
  fleet_.emplace(listen, std::move(credentials));
  std::fputs("  submitting\n", stderr);
  topUp();
  std::fputs("  joining\n", stderr);
  fleet_->connect();
}

std::filesystem::path Site::issue(CredentialRole role, const std::string& name) {
  std::filesystem::path file = daemon_.home() / (name + ".pem");
  std::ofstream(file) << client_.createCredential({role, name}).bundle;
  return file;
}

JobSpec Site::jobNumbered(std::size_t number) {
  const auto [gpus, cpus, memory] = kShapes.at(number % kShapes.size());
  return {.name = concat("train-", number),
          .roles = {{.command = {"python3", "train.py", "--seed", concat(number), "--out",
                                 concat("runs/", number)},
                     .resources = Resources{cpus * kWhole, memory << 30, gpus * kWhole}}}};
}

SubmitRequest Site::emptyRequest() {
  SubmitRequest request{.directory = "/data/experiments"};
  for (int variable = 0; variable < kVariables; ++variable) {
    request.inherited.env.push_back(
        {concat("SETTING_", 100 + variable), "/opt/tools/share/of/a/usual/length"});
  }
  return request;
}

void Site::submit(std::size_t count) {
  const std::size_t batch = std::min(kLargestBatch, size_.jobs / kUsers / 2);
  while (count > 0) {
    SubmitRequest request = emptyRequest();
    for (; count > 0 && request.jobs.size() < batch; --count) {
      request.jobs.push_back({jobNumbered(submitted_++)});
    }
    const SubmitReply reply = users_.front().submit(std::move(request));
    users_.splice(users_.end(), users_, users_.begin());
    idOf(reply);
    lastJob_ = reply.results.back().id;
  }
}

std::size_t Site::countJobs(std::string_view state) {
  const std::vector<StateCount> counts = client_.browse({.before = 1}).unfinished;
  return std::ranges::find(counts, state, &StateCount::state)->jobs;
}

void Site::topUp() { submit(size_.jobs - std::min(size_.jobs, countJobs("queued"))); }

void Site::settle() {
  fleet_->churn(false);
  waitFor("the controller to catch up",
          [this] { return fleet_->counts().unlogged == 0 && countJobs("scheduling") == 0; });
}

void Site::awaitJoins(std::size_t joins) {
  waitFor("the agents to join", [&] { return fleet_->counts().joins >= joins; });
}

void Site::awaitReady() {
  waitFor("every node to be ready", [this] {
    return std::cmp_equal(std::ranges::count(client_.nodes().nodes, "ready", &NodeStatus::state),
                          size_.nodes);
  });
}

Latencies Site::probeDuring(const std::function<void()>& work) {
  const auto waiting = [this] { return lastJob_ - random_() % (size_.jobs / 4); };
  const auto running = [this] { return fleet_->counts().runningJob.load(); };
  return bench::probeDuring(daemon_, {{"queued", waiting}, {"running", running}}, work);
}

double Site::cpuSeconds() {
  clockid_t clock = 0;
  timespec used{};
  ensure(clock_getcpuclockid(static_cast<pid_t>(client_.status().pid), &clock) == 0 &&
             clock_gettime(clock, &used) == 0,
         "cannot read the controller's CPU time");
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

}  // namespace rota::bench
