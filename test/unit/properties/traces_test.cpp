// A trace means the same however it was saved.

#include <algorithm>

#include "plugins/formats/text.h"
#include "plugins/formats/traces/job_trace.h"
#include "plugins/formats/traces/packing_trace.h"
#include "test/unit/properties/seeds.h"

namespace rota::properties {
namespace {

using Row = std::vector<std::string>;

// With any separator, line ends, order of columns and quotes, and perhaps a BOM and a title.
TraceFile anySaving(std::vector<Row> rows, Random& random) {
  const std::string separator = random.among({",", ";", "\t"});
  const std::uint32_t shift = random.below(rows[0].size());
  std::string text = random.among({"", "Jobs of March\n\n"});
  for (Row& row : rows) {
    std::ranges::rotate(row, row.begin() + shift);
    for (std::string& cell : row) {
      if (cell.find_first_of(separator + "\"\n") != std::string::npos || random.oneIn(4)) {
        cell = '"' + joined(split(cell, '"'), "\"\"") + '"';
      }
    }
    text += joined(row, separator) + random.among({"\n", "\n", "\n\n"});
  }
  text = joined(split(text, '\n'), random.among({"\n", "\r\n", "\r"}));
  return {"trace.csv", random.among({"", "\ufeff"}) + text};
}

std::vector<TracedJob> anyTracedJobs(Random& random) {
  static const std::vector<std::string> kPieces{"b", " ", ",", ";", "\t", "\"", "\n", "é"};
  std::vector<TracedJob> jobs(random.between(1, 8));
  for (TracedJob& job : jobs) {
    job = {anyNumber(random, 50), anyNumber(random, 40), 1 + anyNumber(random, 20),
           "a" + anyText(random, kPieces) + "z"};
    if (random.oneIn(2)) {
      job.timeLimit = 1 + anyNumber(random, 40);
    }
  }
  return jobs;
}

TEST(AnyTrace, IsTheSameHoweverItsCsvWasSaved) {
  forSeeds(500, [](Random& random) {
    std::vector<TracedJob> jobs = anyTracedJobs(random);
    std::vector<Row> rows{{"submission_time", "Duration", "Num GPU", "user", "time_limit", "note"}};
    for (const TracedJob& job : jobs) {
      rows.push_back({withPlaces(job.submitted, 6), withPlaces(job.duration, 6), concat(job.size),
                      job.user, job.timeLimit ? withPlaces(*job.timeLimit, 6) : "", "x"});
    }
    const TraceFile file = anySaving(rows, random);
    std::ranges::stable_sort(jobs, {}, &TracedJob::submitted);
    EXPECT_EQ(readJobTrace(file).jobs, jobs) << joined(file.lines, "\n");
  });
}

TEST(AnyTrace, IsTheSameInTheStandardWorkloadFormat) {
  forSeeds(500, [](Random& random) {
    std::vector<TracedJob> jobs = anyTracedJobs(random);
    std::string text = "; MaxProcs: 64\n";
    for (TracedJob& job : jobs) {
      job.user = concat(random.below(100));
      Row fields(18, "-1");
      fields[1] = withPlaces(job.submitted, 6);
      fields[3] = withPlaces(job.duration, 6);
      fields[random.among({4, 7})] = concat(job.size);
      fields[8] = job.timeLimit ? withPlaces(*job.timeLimit, 6) : "-1";
      fields[11] = job.user;
      text += joined(fields, random.among({" ", "   ", "\t"}));
      text += random.among({"\n", "\r\n", " ; a comment\n"});
    }
    const JobTrace trace = readJobTrace({random.among({"trace.swf", "trace"}), text});
    std::ranges::stable_sort(jobs, {}, &TracedJob::submitted);
    EXPECT_EQ(trace.jobs, jobs) << text;
    EXPECT_EQ(trace.clusterSize, 64);
  });
}

TEST(AnyPodList, IsTheSameHoweverItWasSaved) {
  forSeeds(500, [](Random& random) {
    std::vector<Resources> pods(random.between(1, 8));
    std::vector<Row> rows{{"cpu_milli", "memory_mib", "num_gpu", "gpu_milli"}};
    for (Resources& pod : pods) {
      const std::int64_t gpus = random.below(4);
      const std::int64_t each = gpus > 1 ? kWhole : random.between(1, 1000);
      pod = {anyNumber(random, 29), anyNumber(random, 29) << 20, gpus * each};
      rows.push_back({concat(pod.cpu), concat(pod.memory >> 20), concat(gpus), concat(each)});
    }
    const TraceFile file = anySaving(rows, random);
    EXPECT_EQ(readPodList(file), pods) << joined(file.lines, "\n");
  });
}

}  // namespace
}  // namespace rota::properties
