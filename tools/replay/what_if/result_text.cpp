#include "tools/replay/what_if/result_text.h"

#include <algorithm>

#include "core/wording.h"
#include "tools/replay/wording.h"

namespace rota::what_if {
namespace {

std::string secondsText(Micros time) {
  return withDecimals(static_cast<double>(time) / kSecond, 1);
}

std::string percentText(double percent, int decimals = 2) {
  return withDecimals(percent, decimals) + "%";
}

std::vector<Cell> rowOf(const WhatIfResult& result, bool withQuota) {
  const WaitFigures& figures = result.figures;
  const double jobs = std::max(static_cast<double>(figures.jobs), 1.0);
  std::vector<Cell> row{result.policy,
                        concat(result.nodes),
                        concat(figures.jobs),
                        secondsText(figures.meanWait),
                        secondsText(figures.p99Wait),
                        figures.multiNodeMeanWait ? secondsText(*figures.multiNodeMeanWait) : "-",
                        secondsText(figures.longestWait),
                        percentText(100 * static_cast<double>(figures.waited) / jobs, 1),
                        percentText(100 * figures.utilisation)};
  if (withQuota) {
    row.insert(row.begin() + 2, result.quota.empty() ? "-" : result.quota);
  }
  return row;
}

}  // namespace

std::string textOf(const std::vector<WhatIfResult>& results, std::size_t recordedNodes,
                   const Palette& palette) {
  const WhatIfResult& first = results.front();
  const bool withQuota = !first.quota.empty();
  std::vector<std::string> headings{"POLICY",     "NODES",   "JOBS",   "MEAN",       "P99",
                                    "MULTI-NODE", "LONGEST", "WAITED", "UTILISATION"};
  if (withQuota) {
    headings.insert(headings.begin() + 2, "QUOTA");
  }
  Table table(headings);
  if (first.recorded) {
    table.add(rowOf({"(recorded)", recordedNodes, "", *first.recorded}, withQuota));
  }
  std::string notes = "Waits are in seconds.\n";
  if (first.leftOut > 0) {
    notes += concat("Left out, for want of a duration or a size: ", counted(first.leftOut, "job"),
                    ".\n");
  }
  for (const WhatIfResult& result : results) {
    table.add(rowOf(result, withQuota));
    if (const std::uint64_t never = result.figures.neverStarted; never > 0) {
      const std::string row = concat(result.policy, " on ", counted(result.nodes, "node"),
                                     withQuota ? " with " : "", result.quota);
      notes += palette.paint(concat("Under ", printable(row), ", ", counted(never, "job"),
                                    " could never start, which its waits leave out.\n"),
                             Colour::yellow);
    }
  }
  return table.text(palette) + notes;
}

std::string textOf(const std::vector<PackingResult>& results, const Palette& palette) {
  Table table({"POLICY", "AT 100%", "AT 130%", "LOWEST", "HIGHEST", "DEVIATION"});
  for (const PackingResult& result : results) {
    const auto [lowest, highest] =
        std::ranges::minmax(result.runs, {}, &PackingRun::allocatedAt130);
    table.add({result.policy, percentText(result.allocatedAt100),
               percentText(result.allocatedAt130), percentText(lowest.allocatedAt130),
               percentText(highest.allocatedAt130), withDecimals(result.deviationAt130, 2)});
  }
  return concat(table.text(palette), "GPUs allocated when so much had been asked for, over ",
                counted(results.front().runs.size(), "seed"), ".\n");
}

}  // namespace rota::what_if
