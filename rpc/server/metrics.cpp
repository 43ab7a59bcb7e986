#include "rpc/server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "core/describe.h"
#include "core/job.h"
#include "core/wording.h"

namespace rota {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using Families = std::vector<prometheus::MetricFamily>;

constexpr std::chrono::seconds kScrapePatience{10};

constexpr std::array kRetryCauses{Reason::nonZeroExit,  Reason::signaled,       Reason::outOfMemory,
                                  Reason::startFailed,  Reason::supervisorLost, Reason::nodeLost,
                                  Reason::nodeRebooted, Reason::nodeUnhealthy,  Reason::timeLimit,
                                  Reason::stalled,      Reason::startDeadline,  Reason::preempted,
                                  Reason::evicted};

constexpr std::array kNodeStates{"ready",       "draining",    "disabled",
                                 "quarantined", "unreachable", "lost"};

double in(std::int64_t unit, std::int64_t amount) {
  return static_cast<double>(amount) / static_cast<double>(unit);
}

template <typename Enum>
prometheus::Labels label(const char* name, Enum value) {
  return {{name, std::string(nameOf(value))}};
}

}  // namespace

class Metrics::Collector : public std::enable_shared_from_this<Collector> {
 public:
  Collector(EventLoop& loop, Engine& engine) : loop_(loop), engine_(engine) {
    // A series that is there from the start lets rate() see its first step.
    for (std::size_t type = 1; type < Event::kTypes.size(); ++type) {
      eventsByType_.at(type) = &events_.Add({{"type", Event::kTypes.at(type)}});
    }
    for (const JobState state : kAllJobStates) {
      if (hasEnded(state)) {
        ended_.Add(label("state", state));
      }
    }
    for (const Reason cause : kRetryCauses) {
      retries_.Add(label("cause", cause));
    }
    engine.observe([this](const Event& event, const Job* job) { count(event, job); });
  }

  void scrape(const Respond& respond) const {
    loop_.post([self = shared_from_this(), respond] {
      self->readState();
      const auto families = std::make_shared<Families>(self->registry_.Collect());
      self->engine_.afterSync([respond, families] {
        respond({.type = "text/plain; version=0.0.4; charset=utf-8", .makeBody = [families] {
                   return prometheus::TextSerializer().Serialize(*families);
                 }});
      });
    });
  }

  void recordSync(Micros duration) { syncTime_.Observe(in(kSecond, duration)); }

 private:
  Family<Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
  }

  Family<Gauge>& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
  }

  Histogram& seconds(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry_).Add(
        {}, Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                        0.05, 0.1, 0.25, 0.5, 1, 2.5, 10});
  }

  void count(const Event& event, const Job* job) {
    eventsByType_.at(event.body.index())->Increment();
    if (const auto* ended = std::get_if<JobEnded>(&event.body)) {
      ended_.Add(label("state", ended->state)).Increment();
    } else if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
      launchTime_.Observe(in(kSecond, event.clock - gangOf(*job, started->task).placedClock));
    } else if (const auto* requeued = std::get_if<GangRequeued>(&event.body)) {
      // A pause also queues a gang again.
      if (std::ranges::find(kRetryCauses, requeued->reason) != kRetryCauses.end()) {
        retries_.Add(label("cause", requeued->reason)).Increment();
      }
    }
  }

  void readState() const {
    const State& state = engine_.state();
    for (const JobState jobState : kAllJobStates) {
      if (!hasEnded(jobState)) {
        jobs_.Add(label("state", jobState))
            .Set(static_cast<double>(
                state.index.jobsByState.at(static_cast<std::size_t>(jobState))));
      }
    }
    const std::vector<NodeStatus> nodes = nodesOf(state);
    for (const char* name : kNodeStates) {
      nodes_.Add({{"state", name}}).Set(in(1, std::ranges::count(nodes, name, &NodeStatus::state)));
    }
    const Resources& free = state.index.capacity.totalFree();
    freeCpus_.Set(in(kWhole, free.cpu));
    freeGpus_.Set(in(kWhole, free.gpu));
    freeMemory_.Set(in(1, free.memory));
    for (const auto& [name, node] : state.cluster.nodes) {
      for (const Amount& amount : node.info.capacity.custom) {
        freeCustom_.Add({{"resource", amount.name}}).Set(in(1, customCount(free, amount.name)));
      }
    }
  }

  EventLoop& loop_;
  Engine& engine_;
  prometheus::Registry registry_;
  Family<Gauge>& jobs_ = gauge("rota_jobs", "Unfinished jobs.");
  Family<Gauge>& nodes_ = gauge("rota_nodes", "Nodes that have joined.");
  Family<Counter>& ended_ = counter("rota_jobs_ended_total", "Jobs that ended.");
  Family<Counter>& events_ = counter("rota_events_total", "Events that were logged.");
  Family<Counter>& retries_ =
      counter("rota_retries_total", "Gangs that were queued again for a cause other than a pause.");
  Histogram& syncTime_ = seconds("rota_log_sync_seconds", "Time of one write and sync of the log.");
  Histogram& launchTime_ =
      seconds("rota_launch_seconds", "Time from a pod's placement to the report that it runs.");
  Gauge& freeCpus_ = gauge("rota_free_cpus", "CPUs not booked on ready nodes.").Add({});
  Gauge& freeGpus_ = gauge("rota_free_gpus", "GPUs not booked on ready nodes.").Add({});
  Gauge& freeMemory_ = gauge("rota_free_memory_bytes", "Memory not booked on ready nodes.").Add({});
  Family<Gauge>& freeCustom_ =
      gauge("rota_free_custom_resources", "Custom resources not booked on ready nodes.");
  std::array<Counter*, Event::kTypes.size()> eventsByType_{};
};

Metrics::Metrics(EventLoop& loop, Engine& engine)
    : collector_(std::make_shared<Collector>(loop, engine)) {}

void Metrics::scrape(const Respond& respond) const {
  respond.unlessWithin(
      kScrapePatience,
      {.status = 503, .body = "The controller is busy, or its disk is not syncing.\n"});
  collector_->scrape(respond);
}

void Metrics::recordSync(Micros duration) { collector_->recordSync(duration); }

}  // namespace rota
