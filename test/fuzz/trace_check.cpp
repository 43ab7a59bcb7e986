#include <algorithm>

#include "plugins/formats/text.h"
#include "plugins/formats/traces/job_trace.h"
#include "plugins/formats/traces/packing_trace.h"
#include "test/fuzz/checks.h"

namespace rota::fuzz {
namespace {

bool checkJobTrace(const TraceFile& file, std::string_view input) {
  const auto trace = readOrRefused(file.name, input, [&] { return readJobTrace(file); });
  if (!trace) {
    return false;
  }
  require(!trace->jobs.empty(), "a trace has a job");
  require(trace->jobs.size() + trace->leftOut <= file.lines.size(), "each job has a line");
  require(std::ranges::is_sorted(trace->jobs, {}, &TracedJob::submitted), "jobs are in order");
  require(trace->clusterSize.value_or(1) > 0, "a cluster has a size");
  for (const TracedJob& job : trace->jobs) {
    require(job.submitted >= 0 && job.duration >= 0, "no time is negative");
    require(job.size > 0, "a job has a size");
    require(job.timeLimit.value_or(1) > 0, "a time limit is above zero");
  }
  return true;
}

bool checkResourceList(std::vector<Resources> (*read)(const TraceFile&), const TraceFile& file,
                       std::string_view input) {
  const auto list = readOrRefused(file.name, input, [&] { return read(file); });
  if (!list) {
    return false;
  }
  require(!list->empty() && list->size() < file.lines.size(), "each entry has a line");
  for (const Resources& entry : *list) {
    require(entry.cpu >= 0 && entry.memory >= 0 && entry.gpu >= 0, "no amount is negative");
    require(entry.gpu < kWhole || entry.gpu % kWhole == 0, "GPUs are whole, or a part of one");
  }
  return true;
}

}  // namespace

bool checkTrace(std::string_view input) {
  auto file = readOrRefused("input.csv", input, [&] { return TraceFile("input.csv", input); });
  if (!file) {
    return false;
  }
  const std::string fromWindows = concat("\xef\xbb\xbf", joined(file->lines, "\r\n"));
  require(TraceFile("input.csv", fromWindows).lines == file->lines,
          "a BOM and CRLF change no line");
  bool accepted = checkJobTrace(*file, input);
  accepted |= checkResourceList(readNodeList, *file, input);
  accepted |= checkResourceList(readPodList, *file, input);
  file->name = "input.swf";
  return checkJobTrace(*file, input) || accepted;
}

}  // namespace rota::fuzz
