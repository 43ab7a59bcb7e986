#include "tools/replay/what_if/workload.h"

#include <algorithm>
#include <set>

#include "core/spec.h"

namespace rota::what_if {
namespace {

std::string numberedName(std::size_t number) {
  constexpr std::size_t kDigits = 7;
  const std::string digits = std::to_string(number);
  return "n" + std::string(kDigits - std::min(digits.size(), kDigits), '0') + digits;
}

}  // namespace

Machine numberedMachine(std::size_t number, const Resources& capacity) {
  Machine node{{.name = numberedName(number), .capacity = capacity}};
  for (std::uint32_t gpu = 0; gpu < capacity.gpu / kWhole; ++gpu) {
    node.info.gpus.push_back({gpu});
  }
  return node;
}

std::map<std::string, Queue> defaultQueues() { return {{JobSpec().queue, {JobSpec().queue}}}; }

Shared<Submission> gangOfPods(const std::string& user, std::uint32_t pods, const Resources& each,
                              std::optional<Micros> timeLimit) {
  return Shared(Submission{user,
                           {.timeLimit = timeLimit,
                            .stop = {.grace = 0},
                            .roles = {{.replicas = pods, .resources = each}}}});
}

Workload workloadOf(const JobTrace& trace, std::int64_t nodeSize) {
  const auto amountOf = [&trace](std::int64_t count) {
    return trace.countsCpus ? Resources{.cpu = count * kWhole} : Resources{.gpu = count * kWhole};
  };
  Workload workload{.nodes = {numberedMachine(0, amountOf(nodeSize))}, .queues = defaultQueues()};
  std::map<std::tuple<std::string, std::int64_t, std::optional<Micros>>, Shared<Submission>> known;
  for (const TracedJob& job : trace.jobs) {
    // It did run that long, so that is what it was allowed.
    const auto limit =
        job.timeLimit ? std::optional(std::max(*job.timeLimit, job.duration)) : std::nullopt;
    Shared<Submission>& submission = known[{job.user, job.size, limit}];
    if (!submission) {
      submission = gangOfPods(job.user, (job.size + nodeSize - 1) / nodeSize,
                              amountOf(std::min(job.size, nodeSize)), limit);
    }
    workload.jobs.push_back({job.submitted, submission, {{0, job.duration}}});
  }
  return workload;
}

void resize(std::vector<Machine>& nodes, std::size_t count) {
  std::map<Resources, std::vector<std::size_t>> kinds;
  std::set<std::string> names;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    kinds[nodes[index].info.capacity].push_back(index);
    names.insert(nodes[index].info.name);
  }
  const auto commonest =
      std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.size(); });
  Machine copy{nodes.at(commonest->second.front()).info};
  for (std::size_t number = nodes.size(); nodes.size() < count; ++number) {
    copy.info.name = numberedName(number);
    if (!names.contains(copy.info.name)) {
      nodes.push_back(copy);
    }
  }
  nodes.resize(count);
}

}  // namespace rota::what_if
