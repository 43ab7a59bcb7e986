#include "rpc/server/sampler.h"

#include <algorithm>
#include <cmath>

#include "core/job.h"
#include "core/node.h"
#include "core/workers.h"
#include "rpc/server/promises.h"
#include "rpc/server/queries.h"

namespace rota {
namespace {

constexpr Micros kBetweenSamples = 2 * kSecond;
constexpr Micros kWaitForFigures = 2 * kSecond;

// A thousand nodes a second, in steps that hold up the loop for a few milliseconds.
constexpr std::size_t kNodesInStep = 50;
constexpr Timer::Duration kBetweenSteps{50};

// Older figures are not shown. A scrape's are as old as the scrape before it.
constexpr Micros kOldestForHolders = 10 * kSecond;
constexpr Micros kOldestForScrapes = 330 * kSecond;

/// CPU time comes in ticks, which say little about a shorter span.
constexpr Micros kShortestSpan = kSecond / 4;
constexpr std::uint32_t kIdleBelowPercent = 5;

std::int64_t cpusFor(Micros cpuTime, Micros span) {
  constexpr double kMostCpus = 1e6;
  const double cpus =
      static_cast<double>(cpuTime) / static_cast<double>(std::max(span, kShortestSpan));
  return std::llround(std::min(cpus, kMostCpus) * kWhole);
}

/// The pod whose processes use what this one has booked.
const AttemptKey& runnerOf(const AttemptKey& key, const Pod& pod) {
  return isBooking(pod) ? *pod.partner : key;
}

Timer::Duration timerDelay(Micros delay) { return Timer::Duration(delay / 1000 + 1); }

}  // namespace

Sampler::Sampler(EventLoop& loop, const Engine& engine)
    : engine_(engine),
      pace_(loop.uv(), [this] { askNext(); }),
      patience_(loop.uv(), [this] { endOverdueWaits(); }) {}

kj::Promise<HoldersReply> Sampler::holders(const HoldersRequest& request) {
  HoldersReply reply = holdersOf(engine_.state(), request);
  const std::set<Watched*> awaited = addFigures(reply);
  if (!request.fresh || awaited.empty()) {
    return reply;
  }
  auto wait = promiseAndCallback<void>();
  const std::function<void()> end = wait.second;
  const Subscription waiter(nullptr, [end](void* /*nothing*/) { end(); });
  for (Watched* node : awaited) {
    node->waiters.push_back(waiter);
  }
  if (waits_.empty()) {
    patience_.after(timerDelay(kWaitForFigures));
  }
  waits_.emplace_back(engine_.logClock() + kWaitForFigures, end);
  return wait.first.then([this, request] {
    HoldersReply later = holdersOf(engine_.state(), request);
    addFigures(later);
    return later;
  });
}

void Sampler::endOverdueWaits() {
  const Micros now = engine_.logClock();
  for (; !waits_.empty() && waits_.front().first <= now; waits_.pop_front()) {
    waits_.front().second();
  }
  if (!waits_.empty()) {
    patience_.after(timerDelay(waits_.front().first - now));
  }
}

std::set<Sampler::Watched*> Sampler::addFigures(HoldersReply& reply) {
  const Micros now = engine_.logClock();
  std::set<Watched*> awaited;
  const std::string* name = nullptr;
  Watched* node = nullptr;
  for (Holder& holder : reply.holders) {
    if (name == nullptr || *name != holder.node) {
      name = &holder.node;
      node = want(engine_.state().node(*name));
    }
    if (node == nullptr ||
        (now - node->figures.takenAt <= kOldestForHolders && addFigures(holder, node->figures))) {
      continue;
    }
    // A node that has hung is not waited for again.
    if (node->wanted && now - node->askedAt.value_or(now) < kWaitForFigures) {
      awaited.insert(node);
    }
  }
  return awaited;
}

bool Sampler::addFigures(Holder& holder, const Figures& figures) const {
  const auto use = figures.pods.find(runnerOf(holder.key, *engine_.state().livePod(holder.key)));
  if (use == figures.pods.end()) {
    return false;
  }
  holder.cpu = use->second.cpu;
  holder.memory = use->second.memory;
  for (const std::uint32_t number : holder.gpus) {
    if (const auto gpu = figures.gpus.find(number); gpu != figures.gpus.end()) {
      holder.gpu = holder.gpu.value_or(0) + gpu->second.busy * kWhole / 100;
      holder.gpuMemory = holder.gpuMemory.value_or(0) + gpu->second.memory;
    }
  }
  return true;
}

std::map<std::string, QueueUse> Sampler::useByQueue() {
  const Micros now = engine_.logClock();
  std::map<std::string, QueueUse> totals;
  for (const auto& [name, node] : engine_.state().cluster.nodes) {
    const Watched* watched = want(node);
    if (watched == nullptr || now - watched->figures.takenAt > kOldestForScrapes) {
      continue;
    }
    for (const auto& [queue, use] : watched->figures.queues) {
      QueueUse& total = totals[queue];
      total.cpu += use.cpu;
      total.memory += use.memory;
      total.gpu += use.gpu;
      total.gpuMemory += use.gpuMemory;
      total.idleGpu += use.idleGpu;
    }
  }
  return totals;
}

Sampler::Watched* Sampler::want(const Node& node) {
  if (node.info.kubernetes || node.name == kUnbound) {
    return nullptr;
  }
  Watched& watched = nodes_[node.name];
  if (node.state != NodeState::ready ||
      engine_.state().index.capacity.room(node.name).attempts.empty()) {
    watched.figures = {};
    return nullptr;
  }
  const Micros now = engine_.logClock();
  // A late answer must not make the span to the next too short for a rate.
  const bool rests = watched.askedAt && (now - *watched.askedAt < kBetweenSamples ||
                                         now - watched.figures.takenAt < kBetweenSamples / 2);
  if (!watched.wanted && !rests) {
    watched.wanted = true;
    watched.askedAt.reset();
    line_.push_back(node.name);
    if (!std::exchange(pacing_, true)) {
      pace_.after({});
    }
  }
  return &watched;
}

void Sampler::askNext() {
  pacing_ = !line_.empty();
  if (pacing_) {
    pace_.after(kBetweenSteps);
  }
  for (std::size_t asked = 0; asked < kNodesInStep && !line_.empty(); ++asked) {
    const std::string name = std::move(line_.front());
    line_.pop_front();
    nodes_.at(name).askedAt = engine_.logClock();
    if (Launcher* launcher = engine_.launcherOf(name)) {
      launcher->sample([this, name](const NodeSample& sample) { take(name, sample); });
    } else {
      take(name, {});
    }
  }
}

void Sampler::take(const std::string& node, const NodeSample& sample) {
  Watched& watched = nodes_.at(node);
  Figures figures{.takenAt = engine_.logClock(), .pods = ratesOf(node, sample, watched.figures)};
  for (const GpuSample& gpu : sample.gpus) {
    const std::vector<Gpu>& offered = engine_.state().node(node).info.gpus;
    if (std::ranges::find(offered, gpu.number, &Gpu::number) != offered.end()) {
      figures.gpus[gpu.number] = gpu;
    }
  }
  sumByQueue(node, figures);
  watched.figures = std::move(figures);
  watched.wanted = false;
  watched.waiters.clear();
}

std::map<AttemptKey, Sampler::PodUse> Sampler::ratesOf(const std::string& node,
                                                       const NodeSample& sample,
                                                       const Figures& earlier) const {
  const State& state = engine_.state();
  const Micros now = engine_.logClock();
  std::map<AttemptKey, PodUse> pods;
  for (const auto& [key, cpuTime, memory] : sample.pods) {
    const Pod* pod = state.livePod(key);
    if (pod == nullptr || pod->booking.node != node) {
      continue;
    }
    if (const auto before = earlier.pods.find(key); before != earlier.pods.end()) {
      // A sum over /proc dips if a process ends while it is made.
      const Micros total = std::max(cpuTime, before->second.cpuTime);
      pods[key] = {total, cpusFor(total - before->second.cpuTime, now - earlier.takenAt), memory};
    } else {
      // The log clock misses the controller's downtime, and the node's clock may be ahead.
      const Micros wall = engine_.wallClock();
      const Micros age = std::max(now - gangOf(state.job(key.job), key.task).placedClock,
                                  wall - pod->startedAt.value_or(wall));
      pods[key] = {cpuTime, cpusFor(cpuTime, age), memory};
    }
  }
  return pods;
}

void Sampler::sumByQueue(const std::string& node, Figures& figures) const {
  const Room& room = engine_.state().index.capacity.room(node);
  for (const AttemptKey& key : room.attempts) {
    const Job& job = engine_.state().job(key.job);
    const Pod& pod = *findLivePod(job, key);
    const auto use = figures.pods.find(runnerOf(key, pod));
    if (isPool(job) || use == figures.pods.end()) {
      continue;
    }
    QueueUse& total = figures.queues[specOf(job).queue];
    total.cpu += static_cast<double>(use->second.cpu);
    total.memory += static_cast<double>(use->second.memory);
    const auto part = static_cast<double>(std::min(pod.booking.resources.gpu, kWhole));
    for (const std::uint32_t number : pod.booking.gpus) {
      if (const auto gpu = figures.gpus.find(number); gpu != figures.gpus.end()) {
        // So that a shared device counts once.
        const double share = part / std::max(static_cast<double>(room.bookedOf(number)), 1.0);
        total.gpu += share * gpu->second.busy * kWhole / 100;
        total.gpuMemory += share * static_cast<double>(gpu->second.memory);
        total.idleGpu += gpu->second.busy < kIdleBelowPercent ? part : 0;
      }
    }
  }
}

}  // namespace rota
