#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <vector>

namespace rota::bench {

using Milliseconds = std::chrono::duration<double, std::milli>;

struct Figure {
  const char* name;
  const char* mark;  ///< What it should be, if anything.
  double value;
};
using Figures = std::vector<Figure>;

struct Setup {
  std::filesystem::path directory;  ///< For homes.

  /// Divides every size, for a run that only shows that the measures work.
  int shrink = 1;
};

/// The value that this share of them is below.
inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size())));
}

inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

inline double millisecondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return Milliseconds(std::chrono::steady_clock::now() - start).count();
}

// Each throws if what it timed did not do its work.

// A real rotad, with every write synced.
Figures measureDisk(const Setup& setup);
Figures measureLaunches(const Setup& setup);
Figures measureSingleCalls(const Setup& setup);
Figures measureBacklog(const Setup& setup);
Figures measureMpiHello(const Setup& setup);

// The same, and the real store, on a history that the engine has written without real nodes.
Figures measureHistory(const Setup& setup);

// The same, with real agents.
Figures measureGangRestart(const Setup& setup);

// The same, on a lab of tier node, and the last of tier api.
Figures measurePodStarts(const Setup& setup);
Figures measureIdleRequests(const Setup& setup);
Figures measurePodCreation(const Setup& setup);

// The real engine, with simulated nodes and no disk.
Figures measureExits(const Setup& setup);
Figures measureLargeGang(const Setup& setup);
Figures measureWhatIf(const Setup& setup);  // None if its trace is absent.

}  // namespace rota::bench
