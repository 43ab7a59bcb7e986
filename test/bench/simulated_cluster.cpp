#include "test/bench/simulated_cluster.h"

#include <utility>

#include "core/wording.h"

namespace rota::bench {
namespace {

constexpr std::uint32_t kGpus = 8;
constexpr int kNodesOfRack = 40;

NodeInfo machine(int number) {
  NodeInfo info{.name = concat("n", number),
                .address = concat("n", number),
                .boot = "first",
                .capacity = {96 * kWhole, std::int64_t{1} << 40, kGpus * kWhole},
                .labels = {{"rack", concat("r", number / kNodesOfRack)}}};
  for (std::uint32_t gpu = 0; gpu < kGpus; ++gpu) {
    info.gpus.push_back({gpu, "NVIDIA H100"});
  }
  return info;
}

}  // namespace

SimulatedCluster::SimulatedCluster(int nodes, Log* copy) : copy_(copy) {
  Log& log = *this;
  Clock& clock = *this;
  engine_ = std::make_unique<Engine>(log, clock, Engine::Options{"bench", "bench"});
  for (int number = 0; number < nodes; ++number) {
    engine_->nodeFound(*this, {machine(number)});
  }
  settle();
}

JobId SimulatedCluster::submit(const std::string& user, JobSpec spec) {
  const JobResult result =
      engine_->submit({user}, {.jobs = {{std::move(spec)}}, .directory = "/"}).at(0);
  if (result.refusal) {
    throw std::runtime_error(result.refusal->message);
  }
  return result.id;
}

void SimulatedCluster::end(const AttemptKey& key, ExitCause cause) {
  engine_->attemptEnded(*this, key, {.cause = cause, .code = 0, .startedAt = 1, .endedAt = now_});
  if (const auto job = running_.find(key.job); job != running_.end()) {
    job->second.erase(key);
    if (job->second.empty()) {
      running_.erase(job);
    }
  }
}

void SimulatedCluster::settle() {
  for (sync(); !toStart_.empty() || !toStop_.empty(); sync()) {
    for (const AttemptKey& key : std::exchange(toStart_, {})) {
      running_[key.job].insert(key);
      engine_->attemptStarted(key, now_);
    }
    for (const AttemptKey& key : std::exchange(toStop_, {})) {
      end(key, ExitCause::stopped);
    }
  }
}

void SimulatedCluster::advance(Micros duration) {
  now_ += duration;
  if (alarm_ && *alarm_ <= now_) {
    engine_->wake();
    settle();
  }
}

void SimulatedCluster::append(Batch batch) {
  for (const Event& event : batch.events) {
    placements_ += std::holds_alternative<GangPlaced>(event.body) ? 1 : 0;
  }
  for (const Secret& secret : batch.secrets) {
    secrets_[secret.reference] = secret.content;
  }
  if (copy_ != nullptr) {
    copy_->append(std::move(batch));
  }
}

void SimulatedCluster::saveSnapshot(Snapshot snapshot) {
  if (copy_ != nullptr) {
    copy_->saveSnapshot(std::move(snapshot));
  }
}

std::string SimulatedCluster::secretReference(const std::string& owner,
                                              std::string_view content) const {
  return concat(owner, "-", std::hash<std::string_view>()(content));
}

std::optional<std::string> SimulatedCluster::secret(const std::string& reference) const {
  const auto found = secrets_.find(reference);
  return found != secrets_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace rota::bench
