#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/preparing.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

void shapeJax(JobSpec& spec) {
  allowSettings(spec);
  refuseService(spec);
  arrangeRoles(spec, {kWorker});
  requireLead(spec, {kWorker});
  addPort(spec.roles.front(), kRendezvous);
}

void prepareJax(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  const PlacedPod& first = job.pods.front();
  if (rank >= first.role.replicas) {
    return;
  }
  pod.setUnlessGiven("PYTHONUNBUFFERED", "1");
  pod.env["COORDINATOR_ADDRESS"] = first.address;
  pod.env["COORDINATOR_PORT"] = concat(first.port(kRendezvous));
  pod.env["JAX_COORDINATOR_ADDRESS"] = hostAndPort(first.address, first.port(kRendezvous));
  pod.env["NUM_PROCESSES"] = concat(first.role.replicas);
  pod.env["PROCESS_ID"] = concat(rank);
}

}  // namespace

Framework jax() { return {"jax", shapeJax, prepareJax}; }

}  // namespace rota::frameworks
