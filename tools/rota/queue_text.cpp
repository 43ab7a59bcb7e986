#include "tools/rota/queue_text.h"

#include <algorithm>
#include <cmath>

#include "core/wording.h"
#include "plugins/formats/text.h"
#include "tools/common/status_text.h"

namespace rota {
namespace {

std::string againstQuota(std::int64_t used, std::optional<std::int64_t> quota,
                         std::string (*format)(std::int64_t)) {
  return format(used) + (quota ? "/" + format(*quota) : "");
}

std::string customText(const QueueStatus& queue) {
  std::map<std::string, std::string> amounts;
  for (const auto& [name, count] : queue.used.custom) {
    amounts[name] = concat(count);
  }
  for (const auto& [name, most] : queue.rules.quota.custom) {
    amounts.try_emplace(name, "0").first->second += concat("/", most);
  }
  std::vector<std::string> parts;
  parts.reserve(amounts.size());
  for (const auto& [name, amount] : amounts) {
    parts.push_back(concat(name, " ", amount));
  }
  return orDash(joined(parts, ", "));
}

std::string notesOn(const QueueStatus& queue) {
  std::string notes =
      queue.closed ? "closed, as the config no longer has it" : rulesText(queue.rules);
  if (queue.borrowed != Resources()) {
    notes += concat(notes.empty() ? "" : "; ", "preemptible jobs hold ",
                    formatResources(queue.borrowed));
  }
  return notes;
}

std::string hoursText(double hours) {
  return formatThousandths(std::llround(hours * static_cast<double>(kWhole)));
}

}  // namespace

std::string queuesText(const std::vector<QueueStatus>& queues,
                       const std::vector<UsageStatus>& usage, const Palette& palette) {
  Table table({"QUEUE", "UNAPPROVED", "QUEUED", "RUNNING", "CPU", "MEMORY", "GPU", "OTHER"});
  std::string notes;
  for (const QueueStatus& queue : queues) {
    const Quota& quota = queue.rules.quota;
    table.add({queue.name, concat(queue.unapproved), concat(queue.queued), concat(queue.running),
               againstQuota(queue.used.cpu, quota.cpu, formatThousandths),
               againstQuota(queue.used.memory, quota.memory, formatBytes),
               againstQuota(queue.used.gpu, quota.gpu, formatThousandths), customText(queue)});
    if (const std::string note = notesOn(queue); !note.empty()) {
      notes += printable(concat(queue.name, ": ", note)) + "\n";
    }
  }
  Table hours({"USER", "QUEUE", "GPU-HOURS", "CPU-HOURS"});
  for (const UsageStatus& used : usage) {
    hours.add({used.user, used.queue, hoursText(used.gpuHours), hoursText(used.cpuHours)});
  }
  return table.text(palette) + (notes.empty() ? "" : "\n" + notes) +
         (usage.empty() ? "" : "\n" + hours.text(palette));
}

std::string demandText(const std::vector<Demand>& demand, const Palette& palette) {
  Table table({"PENDING", "INFEASIBLE", "OVER QUOTA", "EACH POD", "SELECTOR", "CALLS"});
  for (const Demand& shape : demand) {
    table.add({concat(shape.pending), concat(shape.infeasible), concat(shape.overQuota),
               shapeText(shape.resources, shape.gpuType), orDash(labelsText(shape.nodeSelector)),
               concat(shape.calls)});
  }
  return table.text(palette);
}

}  // namespace rota
