#include "core/engine.h"

#include <algorithm>

#include "core/access_calls.h"
#include "core/config.h"
#include "core/decide.h"
#include "core/decide_endpoints.h"
#include "core/decide_workers.h"
#include "core/endpoints.h"
#include "core/events.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/replay.h"
#include "core/workers.h"

namespace rota {
namespace {

/// A snapshot must cost less than the replay that it saves, so a larger one comes less often.
Position eventsUntilSnapshot(const State& state, Position fewest) {
  // A packed job is only copied.
  constexpr Position kPackedJobsPerEvent = 10;
  Position records = state.cluster.nodes.size();
  state.jobs.scanUnpacked([&records](const Job& job) {
    if (JobTable::staysUnpacked(job)) {
      records += job.waitingTasks.size() + job.finishedTasks.size() + job.failedTasks.size();
      for (const auto& [task, gang] : job.gangs) {
        records += gang.pods.size();
      }
    }
  });
  return std::max(fewest, 2 * records + state.jobs.size() / kPackedJobsPerEvent);
}

}  // namespace

Engine::Engine(Log& log, Clock& clock, const Options& options)
    : log_(log),
      clock_(clock),
      frameworks_(options.frameworks),
      makeKeys_(options.makeKeys),
      findLeave_(options.findLeave),
      snapshotEvery_(options.snapshotEvery),
      jobsKeptUnpacked_(options.jobsKeptUnpacked) {
  Replayed replayed = replay(log_);
  state_ = std::move(replayed.state);
  nextSnapshot_ = replayed.snapshotPosition + eventsUntilSnapshot(state_, snapshotEvery_);
  const Cluster& cluster = state_.cluster;
  synced_ = cluster.position;
  clockOffset_ = cluster.clock - clock_.steady();
  for (const auto& [client, jobs] : state_.index.attached) {
    attendance_.expectBack(client, cluster.clock);
  }
  run([&](Transaction& txn) {
    const bool isNew = cluster.position == 0;
    const std::uint32_t epoch = options.restore ? epochAfter(cluster, *options.restore, txn.time())
                                                : std::max(cluster.epoch, 1U);
    txn.emit({}, ControllerStarted{options.version, isNew ? options.newHomeId : cluster.home, epoch,
                                   options.nodeTimeout});
    if (options.restore) {
      decideRestore(txn, *options.restore);
    }
    if (options.config || isNew) {
      Config byDefault;
      resolve(byDefault);
      configure(txn, options.config.value_or(byDefault));
    }
  });
}

void Engine::run(const std::function<void(Transaction&)>& decide) {
  Transaction txn(state_, clock_.wall(), logClock(), std::bind_front(&Engine::applied, this));
  decide(txn);
  silences_.judge(txn);
  if (!txn.events().empty()) {
    settleWorkers(txn);
    scheduler_.run(txn);
    settleWorkers(txn);
    settleEndpoints(txn, makeKeys_);
    if (AccessCalls calls(state_, txn.events()); !calls.empty()) {
      afterSync([this, calls = std::move(calls)] { calls.make(dispatcher_); });
    }
    if (!state_.cluster.unknownPods.empty() &&
        std::ranges::any_of(txn.events(), isA<JobResumed, JobKilling, JobRetried, NodeModeSet>)) {
      stopUnwantedPods();
    }
    log_.append(std::move(txn).finish());
    snapshotIfDue();
  }
  setAlarm();
}

void Engine::applied(const Event& event, const Departures& departures) {
  archive_.add(event.position, departures);
  scheduler_.observe(state_, event);
  silences_.observe(state_, event);
  if (newUses_) {
    newUses_->observe(event);
  }
  const Job* job = event.job ? state_.jobs.find(*event.job) : nullptr;
  if (job != nullptr) {
    if (const auto* placed = std::get_if<GangPlaced>(&event.body)) {
      afterSync([this, run = Dispatcher::Run{job->id, placed->task, placed->attempt}] {
        dispatcher_.start(run);
      });
    } else if (const auto* stopping = std::get_if<GangStopping>(&event.body)) {
      const std::uint32_t attempt = gangOf(*job, stopping->task).attempt;
      afterSync([this, run = Dispatcher::Run{job->id, stopping->task, attempt}] {
        dispatcher_.stop(run);
      });
    } else if (const auto* bound = std::get_if<AttemptBound>(&event.body)) {
      // A stop that could not be sent to kUnbound would otherwise be repeated for no node.
      if (gangOf(*job, bound->task).phase == GangPhase::stopping) {
        afterSync([this, run = Dispatcher::Run{job->id, bound->task, bound->attempt},
                   node = bound->node] { dispatcher_.stop(run, node); });
      }
    } else if (isA<GroupUpdated>(event)) {
      for (const auto& [task, gang] : job->gangs) {
        afterSync(
            [this, run = Dispatcher::Run{job->id, task, gang.attempt}] { dispatcher_.start(run); });
      }
    }
  } else if (!departures.jobs.empty()) {
    job = &*departures.jobs.front();
  }
  for (const Observer& observer : observers_) {
    observer(event, job);
  }
}

void Engine::snapshotIfDue() {
  if (state_.cluster.position >= nextSnapshot_) {
    nextSnapshot_ = state_.cluster.position + eventsUntilSnapshot(state_, snapshotEvery_);
    afterSync(
        [this, snapshot = state_.snapshot()]() mutable { log_.saveSnapshot(std::move(snapshot)); });
  }
}

void Engine::setAlarm() {
  std::optional<Micros> next = nextDeadline(state_);
  for (const auto due : {attendance_.nextDeadline(), silences_.nextDeadline()}) {
    if (due) {
      next = std::min(next.value_or(*due), *due);
    }
  }
  clock_.wakeAt(next ? std::optional(*next - clockOffset_) : std::nullopt);
}

void Engine::afterSync(std::function<void()> action) {
  if (synced_ == state_.cluster.position && afterSync_.empty()) {
    action();
  } else {
    afterSync_.emplace_back(state_.cluster.position, std::move(action));
  }
}

void Engine::synced(Position position) {
  synced_ = std::max(synced_, position);
  archive_.synced(synced_);
  while (!afterSync_.empty() && afterSync_.front().first <= synced_) {
    const auto action = std::move(afterSync_.front().second);
    afterSync_.pop_front();
    action();
  }
  settle();
}

void Engine::wake() {
  run([this](Transaction& txn) {
    for (const ClientId& client : attendance_.takeOverdue(txn.clock())) {
      decideClientGone(txn, client);
    }
    silences_.wake(txn.clock());
    decideDeadlines(txn);
  });
}

void Engine::nodeFound(Launcher& launcher, const NodeReport& report) {
  const std::string& node = report.node.name;
  dispatcher_.connect(node, launcher);
  std::set<AttemptKey> strays;
  run([&](Transaction& txn) {
    decideUnknownExits(txn, archive_, report);
    strays = decideNodeFound(txn, report);
    for (const FoundAttempt& found : report.attempts) {
      silences_.set(state_, found.key, found.silent);
    }
    // Before scheduling, whose placements get their own calls.
    if (state_.cluster.nodes.contains(node)) {
      closeDifference(report);
    }
  });

  stopUnwantedPods();
  std::vector<AttemptKey> ended;
  for (const FoundAttempt& found : report.attempts) {
    if (found.exit) {
      ended.push_back(found.key);
    } else if (!found.startedAt && findUnknownPod(state_.cluster, found.key) != nullptr) {
      // It has no work to lose, and no deadline to end its wait.
      afterSync([&launcher, key = found.key] { launcher.stop(key, Reason::restored); });
    }
  }
  strays_.erase(node);
  if (!strays.empty()) {
    strays_[node] = strays;
  }
  afterSync([this, node, &launcher, ended = std::move(ended), strays = std::move(strays)] {
    dispatcher_.survey(node);
    for (const AttemptKey& key : ended) {
      launcher.forget(key);
    }
    for (const AttemptKey& key : strays) {
      launcher.stop(key, Reason::nodeLost);
    }
  });
}

void Engine::closeDifference(const NodeReport& report) {
  const std::string& node = report.node.name;
  std::set<AttemptKey> found;
  for (const FoundAttempt& attempt : report.attempts) {
    found.insert(attempt.key);
  }
  std::set<Dispatcher::Run> starts;
  std::set<Dispatcher::Run> stops;
  std::vector<AttemptKey> vanished;
  std::set<GangId> served;
  for (const AttemptKey& key : state_.index.capacity.room(node).attempts) {
    if (isCalls(state_.job(key.job))) {
      continue;
    }
    const Dispatcher::Run run{key.job, key.task, key.attempt};
    const Gang& gang = gangOf(state_.job(key.job), key.task);
    if (gang.phase == GangPhase::stopping) {
      stops.insert(run);
    } else if (found.contains(key)) {
      if (hasEndpoints(state_.job(key.job))) {
        served.emplace(key.job, key.task);
      }
      // Its group may have been updated since.
      if (node == kUnbound) {
        starts.insert(run);
      }
    } else if (state_.livePod(key)->state == PodState::starting) {
      starts.insert(run);
    } else {
      // It ran, so it must not start again. Stopping it makes the launcher report its end.
      vanished.push_back(key);
    }
  }
  afterSync([this, node, starts, stops, vanished, served] {
    for (const auto& run : stops) {
      dispatcher_.stop(run, node);
    }
    for (const auto& run : starts) {
      dispatcher_.start(run, node);
    }
    for (const GangId& gang : served) {
      dispatcher_.serve(gang, node);
    }
    if (Launcher* launcher = launcherOf(node)) {
      for (const AttemptKey& key : vanished) {
        launcher->stop(key, Reason::supervisorLost);
      }
    }
  });
}

void Engine::disconnect(const std::string& node) {
  dispatcher_.disconnect(node);
  strays_.erase(node);
  silences_.forget(state_, node);
}

void Engine::nodeUnreachable(const std::string& node) {
  disconnect(node);
  run([&](Transaction& txn) { decideNodeUnreachable(txn, node); });
}

void Engine::attemptStarted(const AttemptKey& key, Micros startedAt) {
  run([&](Transaction& txn) { decideAttemptStarted(txn, key, startedAt); });
}

void Engine::attemptSilent(const AttemptKey& key, bool silent) {
  run([&](Transaction& /*txn*/) { silences_.set(state_, key, silent); });
}

void Engine::endpointsChanged(const AttemptKey& key, const std::vector<EndpointReport>& endpoints) {
  run([&](Transaction& txn) { decideEndpointsChanged(txn, key, endpoints); });
}

void Engine::attemptEnded(Launcher& launcher, const AttemptKey& key, const Exit& exit) {
  run([&](Transaction& txn) { decideAttemptEnded(txn, key, exit); });
  afterSync([&launcher, key] { launcher.forget(key); });
  for (auto& [node, strays] : strays_) {
    if (launcherOf(node) == &launcher && strays.erase(key) > 0 && strays.empty()) {
      afterSync([&launcher] { launcher.recover(); });
    }
  }
}

}  // namespace rota
