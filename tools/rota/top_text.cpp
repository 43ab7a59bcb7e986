#include "tools/rota/top_text.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "core/resources.h"
#include "core/wording.h"
#include "tools/common/status_text.h"

namespace rota {
namespace {

using Measured = std::optional<std::int64_t>;

/// Of some pods. A figure is absent if none of them is measured.
struct PodSum {
  void count(const Holder& holder) {
    const auto sum = [](Measured& total, Measured part) {
      total = part ? total.value_or(0) + *part : total;
    };
    first = first != nullptr ? first : &holder;
    ++pods;
    add(asked, holder.asked, 1);
    sum(cpu, holder.cpu);
    sum(memory, holder.memory);
    // Each pod on a shared device has the figures of the whole device.
    if (holder.gpus.empty() || devices.emplace(holder.node, holder.gpus.front()).second) {
      sum(gpu, holder.gpu);
    }
    if (holder.startedAt) {
      startedAt = std::min(startedAt.value_or(kNever), *holder.startedAt);
    }
  }

  const Holder* first = nullptr;
  std::size_t pods = 0;
  Resources asked;
  Measured cpu, memory, gpu;
  std::optional<Micros> startedAt;
  std::set<std::pair<std::string, std::uint32_t>> devices;
};

template <typename KeyOf>
auto podSumsBy(const TopFrame& frame, KeyOf keyOf) {
  std::map<std::decay_t<std::invoke_result_t<KeyOf, const Holder&>>, PodSum> sums;
  for (const Holder& holder : frame.holders) {
    sums[std::invoke(keyOf, holder)].count(holder);
  }
  return sums;
}

/// Lines up its rows, and keeps a colour for each.
class SectionBuilder {
 public:
  SectionBuilder(std::string title, const std::vector<std::string>& headings)
      : section_{std::move(title), {}, {}}, table_(headings) {}

  void add(std::vector<Cell> row, Colour colour = Colour::none) {
    table_.add(std::move(row));
    section_.rows.push_back({"", colour});
  }

  TopSection finish() && {
    const std::string text = table_.text(Palette());
    std::size_t start = 0;
    const auto nextLine = [&] {
      const std::size_t from = std::exchange(start, text.find('\n', start) + 1);
      return text.substr(from, start - from - 1);
    };
    section_.headings = nextLine();
    for (TopLine& row : section_.rows) {
      row.text = nextLine();
    }
    return std::move(section_);
  }

 private:
  TopSection section_;
  Table table_;
};

std::string shortName(const std::string& name, std::size_t columns = 20) {
  return orDash(clippedTo(columns, printable(name)));
}

std::string roundedUnits(std::int64_t thousandths) {
  const std::int64_t step = thousandths < 10 * kWhole ? 10 : 100;
  return formatThousandths((thousandths + step / 2) / step * step);
}

/// 0, 512Mi, 1.5Gi, 63Gi
std::string roundedBytes(std::int64_t bytes) {
  constexpr std::array kUnits{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  std::size_t unit = 0;
  auto amount = static_cast<double>(bytes);
  for (; amount >= 1024; amount /= 1024) {
    ++unit;
  }
  const std::int64_t step = amount < 10 ? 100 : kWhole;
  return formatThousandths(std::llround(amount * kWhole / static_cast<double>(step)) * step) +
         kUnits.at(unit);
}

/// 1.5/4/8
std::string slashed(std::string (*format)(std::int64_t), std::initializer_list<Measured> amounts) {
  std::vector<std::string> parts;
  for (const Measured& amount : amounts) {
    parts.push_back(amount ? format(*amount) : "-");
  }
  return joined(parts, "/");
}

/// Three cells: in use, booked, and the limit.
template <typename Limit>
void addUseCells(std::vector<Cell>& row, const PodSum& use, const Resources& booked,
                 const Limit& limit) {
  const bool empty = use.pods == 0 && booked == Resources();
  row.emplace_back(slashed(roundedUnits, {empty ? 0 : use.cpu, booked.cpu, limit.cpu}));
  row.emplace_back(slashed(roundedBytes, {empty ? 0 : use.memory, booked.memory, limit.memory}));
  row.emplace_back(slashed(roundedUnits, {booked.gpu == 0 ? 0 : use.gpu, booked.gpu, limit.gpu}));
}

std::string ageText(Micros start, Micros now) {
  const Micros age = std::max<Micros>(now - start, 0);
  return formatDuration(age - age % (age < 3600 * kSecond ? kSecond : 60 * kSecond));
}

std::vector<std::string> totalsOf(const TopFrame& frame) {
  std::vector<std::string> jobs;
  for (const auto& [state, count] : frame.unfinished) {
    if (count > 0) {
      jobs.push_back(concat(count, " ", printable(state)));
    }
  }
  std::map<std::string, std::size_t> nodesByState;
  Resources capacity;
  for (const NodeStatus& node : frame.nodes) {
    ++nodesByState[node.state];
    add(capacity, node.capacity, node.state == "lost" ? 0 : 1);
  }
  std::vector<std::string> nodes;
  nodes.reserve(nodesByState.size());
  for (const auto& [state, count] : nodesByState) {
    nodes.push_back(concat(count, " ", printable(state)));
  }
  Resources booked;
  for (const QueueStatus& queue : frame.queues) {
    add(booked, sumOf(queue.used, queue.borrowed, 1), 1);
  }
  std::vector<Cell> use;
  addUseCells(use, podSumsBy(frame, [](const Holder& /*any*/) { return 0; })[0], booked, capacity);
  return {concat(timeText(frame.time), "   Jobs: ", jobs.empty() ? "none" : joined(jobs),
                 "   Nodes: ", nodes.empty() ? "none" : joined(nodes)),
          concat("CPU ", use[0].text, "   Memory ", use[1].text, "   GPU ", use[2].text,
                 "   (used/booked/total)")};
}

TopSection queuesSection(const TopFrame& frame) {
  SectionBuilder section("Queues (used/booked/quota)",
                         {"QUEUE", "RUNNING", "WAITING", "CPU", "MEMORY", "GPU"});
  auto sums = podSumsBy(frame, &Holder::queue);
  for (const QueueStatus& queue : frame.queues) {
    std::vector<Cell> row{shortName(queue.name), concat(queue.running),
                          concat(queue.queued + queue.unapproved)};
    addUseCells(row, sums[queue.name], sumOf(queue.used, queue.borrowed, 1), queue.rules.quota);
    section.add(std::move(row));
  }
  return std::move(section).finish();
}

/// Those that take no work come first.
TopSection nodesSection(const TopFrame& frame) {
  SectionBuilder section("Nodes (used/booked/total)",
                         {"NODE", "STATE", "PODS", "CPU", "MEMORY", "GPU", "NOTE"});
  auto sums = podSumsBy(frame, &Holder::node);
  for (const bool ready : {false, true}) {
    for (const NodeStatus& node : frame.nodes) {
      if ((node.state == "ready") != ready) {
        continue;
      }
      std::vector<Cell> row{shortName(node.name, 32), node.state, concat(node.pods)};
      addUseCells(row, sums[node.name], sumOf(node.capacity, node.free, -1), node.capacity);
      row.emplace_back(node.message);
      const Colour closed =
          node.state == "draining" || node.state == "disabled" ? Colour::yellow : Colour::red;
      section.add(std::move(row), ready ? Colour::none : closed);
    }
  }
  return std::move(section).finish();
}

TopSection runningSection(const TopFrame& frame, TopOrder order) {
  const auto sums = podSumsBy(frame, [](const Holder& holder) { return holder.key.job; });
  std::vector<const PodSum*> jobs;
  jobs.reserve(sums.size());
  for (const auto& [id, sum] : sums) {
    jobs.push_back(&sum);
  }
  std::ranges::stable_sort(jobs, std::greater(), [order](const PodSum* job) {
    return std::array{job->cpu, job->memory, job->gpu, Measured()}.at(
        static_cast<std::size_t>(order));
  });
  SectionBuilder section(
      concat("Running (used/asked), by ", kTopOrderNames.at(static_cast<std::size_t>(order)),
             frame.moreHolders ? "; use counts the first 5,000 pods" : ""),
      {"ID", "NAME", "OWNER", "QUEUE", "PODS", "CPU", "MEMORY", "GPU", "TIME"});
  for (const PodSum* job : jobs) {
    const Holder& pod = *job->first;
    section.add(
        {concat(pod.key.job), shortName(pod.name), shortName(pod.owner, 12),
         shortName(pod.queue, 12), concat(job->pods),
         slashed(roundedUnits, {job->cpu, job->asked.cpu}),
         slashed(roundedBytes,
                 {job->memory, job->asked.memory > 0 ? Measured(job->asked.memory) : Measured()}),
         job->asked.gpu > 0 ? slashed(roundedUnits, {job->gpu, job->asked.gpu}) : "-",
         job->startedAt ? ageText(*job->startedAt, frame.time) : "starting"});
  }
  return std::move(section).finish();
}

TopSection waitingSection(const TopFrame& frame) {
  std::uint64_t all = 0;
  for (const QueueStatus& queue : frame.queues) {
    all += queue.queued + queue.unapproved;
  }
  SectionBuilder section(all > frame.waiting.size()
                             ? concat("Waiting, the oldest ", frame.waiting.size(), " of ", all)
                             : "Waiting",
                         {"ID", "NAME", "OWNER", "QUEUE", "CPU", "GPU", "AGE", "WHY"});
  for (const JobRow& row : frame.waiting) {
    const JobSummary& job = row.summary;
    section.add({concat(job.id), shortName(job.name), shortName(job.owner, 12),
                 shortName(job.queue, 12), roundedUnits(row.resources.cpu),
                 roundedUnits(row.resources.gpu), ageText(job.submittedAt, frame.time),
                 concat(row.reason, row.message.empty() ? "" : ": ", row.message)});
  }
  return std::move(section).finish();
}

}  // namespace

TopText topText(const TopFrame& frame, TopOrder order) {
  return {totalsOf(frame),
          {queuesSection(frame), nodesSection(frame), runningSection(frame, order),
           waitingSection(frame)}};
}

std::string clippedTo(std::size_t columns, std::string_view text) {
  if (displayWidth(text) <= columns) {
    return std::string(text);
  }
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  std::size_t end = 0;
  for (std::size_t width = 0; end < text.size();) {
    std::size_t next = end + 1;
    while (next < text.size() && continues(text[next])) {
      ++next;
    }
    width += displayWidth(text.substr(end, next - end));
    if (width >= columns) {
      break;
    }
    end = next;
  }
  return concat(text.substr(0, end), columns > 0 ? "~" : "");
}

}  // namespace rota
