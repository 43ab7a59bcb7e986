#include <algorithm>

#include "core/wording.h"
#include "tools/replay/report.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMostNodesShown = 20;

std::string hoursText(double hours) { return withDecimals(hours, hours < 100 ? 2 : 0); }

std::string percentText(std::optional<double> share) {
  return share ? withDecimals(100 * *share, 1) + "%" : "-";
}

std::vector<Cell> waitsRow(const std::string& queue, const Waits& waits) {
  return {queue,
          concat(waits.jobs),
          concat(waits.stillWaiting),
          lengthText(waits.mean),
          lengthText(waits.median),
          lengthText(waits.p99),
          lengthText(waits.longest)};
}

std::vector<Cell> useRow(const char* unit, const Use& use) {
  return {unit,
          hoursText(use.offered),
          hoursText(use.used),
          hoursText(use.counted),
          hoursText(use.wasted),
          hoursText(use.undecided),
          percentText(use.utilisation),
          percentText(use.goodput)};
}

/// Adds up the setbacks that have the same `key`, and lists the `other` of each.
std::string setbacksText(const std::vector<Setback>& setbacks, std::string Setback::* key,
                         std::string Setback::* other, const std::vector<std::string>& headings,
                         const Palette& palette) {
  constexpr std::size_t kMostOthersShown = 4;
  struct Sum : Setback {
    std::vector<std::string> others;
  };
  std::map<std::string, Sum> byKey;
  for (const Setback& setback : setbacks) {
    if (!(setback.*key).empty()) {
      Sum& sum = byKey[setback.*key];
      sum.*key = setback.*key;
      sum.attempts += setback.attempts;
      sum.gpuHours += setback.gpuHours;
      sum.cpuHours += setback.cpuHours;
      if (!(setback.*other).empty()) {
        sum.others.push_back(concat(setback.*other, " ", setback.attempts));
      }
    }
  }
  std::vector<Sum> sums;
  sums.reserve(byKey.size());
  for (auto& [name, sum] : byKey) {
    sums.push_back(std::move(sum));
  }
  std::ranges::stable_sort(sums, std::greater(), &Sum::attempts);

  Table table(headings);
  for (std::size_t row = 0; row < std::min(sums.size(), kMostNodesShown); ++row) {
    Sum& sum = sums[row];
    if (sum.others.size() > kMostOthersShown) {
      sum.others.resize(kMostOthersShown);
      sum.others.emplace_back("...");
    }
    table.add({sum.*key, concat(sum.attempts), hoursText(sum.gpuHours), hoursText(sum.cpuHours),
               sum.others.empty() ? "-" : joined(sum.others)});
  }
  const std::string rest = sums.size() > kMostNodesShown
                               ? concat("and ", sums.size() - kMostNodesShown, " more, in --json\n")
                               : "";
  return sums.empty() ? "" : "\n" + table.text(palette) + rest;
}

}  // namespace

std::string reportText(const Report& report, const Palette& palette) {
  const Outcomes& jobs = report.jobs;
  Table waits({"QUEUE", "JOBS", "WAITING", "MEAN WAIT", "MEDIAN", "P99", "LONGEST"});
  for (const auto& [queue, ofQueue] : report.queues) {
    waits.add(waitsRow(queue, ofQueue));
  }
  if (report.queues.size() != 1) {
    waits.add(waitsRow("(all)", report.waits));
  }
  Table use(
      {"HOURS", "OFFERED", "USED", "COUNTED", "WASTED", "UNDECIDED", "UTILISATION", "GOODPUT"});
  use.add(useRow("GPU", report.gpu));
  use.add(useRow("CPU", report.cpu));
  return concat("From ", pointText(report.from), " to ", pointText(report.to),
                "\nJobs: ", jobs.finished, " finished, ", jobs.failed, " failed, ", jobs.killed,
                " killed, ", jobs.unfinished, " unfinished\n\n", waits.text(palette), "\n",
                use.text(palette),
                setbacksText(report.failures, &Setback::reason, &Setback::node,
                             {"CAUSE", "ATTEMPTS", "GPU-HOURS", "CPU-HOURS", "NODES"}, palette),
                setbacksText(report.failures, &Setback::node, &Setback::reason,
                             {"NODE", "ATTEMPTS", "GPU-HOURS", "CPU-HOURS", "CAUSES"}, palette));
}

}  // namespace rota
