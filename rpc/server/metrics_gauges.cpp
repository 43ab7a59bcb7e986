#include "rpc/server/metrics_gauges.h"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "core/job.h"
#include "core/node.h"
#include "core/resources.h"
#include "core/version.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::array kNodeStates{"ready",       "draining",    "disabled",
                                 "quarantined", "unreachable", "lost"};

/// One gauge for each amount that is given: PREFIX_cpus, PREFIX_memory_bytes and PREFIX_gpus.
template <typename Amounts>
void addAmounts(MetricsPage& page, const std::string& prefix, const std::string& meaning,
                const Amounts& amounts, const MetricsPage::Labels& labels = {}) {
  const auto addOne = [&](const char* suffix, const char* noun, double unit, const auto& amount) {
    if (const auto given = std::optional(amount)) {
      page.gauge({prefix + suffix, concat(noun, " ", meaning)}, static_cast<double>(*given) / unit,
                 labels);
    }
  };
  addOne("_cpus", "CPUs", kWhole, amounts.cpu);
  addOne("_memory_bytes", "Memory", 1, amounts.memory);
  addOne("_gpus", "GPUs", kWhole, amounts.gpu);
}

void addJobCounts(MetricsPage& page, const MetricsPage::Metric& metric, const JobCounts& counts,
                  MetricsPage::Labels labels = {}) {
  labels.push_back({"state", ""});
  for (const JobState state : kAllJobStates) {
    if (!hasEnded(state)) {
      labels.back().value = nameOf(state);
      page.gauge(metric, counts.at(static_cast<std::size_t>(state)), labels);
    }
  }
}

/// Files come and go meanwhile.
std::uintmax_t bytesOfFilesIn(const std::filesystem::path& folder) {
  std::uintmax_t bytes = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; file != end;
       file.increment(error)) {
    const std::uintmax_t size = file->file_size(error);
    bytes += error ? 0 : size;
  }
  return bytes;
}

}  // namespace

void addClusterGauges(MetricsPage& page, const State& state) {
  page.gauge({"rota_log_position", "Position of the last event."}, state.cluster.position);
  addJobCounts(page, {"rota_jobs", "Unfinished jobs."}, state.index.jobsByState);

  std::map<std::string, std::pair<std::size_t, Resources>> byState;
  std::set<std::string> customNames;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (name != kUnbound) {
      auto& [count, capacity] = byState[stateNameOf(node)];
      ++count;
      add(capacity, node.info.capacity, 1);
      for (const Amount& amount : node.info.capacity.custom) {
        customNames.insert(amount.name);
      }
    }
  }
  for (const char* name : kNodeStates) {
    const auto& [count, capacity] = byState[name];
    page.gauge({"rota_nodes", "Nodes that have joined."}, count, {{"state", name}});
    addAmounts(page, "rota_capacity", "of the nodes in each state.", capacity, {{"state", name}});
  }
  const Resources& free = state.index.capacity.totalFree();
  addAmounts(page, "rota_free", "not booked on ready nodes.", free);
  for (const std::string& name : customNames) {
    page.gauge({"rota_free_custom_resources", "Custom resources not booked on ready nodes."},
               customCount(free, name), {{"resource", name}});
  }
}

void addQueueGauges(MetricsPage& page, const std::string& queue, const State& state,
                    const QueueUse& use) {
  const MetricsPage::Labels labels{{"queue", queue}};
  const QueueTally& tally = state.index.queues.at(queue);
  addJobCounts(page, {"rota_queue_jobs", "Unfinished jobs of a queue."}, tally.jobsByState, labels);
  for (const bool preemptible : {false, true}) {
    addAmounts(page, "rota_queue_booked", "booked. Preemptible jobs are outside the quota.",
               preemptible ? tally.borrowed : tally.used,
               {{"queue", queue}, {"preemptible", preemptible ? "true" : "false"}});
  }
  addAmounts(page, "rota_queue_quota", "that the quota allows.", state.queue(queue).rules.quota,
             labels);
  addAmounts(page, "rota_queue_used", "in use by the pods that are measured.", use, labels);
  page.gauge({"rota_queue_used_gpu_memory_bytes", "Memory in use on booked GPUs."}, use.gpuMemory,
             labels);
  page.gauge({"rota_queue_idle_gpus", "GPUs that are booked, measured and under 5% busy."},
             use.idleGpu / kWhole, labels);
}

void addHostGauges(MetricsPage& page, const std::vector<std::filesystem::path>& storeFolders) {
  page.gauge({"rota_build_info", "Always 1."}, 1, {{"version", std::string(version())}});
  page.counter({"rota_process_cpu_seconds_total", "CPU time of the controller."},
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  std::int64_t mappedPages = 0;
  std::int64_t residentPages = 0;
  if (std::ifstream("/proc/self/statm") >> mappedPages >> residentPages) {
    page.gauge({"rota_process_resident_memory_bytes", "Resident memory of the controller."},
               residentPages * sysconf(_SC_PAGESIZE));
  }

  std::uintmax_t bytes = 0;
  for (const std::filesystem::path& folder : storeFolders) {
    bytes += bytesOfFilesIn(folder);
  }
  page.gauge({"rota_store_bytes", "Size of the log, the archive and the snapshots."}, bytes);
  std::error_code error;
  if (const auto disk = std::filesystem::space(storeFolders.front(), error); !error) {
    page.gauge({"rota_disk_size_bytes", "Size of the store's file system."}, disk.capacity);
    page.gauge({"rota_disk_free_bytes", "Room left on the store's file system."}, disk.available);
  }
}

}  // namespace rota
