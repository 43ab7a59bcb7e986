// How many bookings and workers the broker asks for, and when it gives them up. Calls are not
// logged, so this must change far less often than they come.

#include <malloc.h>

#include <algorithm>

#include "core/node.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/workers.h"
#include "rpc/server/calls/broker.h"

namespace rota::calls {
namespace {

constexpr Timer::Duration kBusyTick{100};
constexpr Timer::Duration kIdleTick{1000};

/// How long a booking may be idle, and how long it is held against jobs that wait. A GPU's are
/// longer, since its worker must exit.
struct Terms {
  Micros linger;
  Micros turn;
};
constexpr Terms kCpuTerms{kSecond / 10, 10 * kSecond};
constexpr Terms kGpuTerms{kSecond, 300 * kSecond};

/// For a worker without a connection that is known to run no call.
constexpr Micros kLongestAbsence = 30 * kSecond;

constexpr std::size_t kWorthGivingBack = std::size_t{1} << 20U;

}  // namespace

void Broker::staffSoon() { ticker_.after({}); }

std::size_t Broker::needOf(const Lane& lane) const {
  const std::size_t most = lane.ceiling.value_or(SIZE_MAX);
  const std::size_t calls = std::min(lane.waiting.size() + lane.running.size(), most);
  return calls - std::min(calls, lane.workers.size());
}

void Broker::askForMore(JobId id, Lane& lane) {
  const std::size_t need = needOf(lane);
  lane.peakNeed = std::max(lane.peakNeed, need);
  const Job& job = state_.job(id);
  // A booking that is not synced yet is not among the lane's.
  const std::size_t asked = countOf(job.waitingTasks) + job.placedGangs -
                            std::min<std::size_t>(job.placedGangs, lane.workers.size());
  if (need > 0 && need >= 2 * asked && !isActor(job) &&
      job.placedGangs + countOf(job.waitingTasks) < podCount(specOf(job))) {
    const std::size_t more = need + lane.workers.size() - job.placedGangs;
    engine_.staff({.wanted = {{id, static_cast<std::uint32_t>(more)}}});
    ticker_.after(kBusyTick);
  }
}

bool Broker::shouldRelease(const Job& job, const Lane& lane, Worker& worker) const {
  const AttemptKey& key = worker.booking.value();
  const Booking& booking = state_.livePod(key)->booking;
  const Terms& terms = booking.resources.gpu > 0 ? kGpuTerms : kCpuTerms;
  const Micros now = engine_.logClock();
  const Node& node = state_.node(booking.node);
  if (!worker.ready) {
    // Its calls have run elsewhere, or could run in a worker that is set up.
    const auto other = idleWorkerFor(state_, job, booking.node);
    return (lane.waiting.empty() && now - worker.since >= terms.linger) ||
           (other && gangOf(state_.job(worker.key.job), *other).pods.front().ready);
  }
  worker.yields = worker.yields || node.mode != NodeMode::enabled ||
                  (now - gangOf(job, key.task).placedClock > terms.turn &&
                   othersWaitFor(state_, job.id, booking.node));
  return !worker.call && !worker.unheard &&
         (worker.yields || (lane.waiting.empty() && now - worker.since >= terms.linger));
}

void Broker::staffLane(const Job& job, Lane& lane, Staffing& staffing) {
  dispatch(lane);
  std::map<Peer*, CallsStarted> started;
  for (const auto& [call, worker] : lane.running) {
    if (worker->caller != nullptr && engine_.logClock() - worker->since >= kCpuTerms.linger &&
        !std::exchange(worker->announced, true)) {
      started[worker->caller].numbers.push_back(call.number);
    }
  }
  for (auto& [caller, message] : started) {
    caller->link.send({std::move(message)});
  }
  if (isActor(job)) {
    return;
  }

  std::size_t kept = job.placedGangs;
  for (Worker* worker : lane.workers) {
    if (goesOn(state_, worker->booking.value()) && shouldRelease(job, lane, *worker)) {
      worker->yields = true;
      staffing.releases.push_back(worker->booking.value());
      --kept;
    }
  }
  if (lane.waiting.empty() && lane.running.empty()) {
    lane.ceiling.reset();
  }
  const std::size_t calls =
      std::min(lane.waiting.size() + lane.running.size(), lane.ceiling.value_or(SIZE_MAX));
  const std::size_t need = calls - std::min(calls, kept);
  const std::size_t peak = std::max(std::exchange(lane.peakNeed, 0), need);
  const std::size_t asked = countOf(job.waitingTasks);
  // Lowering it for each call that ends would log them one by one.
  if (need > asked || peak * 4 <= asked * 3) {
    staffing.wanted[job.id] = static_cast<std::uint32_t>(need);
  }
}

void Broker::staffPool(const Job& pool, Staffing& staffing) {
  const Micros now = engine_.logClock();
  const Pool& rules = *pool.submission->pool;
  std::map<std::string, std::uint32_t> staying;
  std::vector<const Worker*> idle;
  for (const auto& [task, gang] : pool.gangs) {
    const auto found = workers_.find({pool.id, task});
    if (gang.phase != GangPhase::placed) {
      continue;
    }
    const Pod& pod = gang.pods.front();
    ++staying[pod.booking.node];
    if (found == workers_.end() || found->second.key.attempt != gang.attempt) {
      continue;
    }
    const Worker& worker = found->second;
    const bool mayWork =
        pod.partner && (worker.call || worker.unheard || isActor(state_.job(pod.partner->job)));
    if (!worker.ready && now - gang.placedClock > rules.setupTimeout) {
      staffing.stops.emplace_back(worker.key, Reason::startDeadline);
    } else if (worker.ready && worker.peer == nullptr &&
               now - worker.since > kLongestAbsence + (mayWork ? rules.setupTimeout : 0)) {
      staffing.stops.emplace_back(worker.key, Reason::stalled);
    } else if (!pod.partner && !worker.booking) {
      idle.push_back(&worker);
    }
  }
  // Those that are not set up go first.
  std::ranges::stable_sort(idle, {}, &Worker::ready);
  for (const Worker* worker : idle) {
    const std::string& node = state_.livePod(worker->key)->booking.node;
    if (staying[node] > prestartSize(state_, pool, node) &&
        (now - worker->since >= worker->keepIdle || state_.node(node).mode != NodeMode::enabled)) {
      staffing.stops.emplace_back(worker->key, Reason::scaledDown);
      --staying[node];
    }
  }
  for (const std::string& node : rules.prestarted) {
    const auto failed = failures_.find({pool.id, node});
    if (failed == failures_.end() || failed->second.retryAt <= now) {
      for (auto count = staying[node]; count < prestartSize(state_, pool, node); ++count) {
        staffing.starts.emplace_back(pool.id, node);
      }
    }
  }
}

void Broker::tick() {
  Staffing staffing;
  bool busy = false;
  for (const auto& [pool, id] : state_.index.callers) {
    const Job& job = state_.job(id);
    Lane& lane = lanes_[id];
    staffLane(job, lane, staffing);
    busy = busy || !lane.waiting.empty() || !lane.running.empty() ||
           (!isActor(job) && (job.placedGangs > 0 || !job.waitingTasks.empty()));
  }
  for (const auto& [key, id] : state_.index.pools) {
    staffPool(state_.job(id), staffing);
  }
  // The allocator would keep a backlog's memory for ever.
  if (!busy && mostHeldBytes_ > kWorthGivingBack) {
    mostHeldBytes_ = 0;
    malloc_trim(0);
  }
  if (!state_.index.pools.empty()) {
    ticker_.after(busy ? kBusyTick : kIdleTick);
  }
  if (staffing != Staffing()) {
    engine_.staff(staffing);
  }
}

}  // namespace rota::calls
