#include "tools/replay/what_if/figures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/spec.h"

namespace rota::what_if {
namespace {

double totalOf(const std::vector<Micros>& waits) {
  return std::accumulate(waits.begin(), waits.end(), 0.0);
}

Micros meanOf(const std::vector<Micros>& waits) {
  return std::llround(totalOf(waits) / static_cast<double>(waits.size()));
}

/// Between the first arrival and the last, so that a long tail does not count as idleness.
double utilisationOf(const Workload& workload, const GangRuns& runs) {
  const bool ofGpus = std::ranges::any_of(
      workload.jobs, [](const auto& job) { return gangResources(job.submission->spec).gpu > 0; });
  const auto amountOf = [ofGpus](const Resources& resources) {
    return static_cast<double>(ofGpus ? resources.gpu : resources.cpu);
  };
  const Micros last = workload.jobs.back().time;
  double offered = 0;
  for (const Machine& node : workload.nodes) {
    offered +=
        amountOf(node.info.capacity) * static_cast<double>(last - workload.jobs.front().time);
  }
  double used = 0;
  for (const auto& [gang, run] : runs) {
    const Arrival& job = workload.jobs[gang.first - 1];
    const Micros length = std::clamp<Micros>(last - run.lastStart, 0, job.lengths.at(gang.second));
    used += amountOf(gangResources(job.submission->spec)) * static_cast<double>(length);
  }
  return offered > 0 ? used / offered : 0;
}

}  // namespace

WaitFigures figuresOf(const Workload& workload, const GangRuns& runs) {
  WaitFigures figures{.jobs = runs.size(), .utilisation = utilisationOf(workload, runs)};
  for (const Arrival& job : workload.jobs) {
    figures.neverStarted += job.lengths.size();
  }
  figures.neverStarted -= runs.size();
  std::vector<Micros> waits;
  std::vector<Micros> ofGangs;
  std::vector<Micros> ends(workload.jobs.size() + 1);
  for (const auto& [gang, run] : runs) {
    const Arrival& job = workload.jobs[gang.first - 1];
    ends[gang.first] = std::max(ends[gang.first], run.lastStart + job.lengths.at(gang.second));
    Micros ready = job.time;
    for (const JobId dependency : job.submission->spec.after) {
      ready = std::max(ready, ends[dependency]);
    }
    waits.push_back(std::max<Micros>(run.firstStart - ready, 0));
    figures.waited += waits.back() > 0 ? 1 : 0;
    if (podCount(job.submission->spec) > 1) {
      ofGangs.push_back(waits.back());
    }
  }
  if (!ofGangs.empty()) {
    figures.multiNodeMeanWait = meanOf(ofGangs);
  }
  if (!waits.empty()) {
    std::ranges::sort(waits);
    figures.meanWait = meanOf(waits);
    figures.p99Wait = waits[(waits.size() * 99 + 99) / 100 - 1];  // The nearest rank.
    figures.longestWait = waits.back();
    figures.sumOfWaits = totalOf(waits) / kSecond;
  }
  return figures;
}

}  // namespace rota::what_if
