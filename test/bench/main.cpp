// docs/performance.md describes each measure.

#include <cstdio>
#include <span>
#include <utility>

#include "test/bench/figures.h"

namespace rota::bench {
namespace {

struct Group {
  std::string_view name;
  std::vector<Figures (*)(const Setup&)> measures;
  bool needsLab = false;

  /// A lab does not come back to nothing, and a history takes minutes to write.
  bool hasOneRound() const { return needsLab || name == "history"; }
};

std::vector<Group> allGroups() {
  return {{"launches", {measureDisk, measureLaunches}},
          {"submissions", {measureSingleCalls, measureBacklog}},
          {"scheduler", {measureExits, measureLargeGang}},
          {"what-if", {measureWhatIf}},
          {"history", {measureHistory}},
          {"agents", {measureGangRestart}},
          {"mpi", {measureMpiHello}},
          {"node-tier", {measurePodStarts, measureIdleRequests}, true},
          {"api-tier", {measurePodCreation}, true}};
}

void report(int count, const std::function<Figures()>& measure) {
  std::vector<Figures> rounds(count);
  std::ranges::generate(rounds, measure);
  for (std::size_t row = 0; row < rounds[0].size(); ++row) {
    std::vector<double> values;
    values.reserve(rounds.size());
    for (const Figures& round : rounds) {
      values.push_back(round[row].value);
    }
    const auto [least, most] = std::ranges::minmax(values);
    const int digits = least < 1 ? 3 : least < 100 ? 2 : 0;
    std::printf("%-50s %9.*f %9.*f %9.*f  %s\n", rounds[0][row].name, digits, median(values),
                digits, least, digits, most, rounds[0][row].mark);
  }
  std::fflush(stdout);
}

int usage() {
  std::fputs(
      "usage: rota-bench [--small | --once] DIR [launches] [submissions] [scheduler] [what-if] "
      "[history] [agents] [mpi]\n",
      stderr);
  return 2;
}

int run(std::span<char*> words) {
  const bool small = !words.empty() && words[0] == std::string_view("--small");
  const bool once = !words.empty() && words[0] == std::string_view("--once");
  words = words.subspan(small || once ? 1 : 0);
  if (words.empty() || words[0][0] == '-') {
    return usage();
  }
  const Setup setup{std::filesystem::absolute(words[0]), small ? 50 : 1};
  const std::vector<Group> all = allGroups();
  std::vector<Group> chosen;
  for (const std::string_view name : words.subspan(1)) {
    const auto group = std::ranges::find(all, name, &Group::name);
    if (group == all.end()) {
      return usage();
    }
    chosen.push_back(*group);
  }
  if (chosen.empty()) {
    std::ranges::remove_copy_if(all, std::back_inserter(chosen), &Group::needsLab);
  }
  for (int before = 0; const Group& group : chosen) {
    const int rounds = small || once || group.hasOneRound() ? 1 : 5;
    if (std::exchange(before, rounds) != rounds) {
      std::printf("%-50s %9s %9s %9s  %s\n",
                  small         ? "At a fiftieth of the named sizes"
                  : rounds == 1 ? "Of 1 round"
                                : "Of 5 rounds",
                  "median", "least", "most", "mark");
    }
    for (const auto measure : group.measures) {
      report(rounds, [&] { return measure(setup); });
    }
  }
  return 0;
}

}  // namespace
}  // namespace rota::bench

int main(int argc, char** argv) try {
  return rota::bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
