#include "plugins/formats/traces/packing_trace.h"

namespace rota {
namespace {

constexpr std::int64_t kMostMilliCpus = 1'000'000'000;
constexpr std::int64_t kMostMebibytes = 1'000'000'000;
constexpr std::int64_t kMostListedGpus = 1024;

Resources cpuAndMemoryOf(const Sheet& sheet) {
  return {sheet.count(sheet.column("cpu_milli"), kMostMilliCpus),
          sheet.count(sheet.column("memory_mib"), kMostMebibytes) << 20};
}

}  // namespace

std::vector<Resources> readNodeList(const TraceFile& file) {
  Sheet sheet(file, {"cpu_milli", "memory_mib", "gpu"});
  std::vector<Resources> nodes;
  while (sheet.next()) {
    nodes.push_back(cpuAndMemoryOf(sheet));
    nodes.back().gpu = sheet.count(sheet.column("gpu"), kMostListedGpus) * kWhole;
  }
  return nodes;
}

std::vector<Resources> readPodList(const TraceFile& file) {
  Sheet sheet(file, {"cpu_milli", "memory_mib", "num_gpu", "gpu_milli"});
  const auto models = sheet.find("gpu_spec");
  std::vector<Resources> pods;
  while (sheet.next()) {
    const std::int64_t gpus = sheet.count(sheet.column("num_gpu"), kMostListedGpus);
    const std::int64_t each = sheet.count(sheet.column("gpu_milli"), kWhole);
    if (gpus > 1 && each < kWhole) {
      sheet.refuse(sheet.column("gpu_milli"), "must be 1000 for a pod with several GPUs");
    }
    if (models && !sheet.text(*models).empty()) {
      sheet.refuse(*models, "names GPU models, which the experiment does not tell apart",
                   "Empty the column to let every pod use any GPU.");
    }
    pods.push_back(cpuAndMemoryOf(sheet));
    pods.back().gpu = gpus * each;
  }
  return pods;
}

}  // namespace rota
