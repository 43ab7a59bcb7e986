#include "tools/replay/what_if/command.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <ranges>

#include "plugins/formats/document.h"
#include "plugins/formats/json.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "plugins/formats/traces/packing_trace.h"
#include "tools/replay/what_if/figures.h"
#include "tools/replay/what_if/packing.h"
#include "tools/replay/what_if/question.h"
#include "tools/replay/what_if/recording.h"
#include "tools/replay/what_if/result_text.h"
#include "tools/replay/what_if/simulation.h"

namespace rota::what_if {
namespace {

constexpr std::int64_t kMostNodes = 1'000'000;
constexpr std::int64_t kMostGpusPerNode = 1024;
constexpr std::int64_t kMostCpusPerNode = 100'000'000;
constexpr std::int64_t kUsualGpusPerNode = 8;
constexpr std::pair<std::uint64_t, std::uint64_t> kPublishedSeeds{42, 51};

/// Stands for the policies in a log's config.
constexpr const char* kConfigured = "configured";

void refuseIf(bool wrong, const std::string& message, const std::string& hint = "") {
  if (wrong) {
    throw ProgramError(kExitUsage, message, hint);
  }
}

template <typename Item>
std::vector<Item> orElse(const std::vector<Item>& given, Item usual) {
  return given.empty() ? std::vector{std::move(usual)} : given;
}

template <typename Result>
void printJsonLines(const std::vector<Result>& results) {
  for (const Result& result : results) {
    std::cout << printable(toJson(result)) << '\n';
  }
}

Recording readTrace(const Question& question, const std::string& path) {
  const JobTrace trace = readJobTrace(loadTraceFile(path));
  if (!trace.countsCpus) {
    refuseIf(question.cpusPerNode.has_value(), path + " counts GPUs", "Give --gpus-per-node.");
    refuseIf(question.nodes.empty(), path + " does not say how large its cluster was",
             "Give --nodes, and --gpus-per-node unless that is 8.");
    return {workloadOf(trace, question.gpusPerNode.value_or(kUsualGpusPerNode)), {}, trace.leftOut};
  }
  refuseIf(question.gpusPerNode.has_value(), path + " counts CPUs", "Give --cpus-per-node.");
  refuseIf(question.nodes.empty() == question.cpusPerNode.has_value(),
           "--nodes and --cpus-per-node go together for this trace",
           "With neither, all processors of its header's MaxProcs are one node.");
  const auto size = question.cpusPerNode ? question.cpusPerNode : trace.clusterSize;
  refuseIf(!size, path + " has no MaxProcs in its header", "Give --nodes and --cpus-per-node.");
  return {workloadOf(trace, *size), {}, trace.leftOut};
}

Recording readLog(const Question& question, const OpenLog& openLog) {
  refuseIf(question.gpusPerNode || question.cpusPerNode, "a log says what its nodes have",
           "--nodes changes how many there are. Name a trace with --trace.");
  Recording recording = recordingOf(*openLog(question.source));
  if (recording.workload.jobs.empty() || recording.workload.nodes.empty()) {
    throw ProgramError(kExitFailed, "no job of this log has run on a node",
                       "A job must have run for what-if to know how long it takes.");
  }
  return recording;
}

WaitFigures figuresUnder(Workload workload, const std::string& policy, std::size_t nodes,
                         const QuotaChange& change) {
  resize(workload.nodes, nodes);
  if (!change.text.empty()) {
    workload.queues.at(change.queue).rules.quota = change.quota;
  }
  const auto baseline = baselineNamed(policy);
  if (!baseline && policy != kConfigured) {
    workload.scheduler.policies = policiesNamed(policy, "fifo, greedy or easy");
  }
  return figuresOf(workload, simulate(workload, baseline));
}

void checkQuota(const Workload& workload, const QuotaChange& change) {
  refuseIf(!workload.queues.contains(change.queue),
           concat("--quota: there is no queue ", inQuotes(change.queue)),
           concat("The queues are ", joined(std::views::keys(workload.queues)), "."));
  for (const Amount& limit : change.quota.custom) {
    refuseIf(std::ranges::none_of(
                 workload.nodes,
                 [&](const auto& node) { return customCount(node.info.capacity, limit.name) > 0; }),
             concat("--quota: no node has ", inQuotes(limit.name)),
             "A quota limits gpu, cpu, memory or a custom resource.");
  }
}

int compareWaits(const Question& question, const OpenLog& openLog) {
  refuseIf(question.seeds.has_value(), "--seeds is for the placement experiment",
           "Give --placement and a list of nodes.");
  const std::string path = question.source + question.trace;
  const bool ofTrace =
      !question.trace.empty() || (!std::filesystem::is_directory(path) &&
                                  isAmong(lowered(std::filesystem::path(path).extension().string()),
                                          {".csv", ".tsv", ".swf"}));
  const Recording recording = ofTrace ? readTrace(question, path) : readLog(question, openLog);
  const Workload& workload = recording.workload;
  for (const QuotaChange& change : question.quotas) {
    checkQuota(workload, change);
  }
  const auto recorded = ofTrace ? std::nullopt : std::optional(figuresOf(workload, recording.runs));
  std::vector<WhatIfResult> results;
  for (const std::size_t nodes : orElse<std::int64_t>(question.nodes, std::ssize(workload.nodes))) {
    for (const QuotaChange& change : orElse(question.quotas, {})) {
      for (const std::string& policy :
           orElse<std::string>(question.policies, ofTrace ? "default" : kConfigured)) {
        results.push_back({policy, nodes, change.text,
                           figuresUnder(workload, policy, nodes, change), recording.leftOut,
                           recorded});
      }
    }
  }
  if (question.json) {
    printJsonLines(results);
  } else {
    std::cout << textOf(results, workload.nodes.size(), Palette(STDOUT_FILENO));
  }
  return kExitDone;
}

int comparePacking(const Question& question) {
  refuseIf(!question.nodes.empty() || !question.quotas.empty() || question.gpusPerNode ||
               question.cpusPerNode,
           "the placement experiment takes its nodes from the list, and has no quota");
  const std::string path = question.source + question.trace;
  const std::vector<Resources> nodes = readNodeList(loadTraceFile(question.nodeList));
  const std::vector<Resources> pods = readPodList(loadTraceFile(path));
  const auto hasGpu = [](const Resources& item) { return item.gpu > 0; };
  refuseIf(std::ranges::none_of(nodes, hasGpu), question.nodeList + " has no node with a GPU");
  refuseIf(std::ranges::none_of(pods, hasGpu), path + " has no pod that wants a GPU");
  const auto [first, last] = question.seeds.value_or(kPublishedSeeds);
  std::vector<PackingResult> results;
  for (const std::string& policy : orElse<std::string>(question.policies, "default")) {
    MakePacker packer = baselinePacker(policy, pods);
    if (!packer) {
      packer = schedulerPacker({policiesNamed(policy, "first-fit, best-fit or fgd")});
    }
    std::vector<PackingRun> runs;
    for (std::uint64_t seed = first; seed <= last; ++seed) {
      runs.push_back(runPacking(nodes, pods, seed, packer));
    }
    results.push_back(summaryOf(policy, std::move(runs)));
  }
  if (question.json) {
    printJsonLines(results);
  } else {
    std::cout << textOf(results, Palette(STDOUT_FILENO));
  }
  return kExitDone;
}

int answerQuestion(const Question& question, const OpenLog& openLog) try {
  refuseIf(question.source.empty() == question.trace.empty(), "name one log or one trace",
           "Try `rota-replay what-if DIR`, or `rota-replay what-if --nodes 80 --trace FILE`.");
  return question.nodeList.empty() ? compareWaits(question, openLog) : comparePacking(question);
} catch (const FileError& error) {
  throw ProgramError(kExitUsage, error.what(), error.hint);
}

auto countUpTo(std::int64_t most) {
  return [most](const std::string& text) {
    const std::int64_t count = parseCountUpTo(text, most);
    if (count == 0) {
      throw std::invalid_argument("must be at least 1");
    }
    return count;
  };
}

std::vector<Flag> flagsOf(Question& question) {
  return {{"--policy", "POLICY",
           "default, a list such as backfill,spread, or the baseline fifo, greedy or easy",
           appendTo(question.policies)},
          {"--nodes", "N", "So many nodes", appendTo(question.nodes, countUpTo(kMostNodes))},
          {"--quota", "[QUEUE:]LIMITS", "Another quota, such as research:gpu=16 or none",
           appendTo(question.quotas, parseQuotaChange)},
          {"--trace", "FILE", "A trace of any name, in place of SOURCE", into(question.trace)},
          {"--gpus-per-node", "N", "For a CSV trace (default: 8)",
           into(question.gpusPerNode, countUpTo(kMostGpusPerNode))},
          {"--cpus-per-node", "N", "For a trace in the Standard Workload Format",
           into(question.cpusPerNode, countUpTo(kMostCpusPerNode))},
          {"--placement", "NODES.csv",
           "Pack a list of pods onto these nodes; the baselines are first-fit, best-fit and fgd",
           into(question.nodeList)},
          {"--seeds", "FIRST-LAST", "For --placement (default: 42-51)",
           into(question.seeds, parseSeeds)},
          {"--json", "", "Print a line of JSON for each result", into(question.json)}};
}

}  // namespace
}  // namespace rota::what_if

namespace rota {

Command whatIfCommand(OpenLog openLog) {
  const auto question = std::make_shared<what_if::Question>();
  return {.name = "what-if",
          .summary = "Schedule a log or a trace again, with other policies, quotas or nodes",
          .details = "Repeat --policy, --nodes and --quota to compare: each combination is a row.",
          .flags = what_if::flagsOf(*question),
          .operands = {{"SOURCE", "A log, or a trace whose name ends in .csv, .tsv or .swf",
                        into(question->source), Occurs::atMostOnce}},
          .examples = {"rota-replay what-if --nodes 8 --nodes 12 DIR",
                       "rota-replay what-if --quota research:gpu=32 DIR",
                       "rota-replay what-if --nodes 80 --policy default --policy easy jobs.csv",
                       "rota-replay what-if --placement nodes.csv pods.csv"},
          .run = [question, openLog = std::move(openLog)] {
            return what_if::answerQuestion(*question, openLog);
          }};
}

}  // namespace rota
