// An Indexed batch/v1 Job.

#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

void shapeIndexed(JobSpec& spec) { allowSettings(spec); }

void prepareIndexed(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  pod.env["JOB_COMPLETION_INDEX"] = concat(job.spec.array ? job.task : job.pods.at(rank).index);
}

}  // namespace

Framework indexed() { return {"indexed", shapeIndexed, prepareIndexed}; }

}  // namespace rota::frameworks
