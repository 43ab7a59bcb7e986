#include "tools/replay/timeline.h"

#include <algorithm>

#include "core/job.h"
#include "core/node.h"
#include "core/pod_status.h"
#include "plugins/formats/text.h"
#include "tools/common/program.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

Tone toneOf(const JobPeriod& period) {
  switch (period.state) {
    case JobState::queued:
      return period.waitsForRoom() ? Tone::waiting : Tone::held;
    case JobState::scheduling:
    case JobState::running:
      return Tone::running;
    case JobState::finished:
      return Tone::finished;
    case JobState::failed:
      return Tone::failed;
    case JobState::killing:
    case JobState::killed:
      return Tone::stopped;
    default:
      return Tone::held;
  }
}

Tone toneOf(const Pod& pod, Fate fate) {
  if (pod.state == PodState::failed || pod.state == PodState::lost) {
    return Tone::failed;
  }
  if (isLive(pod)) {
    return Tone::running;
  }
  return fate == Fate::wasted ? Tone::stopped : Tone::finished;
}

/// Each bar goes to the first lane that is free by then.
std::vector<std::vector<Bar>> inLanes(std::vector<Bar> bars) {
  std::ranges::stable_sort(bars, {}, &Bar::from);
  std::vector<std::vector<Bar>> lanes;
  for (Bar& bar : bars) {
    const auto free = std::ranges::find_if(
        lanes, [&bar](const std::vector<Bar>& lane) { return lane.back().to <= bar.from; });
    (free == lanes.end() ? lanes.emplace_back() : *free).push_back(std::move(bar));
  }
  return lanes;
}

class Collector final : public PeriodSink {
 public:
  explicit Collector(const TimelineQuery& query) : query_(query) {}

  void add(const JobPeriod& period) override {
    if (!isWanted(query_.jobs, period.job)) {
      return;
    }
    const Submission& job = *period.submission;
    Bars& bars = jobs_[period.job];
    bars.name = concat(period.job, " ", job.spec.name);
    const std::string state =
        concat(nameOf(period.state), period.cause.empty() ? "" : ": ", period.cause);
    keep(bars, {period.from,
                period.to,
                toneOf(period),
                state,
                {{"job", bars.name}, {"owner", job.owner}, {"queue", job.spec.queue}}});
    if (hasEnded(period.state) && !query_.nodes.empty() && !bars.isShown) {
      bars_ -= bars.bars.size();
      jobs_.erase(period.job);
    }
  }

  void add(const NodePeriod& period) override {
    if (!isWanted(query_.nodes, period.node)) {
      return;
    }
    Bars& node = nodes_[period.node];
    if (period.state != nameOf(NodeState::ready)) {
      node.outages.push_back(
          {period.from, period.to, Tone::away, period.state, {{"node", period.node}}});
    }
  }

  void add(const GangRun& run) override {
    const Job& job = *run.job;
    for (const PodPeriod& period : run.pods) {
      const Pod& pod = *period.pod;
      const Booking& booking = pod.booking;
      if (booking.node == kUnbound || !isWanted(query_.jobs, job.id) ||
          !isWanted(query_.nodes, booking.node)) {
        continue;
      }
      const std::string task = specOf(job).array ? concat(" task ", run.gang->task) : "";
      const std::string name = podName(pod.role, pod.index);
      Bar bar{
          period.from,
          period.to,
          toneOf(pod, run.fate),
          concat(job.id, " ", specOf(job).name, task, gangSize(specOf(job)) > 1 ? " " + name : ""),
          {{"pod", name},
           {"attempt", concat(run.gang->attempt)},
           {"owner", job.submission->owner},
           {"booked", formatResources(booking.resources)}}};
      if (!booking.gpus.empty()) {
        bar.facts.emplace_back("gpus", numbersText(booking.gpus));
      }
      if (!isLive(pod)) {
        bar.facts.emplace_back("end", whatHappened(pod.reason, pod.exit.value_or(Exit())));
      }
      jobs_[job.id].isShown = nodes_[booking.node].isShown = true;
      keep(nodes_[booking.node], std::move(bar));
    }
  }

  void moveTo(Timeline& timeline) {
    for (auto& [id, job] : jobs_) {
      if (query_.nodes.empty() || job.isShown) {
        timeline.jobs.push_back({job.name, {std::move(job.bars)}, {}});
      }
    }
    for (auto& [name, node] : nodes_) {
      if (query_.jobs.empty() || node.isShown) {
        timeline.nodes.push_back({name, inLanes(std::move(node.bars)), std::move(node.outages)});
      }
    }
    for (const JobId id : query_.jobs) {
      require(jobs_.contains(id), concat("job ", id));
    }
    for (const std::string& name : query_.nodes) {
      require(nodes_.contains(name), "node " + inQuotes(name));
    }
  }

 private:
  struct Bars {
    std::string name;
    std::vector<Bar> bars;
    std::vector<Bar> outages;
    bool isShown = false;  // Also where only some of the other kind are asked for.
  };

  static bool isWanted(const auto& wanted, const auto& one) {
    return wanted.empty() || wanted.contains(one);
  }

  static void require(bool isThere, const std::string& what) {
    if (!isThere) {
      throw ProgramError(kExitFailed, concat("that part of the log has no ", what));
    }
  }

  void keep(Bars& row, Bar bar) {
    if (++bars_ > query_.mostBars) {
      throw ProgramError(kExitFailed,
                         concat("the timeline would have over ", query_.mostBars, " bars"),
                         "Narrow it with --since, --until, --job or --node. A trace for Perfetto "
                         "holds more than a chart.");
    }
    row.bars.push_back(std::move(bar));
  }

  const TimelineQuery& query_;
  std::map<JobId, Bars> jobs_;
  std::map<std::string, Bars> nodes_;
  std::size_t bars_ = 0;
};

}  // namespace

Timeline timelineOf(const History& history, const Window& window, const TimelineQuery& query) {
  Collector collector(query);
  Timeline timeline;
  std::tie(timeline.from, timeline.to) = tracePeriods(history, window, collector);
  collector.moveTo(timeline);
  return timeline;
}

}  // namespace rota
