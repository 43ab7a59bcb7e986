#include "tools/replay/report.h"

#include <algorithm>
#include <numeric>

#include "core/job.h"
#include "core/node.h"

namespace rota {
namespace {

double hoursOf(std::int64_t thousandths, const Period& period) {
  constexpr double kHour = 3600.0 * kSecond;
  return static_cast<double>(thousandths) / kWhole * static_cast<double>(period.length()) / kHour;
}

Waits waitsOf(std::vector<Micros> waits, std::uint64_t stillWaiting) {
  if (waits.empty()) {
    return {};
  }
  std::ranges::sort(waits);
  const auto nearestRank = [&waits](std::size_t percent) {
    return waits[(waits.size() * percent + 99) / 100 - 1];
  };
  const double sum = std::accumulate(waits.begin(), waits.end(), 0.0);
  return {.jobs = waits.size(),
          .stillWaiting = stillWaiting,
          .mean = static_cast<Micros>(sum / static_cast<double>(waits.size())),
          .median = nearestRank(50),
          .p99 = nearestRank(99),
          .longest = waits.back()};
}

void book(Use& use, Fate fate, double hours) {
  use.used += hours;
  (fate == Fate::counted  ? use.counted
   : fate == Fate::wasted ? use.wasted
                          : use.undecided) += hours;
}

void addRatios(Use& use) {
  if (use.offered > 0) {
    use.utilisation = use.used / use.offered;
  }
  if (use.counted + use.wasted > 0) {
    use.goodput = use.counted / (use.counted + use.wasted);
  }
}

class Tally final : public PeriodSink {
 public:
  void add(const JobPeriod& period) override {
    JobTally& job = jobs_[period.job];
    job.state = period.state;
    job.queue = &queues_.try_emplace(period.submission->spec.queue).first->second;
    job.stillWaits = period.waitsForRoom() && period.isOpen;
    if (period.waitsForRoom()) {
      job.wait = job.wait.value_or(0) + period.length();
    } else if (period.state == JobState::scheduling || period.state == JobState::running) {
      job.wait = job.wait.value_or(0);
    }
  }

  void add(const NodePeriod& period) override {
    if (period.state != nameOf(NodeState::lost)) {
      report_.gpu.offered += hoursOf(period.capacity.gpu, period);
      report_.cpu.offered += hoursOf(period.capacity.cpu, period);
    }
  }

  void add(const GangRun& run) override {
    double gpuHours = 0;
    double cpuHours = 0;
    for (const PodPeriod& period : run.pods) {
      gpuHours += hoursOf(period.pod->booking.resources.gpu, period);
      cpuHours += hoursOf(period.pod->booking.resources.cpu, period);
    }
    book(report_.gpu, run.fate, gpuHours);
    book(report_.cpu, run.fate, cpuHours);
    if (run.reason != Reason::none) {
      const bool hasNode = run.culprit != nullptr && run.culprit->booking.node != kUnbound;
      Setback& setback = setbacks_[{run.reason, hasNode ? run.culprit->booking.node : ""}];
      ++setback.attempts;
      setback.gpuHours += run.fate == Fate::wasted ? gpuHours : 0;
      setback.cpuHours += run.fate == Fate::wasted ? cpuHours : 0;
    }
  }

  Report finish() {
    addJobs();
    addRatios(report_.gpu);
    addRatios(report_.cpu);
    for (auto& [key, setback] : setbacks_) {
      setback.reason = nameOf(key.first);
      setback.node = key.second;
      report_.failures.push_back(setback);
    }
    std::ranges::stable_sort(report_.failures, std::greater(), [](const Setback& setback) {
      return std::tuple(setback.gpuHours, setback.cpuHours, setback.attempts);
    });
    return report_;
  }

 private:
  struct QueueTally {
    std::vector<Micros> waits;
    std::uint64_t stillWaiting = 0;
  };

  struct JobTally {
    JobState state = JobState::queued;
    bool stillWaits = false;
    QueueTally* queue = nullptr;
    std::optional<Micros> wait;  // Absent if it neither waited for room nor had any.
  };

  void addJobs() {
    QueueTally all;
    Outcomes& outcomes = report_.jobs;
    for (const auto& [id, job] : jobs_) {
      outcomes.finished += job.state == JobState::finished ? 1 : 0;
      outcomes.failed += job.state == JobState::failed ? 1 : 0;
      outcomes.killed += job.state == JobState::killed ? 1 : 0;
      outcomes.unfinished += hasEnded(job.state) ? 0 : 1;
      for (QueueTally* tally : {&all, job.queue}) {
        if (job.wait) {
          tally->waits.push_back(*job.wait);
          tally->stillWaiting += job.stillWaits ? 1 : 0;
        }
      }
    }
    report_.waits = waitsOf(std::move(all.waits), all.stillWaiting);
    for (auto& [name, queue] : queues_) {
      report_.queues.push_back({name, waitsOf(std::move(queue.waits), queue.stillWaiting)});
    }
  }

  Report report_;
  std::map<JobId, JobTally> jobs_;
  std::map<std::string, QueueTally> queues_;
  std::map<std::pair<Reason, std::string>, Setback> setbacks_;
};

}  // namespace

Report reportOn(const History& history, const Window& window) {
  Tally tally;
  const auto [from, to] = tracePeriods(history, window, tally);
  Report report = tally.finish();
  report.from = from;
  report.to = to;
  return report;
}

}  // namespace rota
