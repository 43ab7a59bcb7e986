#include "tools/replay/periods.h"

#include <algorithm>

#include "core/apply.h"
#include "core/events.h"
#include "core/job.h"
#include "core/node.h"
#include "core/replay.h"
#include "core/spec.h"
#include "core/workers.h"
#include "tools/replay/moment.h"

namespace rota {
namespace {

std::string_view causeOfQueueing(const Job& job) {
  if (job.state != JobState::queued || wantsRoom(job)) {
    return "";
  }
  if (isManagedElsewhere(job)) {
    return "managed elsewhere";
  }
  if (isOnDemand(job)) {
    return "idle";
  }
  if (!job.waitingFor.empty()) {
    return "dependency";
  }
  return isService(specOf(job)) && podCount(specOf(job)) == 0 ? "scaled down" : "backoff";
}

class Tracer {
 public:
  Tracer(State state, Micros start, PeriodSink& sink)
      : state_(std::move(state)), now_(start), sink_(sink) {
    state_.jobs.scan(0, [this](const Job& job) {
      look(job);
      for (const auto& [task, gang] : job.gangs) {
        if (holdsBookings(gang)) {
          placed_[{job.id, task}].since = now_;
        }
      }
      return true;
    });
    lookAtAllNodes();
  }

  void step(const Event& event) {
    // The wall clock may go back, and a period may not.
    now_ = std::max(now_, event.time);
    const JobId job = event.job.value_or(0);
    std::visit([&](const auto& body) { before(job, body); }, event.body);
    apply(state_, event, departures_);
    if (event.job) {
      changedJobs_.push_back(job);
    }
    if (const std::string* node = nodeOf(event); node != nullptr && *node != kUnbound) {
      changedNodes_.push_back(*node);
    }
    allNodesChanged_ = allNodesChanged_ || isA<ControllerStarted, KubernetesAway>(event);
    if (!event.continued) {
      endCommand();
    }
  }

  Micros finish(std::optional<Micros> end) {
    now_ = std::max(now_, end.value_or(now_));
    while (!placed_.empty()) {
      const auto [job, task] = placed_.begin()->first;
      report(job, task, Fate::undecided, Reason::none, std::nullopt);
    }
    for (auto& [id, period] : jobs_) {
      close(period, true);
    }
    for (auto& [name, period] : nodes_) {
      close(period, true);
    }
    return now_;
  }

 private:
  struct Placed {
    Micros since = 0;
    std::map<std::uint32_t, Micros> releasedAt;  // By rank.
  };

  void before(JobId /*job*/, const auto& /*other*/) {}

  void before(JobId job, const GangPlaced& placed) { placed_[{job, placed.task}] = {now_, {}}; }

  void before(JobId job, const AttemptEnded& ended) {
    const auto rank = rankOf(specOf(state_.job(job)), ended.role, ended.index);
    placed_[{job, ended.task}].releasedAt[rank.value_or(0)] = now_;
  }

  void before(JobId job, const GangRequeued& requeued) {
    report(job, requeued.task, Fate::wasted, requeued.reason, requeued.failedRank);
  }

  void before(JobId id, const GangEnded& ended) {
    const Job& job = state_.job(id);
    const Gang& gang = gangOf(job, ended.task);
    const Reason stop = gang.stopReason != Reason::none ? gang.stopReason : job.reason;
    report(id, ended.task, ended.outcome == JobState::finished ? Fate::counted : Fate::wasted,
           ended.failedRank ? failureOf(id, gang, *ended.failedRank).reason : stop,
           ended.failedRank);
  }

  void report(JobId id, TaskId task, Fate fate, Reason reason,
              std::optional<std::uint32_t> culprit) {
    const Job& job = state_.job(id);
    const Gang& gang = gangOf(job, task);
    const Placed placed = std::move(placed_[{id, task}]);
    placed_.erase({id, task});
    // A service's worth is its time up, however that ends.
    GangRun run{&job, &gang, {}, isService(specOf(job)) ? Fate::counted : fate};
    if (run.fate == Fate::wasted || culprit) {
      run.reason = reason;
      run.culprit = culprit ? &gang.pods.at(*culprit) : nullptr;
    }
    for (std::uint32_t rank = 0; rank < gang.pods.size(); ++rank) {
      const Pod& pod = gang.pods[rank];
      const auto released = placed.releasedAt.find(rank);
      const Micros heldUntil = isLive(pod)                           ? now_
                               : released != placed.releasedAt.end() ? released->second
                                                                     : placed.since;
      const Micros ended = pod.exit ? pod.exit->endedAt.value_or(heldUntil) : heldUntil;
      const Micros to = std::clamp(ended, placed.since, heldUntil);
      run.pods.push_back(
          {{std::clamp(pod.startedAt.value_or(to), placed.since, to), to, isLive(pod)}, &pod});
    }
    sink_.add(run);
  }

  void endCommand() {
    for (const Shared<Job>& job : std::exchange(departures_, {}).jobs) {
      look(*job);
      close(jobs_.extract(job->id).mapped());
    }
    for (const JobId id : std::exchange(changedJobs_, {})) {
      if (const Job* job = state_.jobs.find(id)) {
        look(*job);
      }
    }
    for (const std::string& name : std::exchange(changedNodes_, {})) {
      look(state_.node(name));
    }
    if (std::exchange(allNodesChanged_, false)) {
      lookAtAllNodes();
    }
  }

  void look(const Job& job) {
    const JobPeriod next{{now_}, job.id, job.submission, job.state, causeOfQueueing(job)};
    const auto [open, isNew] = jobs_.emplace(job.id, next);
    const JobPeriod& was = open->second;
    if (was.state != next.state || was.cause != next.cause ||
        was.submission->spec.queue != specOf(job).queue) {
      close(open->second);
      open->second = next;
    }
  }

  void look(const Node& node) {
    const NodePeriod next{{now_}, node.name, stateNameOf(node), node.info.capacity};
    const auto [open, isNew] = nodes_.emplace(node.name, next);
    if (open->second.state != next.state || open->second.capacity != next.capacity) {
      close(open->second);
      open->second = next;
    }
  }

  void lookAtAllNodes() {
    for (const auto& [name, node] : state_.cluster.nodes) {
      if (name != kUnbound) {
        look(node);
      }
    }
  }

  void close(auto& period, bool isOpen = false) {
    period.to = now_;
    period.isOpen = isOpen;
    sink_.add(period);
  }

  State state_;
  Micros now_;
  PeriodSink& sink_;

  std::map<GangId, Placed> placed_;
  std::map<JobId, JobPeriod> jobs_;
  std::map<std::string, NodePeriod> nodes_;

  // By the command so far.
  Departures departures_;
  std::vector<JobId> changedJobs_;
  std::vector<std::string> changedNodes_;
  bool allNodesChanged_ = false;
};

}  // namespace

std::pair<Point, Point> tracePeriods(const History& history, const Window& window,
                                     PeriodSink& sink) {
  State state = replay(history, window.after).state;
  const bool hasEvents = window.after < window.last;
  const Micros firstTime = hasEvents ? eventAt(history, window.after + 1).time : state.cluster.time;
  const Point from{window.after, window.after > 0 ? window.from.value_or(firstTime) : firstTime};
  Tracer tracer(std::move(state), from.time, sink);
  if (hasEvents) {
    history.scanEvents(window.after, std::nullopt, [&](const Event& event) {
      tracer.step(event);
      return event.position < window.last;
    });
  }
  return {from, {window.last, tracer.finish(window.to)}};
}

}  // namespace rota
