// What-if on a production trace, from reading the file to the figures.

#include "test/bench/figures.h"
#include "test/paths.h"
#include "tools/replay/what_if/figures.h"
#include "tools/replay/what_if/simulation.h"

namespace rota::bench {

Figures measureWhatIf(const Setup& setup) {
  constexpr std::size_t kNodesOfTrace = 80;
  const auto path =
      std::filesystem::path(sourceDir()).parent_path() / "shared/traces/itp_cluster04.csv";
  if (!std::filesystem::exists(path)) {
    std::fprintf(stderr, "what-if is not measured: there is no %s\n", path.c_str());
    return {};
  }
  const auto secondsUnder = [&](std::optional<what_if::Baseline> baseline) {
    const double milliseconds = millisecondsOf([&] {
      what_if::Workload workload = what_if::workloadOf(readJobTrace(loadTraceFile(path)), 8);
      workload.jobs.resize(workload.jobs.size() / setup.shrink);
      what_if::resize(workload.nodes, kNodesOfTrace);
      if (figuresOf(workload, simulate(workload, baseline)).neverStarted > 0) {
        throw std::runtime_error("a job of the trace never started");
      }
    });
    return milliseconds / 1000;
  };
  return {{"What-if on 15,802 jobs and 80 nodes, s", "under 2", secondsUnder({})},
          {"  under EASY backfill, s", "under 2", secondsUnder(what_if::Baseline::easy)}};
}

}  // namespace rota::bench
