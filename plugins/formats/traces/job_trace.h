#pragma once

// Jobs that another cluster ran. docs/what-if.md describes the formats.

#include "core/record.h"
#include "plugins/formats/traces/sheet.h"

namespace rota {

struct TracedJob {
  Micros submitted = 0;
  Micros duration = 0;
  std::int64_t size = 0;  // Whole GPUs or CPUs.
  std::string user{};
  std::optional<Micros> timeLimit{};
  bool operator==(const TracedJob&) const = default;
};

struct JobTrace {
  std::vector<TracedJob> jobs{};  // By submission, and then as in the file.
  bool countsCpus = false;
  std::optional<std::int64_t> clusterSize{};

  /// Jobs that never ran, or whose size is unknown.
  std::size_t leftOut = 0;
};

/// CSV or the Standard Workload Format. Throws FileError.
JobTrace readJobTrace(const TraceFile& file);

}  // namespace rota
