// docs/performance.md describes each measure.

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <set>
#include <span>

#include "core/wording.h"
#include "test/bench/scale/enclosure.h"
#include "test/bench/scale/measures.h"

namespace rota::bench {

Rows rowsOf(const std::string& when, const Latencies& latencies) {
  return {{"Reads " + when + ": show, p99 ms", "under 10", latencies.show},
          {"  why, p99 ms", "under 10", latencies.why},
          {"  the longest, ms", "", latencies.longest}};
}

Rows operator+(Rows rows, const Rows& more) {
  rows.insert(rows.end(), more.begin(), more.end());
  return rows;
}

namespace {

using namespace std::chrono_literals;

struct Measure {
  std::string_view name;
  Rows (*take)(Site&);
  bool cutsConnections = false;
};

// The flood of submissions is last, since it leaves more jobs than the size names.
constexpr std::array kMeasures{Measure{"memory", measureMemory},
                               Measure{"quiet", measureQuiet},
                               Measure{"list", measureListing},
                               Measure{"placements", measurePlacements},
                               Measure{"snapshot", measureSnapshot},
                               Measure{"gang", measureGang},
                               Measure{"reconnect", measureReconnection, true},
                               Measure{"restart", measureRestart, true},
                               Measure{"read-flood", measureReadFlood},
                               Measure{"submit-flood", measureSubmissionFlood}};

constexpr std::string_view kRealNode = "node";
constexpr std::array kSizes{std::pair{std::string_view("tenth"), Size{500, 100'000, 4s}},
                            std::pair{std::string_view("full"), Size{5000, 1'000'000, 4s}}};
constexpr Size kSmall{100, 4000, 200ms};
constexpr int kShrinkOfSmall = 50;

struct Choice {
  bool small = false;
  std::vector<Size> sizes{};
  std::set<std::string_view> names{};  // Empty: all.

  bool has(std::string_view name) const { return names.empty() || names.contains(name); }
};

Rows measureOn(Site& site, const Choice& choice) {
  site.awaitJoins(site.size().nodes);
  site.awaitReady();
  Rows rows;
  for (const Measure& measure : kMeasures) {
    if (choice.has(measure.name)) {
      site.settle();
      site.topUp();
      std::fprintf(stderr, "  %s\n", std::string(measure.name).c_str());
      const std::size_t joins = site.fleet().counts().joins;
      // At once, so that a run that is cut short still has its figures.
      for (const Row& row : measure.take(site)) {
        std::fprintf(stderr, "    %s: %.2f\n", row.name.c_str(), row.value);
        rows.push_back(row);
      }
      ensure(measure.cutsConnections || joins == site.fleet().counts().joins,
             "agents lost their connections");
    }
  }
  return rows;
}

Rows measureAt(const std::filesystem::path& directory, const Size& size, const Choice& choice) {
  std::fprintf(stderr, "%zu nodes and %zu jobs: setting up\n", size.nodes, size.jobs);
  Site site(directory, size);
  try {
    return measureOn(site, choice);
  } catch (const std::exception& error) {
    // The fleet cannot be destroyed while its agents are connecting.
    abandon(error.what());
  }
}

void print(const std::vector<Rows>& columns) {
  for (std::size_t row = 0; row < columns.front().size(); ++row) {
    std::printf("%-56s", columns.front()[row].name.c_str());
    for (const Rows& column : columns) {
      std::printf(" %14.*f", column[row].value < 100 ? 2 : 0, column[row].value);
    }
    std::printf("  %s\n", columns.front()[row].mark.c_str());
  }
  std::fflush(stdout);
}

void measureAll(const Choice& choice, const std::filesystem::path& directory) {
  std::signal(SIGPIPE, SIG_IGN);
  spdlog::set_level(spdlog::level::err);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  if (choice.names != std::set{kRealNode}) {
    std::vector<Rows> columns;
    for (const Size& size : choice.sizes) {
      ensure(files.rlim_max > size.nodes * 3 / 2, "each agent needs a file: raise `ulimit -Hn`");
      columns.push_back(measureAt(directory, size, choice));
    }
    std::printf("%-56s", "Nodes / waiting jobs");
    for (const Size& size : choice.sizes) {
      std::printf(" %14s", concat(size.nodes, " / ", size.jobs).c_str());
    }
    std::printf("  mark\n");
    print(columns);
  }
  if (choice.has(kRealNode)) {
    std::puts(choice.small ? "\nAt a fiftieth of the named sizes" : "");
    print({measureRealNode(directory, choice.small ? kShrinkOfSmall : 1)});
  }
}

int usage() {
  std::vector<std::string_view> names;
  std::ranges::transform(kMeasures, std::back_inserter(names), &Measure::name);
  std::fprintf(stderr,
               "usage: rota-scale [--small] DIR [tenth|full] [MEASURE...]\nmeasures: %s, node\n",
               joined(names).c_str());
  return 2;
}

int run(std::span<char*> words) {
  Choice choice{.small = !words.empty() && words[0] == std::string_view("--small")};
  words = words.subspan(choice.small ? 1 : 0);
  if (words.empty() || words[0][0] == '-') {
    return usage();
  }
  choice.names = {words.begin() + 1, words.end()};
  for (const auto& [name, size] : kSizes) {
    if (choice.names.erase(name) > 0) {
      choice.sizes.push_back(size);
    }
  }
  if (choice.small) {
    choice.sizes = {kSmall};
  } else if (choice.sizes.empty()) {
    choice.sizes = {kSizes[0].second, kSizes[1].second};
  }
  for (const std::string_view name : choice.names) {
    if (name != kRealNode && std::ranges::count(kMeasures, name, &Measure::name) == 0) {
      return usage();
    }
  }
  return runEnclosed(std::filesystem::absolute(words[0]), std::bind_front(measureAll, choice));
}

}  // namespace
}  // namespace rota::bench

int main(int argc, char** argv) try {
  return rota::bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
