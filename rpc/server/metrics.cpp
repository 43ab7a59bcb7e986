#include "rpc/server/metrics.h"

#include <algorithm>

#include "core/job.h"
#include "core/node.h"
#include "rpc/server/metrics_gauges.h"
#include "rpc/server/metrics_waits.h"

namespace rota {
namespace {

using prometheus::Histogram;

constexpr std::chrono::seconds kScrapePatience{10};

constexpr std::array kRetryCauses{Reason::nonZeroExit,  Reason::signaled,       Reason::outOfMemory,
                                  Reason::startFailed,  Reason::supervisorLost, Reason::nodeLost,
                                  Reason::nodeRebooted, Reason::nodeUnhealthy,  Reason::timeLimit,
                                  Reason::stalled,      Reason::startDeadline,  Reason::preempted,
                                  Reason::evicted};

constexpr std::array kApiErrorCauses{"unanswered", "denied", "throttled", "server", "rejected"};

/// Null for a success, and for answers that Rota expects: not found, conflict and gone.
const char* apiErrorCauseOf(long status) {
  switch (status) {
    case 0:
      return "unanswered";
    case 401:
    case 403:
      return "denied";
    case 404:
    case 409:
    case 410:
      return nullptr;
    case 429:
      return "throttled";
    default:
      if (status >= 500) {
        return "server";
      }
      return status >= 300 ? "rejected" : nullptr;
  }
}

double inSeconds(Micros duration) { return static_cast<double>(duration) / kSecond; }

Histogram::BucketBoundaries shortBuckets() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
          0.05,   0.1,     0.25,   0.5,   1,      2.5,   10};
}

struct QueueCounts {
  Histogram waits{
      Histogram::BucketBoundaries{0.1, 1, 10, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 48 * 3600}};
  std::uint64_t preemptions = 0;
};

}  // namespace

class Metrics::Collector : public std::enable_shared_from_this<Collector> {
 public:
  Collector(EventLoop& loop, Engine& engine, Sampler& sampler, Options options)
      : loop_(loop), engine_(engine), sampler_(sampler), options_(std::move(options)) {
    engine.observe([this](const Event& event, const Job* job) { count(event, job); });
    loop.timeTurns([this](Micros busy) { turnTime_.Observe(inSeconds(busy)); });
  }

  void scrape(const Respond& respond) {
    loop_.post([self = shared_from_this(), respond] {
      const auto page = std::make_shared<MetricsPage>();
      addClusterGauges(*page, self->engine_.state());
      self->addQueues(*page);
      self->addCounts(*page);
      self->addKubernetes(*page);
      const auto text = [page, folders = self->options_.storeFolders] {
        addHostGauges(*page, folders);
        return page->text();
      };
      self->engine_.afterSync([respond, text] {
        respond({.type = "text/plain; version=0.0.4; charset=utf-8", .makeBody = text});
      });
    });
  }

  void recordSync(Micros duration) { syncTime_.Observe(inSeconds(duration)); }

  void recordKubernetesAnswer(long status) {
    ++apiRequests_;
    if (const char* cause = apiErrorCauseOf(status)) {
      ++apiErrors_[cause];
    }
  }

 private:
  void count(const Event& event, const Job* job) {
    ++events_.at(event.body.index());
    if (const auto waited = waits_.observe(event, job)) {
      queues_[specOf(*job).queue].waits.Observe(inSeconds(*waited));
    }
    if (const auto* ended = std::get_if<JobEnded>(&event.body)) {
      ++ended_[ended->state];
    } else if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
      launchTime_.Observe(inSeconds(event.clock - gangOf(*job, started->task).placedClock));
    } else if (const auto* requeued = std::get_if<GangRequeued>(&event.body)) {
      ++requeues_[requeued->reason];
    } else if (const auto* stopping = std::get_if<GangStopping>(&event.body)) {
      // A worker stops with its booking, which is the one that counts.
      if (stopping->reason == Reason::preempted && !job->submission->pool) {
        ++queues_[specOf(*job).queue].preemptions;
      }
    }
  }

  void addQueues(MetricsPage& page) {
    const State& state = engine_.state();
    std::map<std::string, Micros> longestWaits = waits_.longest();
    std::map<std::string, QueueUse> use = sampler_.useByQueue();
    for (const auto& [name, queue] : state.cluster.queues) {
      if (queue.closed && state.index.queues.at(name).jobsByState == JobCounts()) {
        queues_.erase(name);
        continue;
      }
      addQueueGauges(page, name, state, use[name]);
      const MetricsPage::Labels labels{{"queue", name}};
      page.histogram({"rota_queue_wait_seconds", "Time that a gang waited for room until placed."},
                     queues_[name].waits, labels);
      page.gauge({"rota_queue_longest_wait_seconds", "Age of the oldest wait for room, or 0."},
                 inSeconds(longestWaits[name]), labels);
      page.counter({"rota_queue_preemptions_total", "Gangs that were stopped for another job."},
                   queues_[name].preemptions, labels);
    }
  }

  /// A series that is there from the start lets rate() see its first step.
  void addCounts(MetricsPage& page) {
    for (std::size_t type = 1; type < Event::kTypes.size(); ++type) {
      page.counter({"rota_events_total", "Events that were logged."}, events_.at(type),
                   {{"type", Event::kTypes.at(type)}});
    }
    for (const JobState state : kAllJobStates) {
      if (hasEnded(state)) {
        page.counter({"rota_jobs_ended_total", "Jobs that ended."}, ended_[state],
                     {{"state", std::string(nameOf(state))}});
      }
    }
    for (const Reason cause : kRetryCauses) {
      page.counter(
          {"rota_retries_total", "Gangs that were queued again for a cause other than a pause."},
          requeues_[cause], {{"cause", std::string(nameOf(cause))}});
    }
    page.histogram({"rota_log_sync_seconds", "Time of one write and sync of the log."}, syncTime_);
    page.histogram(
        {"rota_launch_seconds", "Time from a pod's placement to the report that it runs."},
        launchTime_);
    page.histogram(
        {"rota_loop_lag_seconds", "Time of one turn of the loop, in which all else waits."},
        turnTime_);
    page.gauge({"rota_process_start_time_seconds", "When the controller started, in Unix time."},
               inSeconds(startedAt_));
  }

  void addKubernetes(MetricsPage& page) {
    if (!options_.kubernetes) {
      return;
    }
    const Cluster& cluster = engine_.state().cluster;
    const auto api = cluster.nodes.find(kUnbound);
    page.gauge({"rota_kubernetes_api_up", "1 while the controller can use the API."},
               api != cluster.nodes.end() && api->second.state == NodeState::ready);
    page.counter({"rota_kubernetes_api_requests_total", "Requests that have ended."}, apiRequests_);
    for (const char* cause : kApiErrorCauses) {
      page.counter({"rota_kubernetes_api_errors_total", "Requests that failed."}, apiErrors_[cause],
                   {{"cause", cause}});
    }
  }

  EventLoop& loop_;
  Engine& engine_;
  Sampler& sampler_;
  const Options options_;
  Micros startedAt_ = engine_.wallClock();
  WaitTimes waits_{engine_};
  std::map<std::string, QueueCounts> queues_;
  std::array<std::uint64_t, Event::kTypes.size()> events_{};
  std::map<JobState, std::uint64_t> ended_;
  std::map<Reason, std::uint64_t> requeues_;
  std::uint64_t apiRequests_ = 0;
  std::map<std::string, std::uint64_t> apiErrors_;
  Histogram syncTime_{shortBuckets()};
  Histogram launchTime_{shortBuckets()};
  Histogram turnTime_{shortBuckets()};
};

Metrics::Metrics(EventLoop& loop, Engine& engine, Sampler& sampler, Options options)
    : collector_(std::make_shared<Collector>(loop, engine, sampler, std::move(options))) {}

void Metrics::scrape(const Respond& respond) const {
  respond.unlessWithin(
      kScrapePatience,
      {.status = 503, .body = "The controller is busy, or its disk is not syncing.\n"});
  collector_->scrape(respond);
}

void Metrics::recordSync(Micros duration) { collector_->recordSync(duration); }

void Metrics::recordKubernetesAnswer(long status) { collector_->recordKubernetesAnswer(status); }

}  // namespace rota
