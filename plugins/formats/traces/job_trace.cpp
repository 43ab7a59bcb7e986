#include "plugins/formats/traces/job_trace.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <sstream>

#include "plugins/formats/document.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

/// Room for seconds since 1970, and far from overflow in microseconds.
constexpr std::int64_t kMostSeconds = 10'000'000'000;
constexpr std::int64_t kLargestJob = 100'000'000;

constexpr std::size_t kSwfFields = 18;

Micros microsOf(double seconds) { return std::llround(seconds * kSecond); }

std::optional<Micros> limitOf(double seconds) {
  return seconds > 0 ? std::optional(std::max<Micros>(microsOf(seconds), 1)) : std::nullopt;
}

JobTrace readCsvTrace(const TraceFile& file) {
  Sheet sheet(file, {"submission_time", "duration", "num_gpu"});
  const auto submitted = sheet.column("submission_time");
  const auto duration = sheet.column("duration");
  const auto gpus = sheet.column("num_gpu");
  const auto user = sheet.find("user");
  const auto limit = sheet.find("time_limit");
  JobTrace trace;
  while (sheet.next()) {
    TracedJob job{microsOf(sheet.number(submitted, kMostSeconds)),
                  microsOf(sheet.number(duration, kMostSeconds)), sheet.count(gpus, kLargestJob),
                  user ? sheet.text(*user) : ""};
    if (limit && !sheet.text(*limit).empty()) {
      job.timeLimit = limitOf(sheet.number(*limit, kMostSeconds));
    }
    trace.jobs.push_back(std::move(job));
  }
  return trace;
}

std::vector<std::string> swfFieldsOf(const std::string& line) {
  std::istringstream words(line.substr(0, line.find(';')));
  return {std::istream_iterator<std::string>(words), {}};
}

bool isSwf(const TraceFile& file) {
  for (const std::string& line : file.lines) {
    if (const auto fields = swfFieldsOf(line); !fields.empty()) {
      return lowered(file.name).ends_with(".swf") ||
             (fields.size() == kSwfFields && plainNumber(fields[0]));
    }
  }
  return false;
}

TracedJob swfJobOf(const TraceFile& file, std::size_t line,
                   const std::vector<std::string>& fields) {
  if (fields.size() != kSwfFields) {
    file.refuse(line, concat("this line has ", counted(fields.size(), "field")),
                "A job in the Standard Workload Format is 18 numbers, with spaces between them.");
  }
  // Fields count from 1, as in the format's definition. -1 stands for an unknown value.
  const auto field = [&](std::size_t number, std::int64_t least, std::int64_t most) {
    const auto value = plainNumber(fields[number - 1]);
    if (!value || *value < static_cast<double>(least) || *value > static_cast<double>(most)) {
      file.refuse(line, concat("field ", number, ": ", inQuotes(fields[number - 1]),
                               " is not a plain number from ", least, " to ", most));
    }
    return *value;
  };
  const double allocated = field(5, -1, kLargestJob);
  // A job that was swapped out has a line for each part, besides the one that sums them up.
  const double status = field(11, -1, kLargestJob);
  const bool isPart = status >= 2 && status <= 4;
  return {microsOf(field(2, 0, kMostSeconds)), isPart ? -1 : microsOf(field(4, -1, kMostSeconds)),
          std::llround(allocated > 0 ? allocated : field(8, -1, kLargestJob)), fields[11],
          limitOf(field(9, -1, kMostSeconds))};
}

JobTrace readSwfTrace(const TraceFile& file) {
  JobTrace trace{.countsCpus = true};
  for (std::size_t line = 0; line < file.lines.size(); ++line) {
    const std::string& text = file.lines[line];
    if (const auto fields = swfFieldsOf(text); !fields.empty()) {
      trace.jobs.push_back(swfJobOf(file, line, fields));
    } else if (const auto parts = split(std::string_view(text).substr(text.find(';') + 1), ':');
               parts.size() == 2 && trimmed(parts[0]) == "MaxProcs") {
      if (const auto size = plainNumber(trimmed(parts[1])); size >= 1 && size <= kLargestJob) {
        trace.clusterSize = std::llround(*size);
      }
    }
  }
  return trace;
}

}  // namespace

JobTrace readJobTrace(const TraceFile& file) {
  JobTrace trace = isSwf(file) ? readSwfTrace(file) : readCsvTrace(file);
  trace.leftOut =
      std::erase_if(trace.jobs, [](const auto& job) { return job.duration < 0 || job.size <= 0; });
  if (trace.jobs.empty()) {
    throw FileError(file.name + " has no job with a size and a duration", "");
  }
  std::ranges::stable_sort(trace.jobs, {}, &TracedJob::submitted);
  return trace;
}

}  // namespace rota
