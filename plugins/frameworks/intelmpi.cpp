#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/hydra.h"

namespace rota::frameworks {
namespace {

void prepareIntelMpi(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  // In a large job, workers start other workers' proxies.
  if (!bringsSsh(job)) {
    addHydraSsh(job, rank, pod);
  }
  if (!prepareMpi(job, rank, pod, {"I_MPI_HYDRA_HOST_FILE"}, ":")) {
    return;
  }
  pod.setUnlessGiven("I_MPI_HYDRA_BOOTSTRAP", "ssh");
  pod.setUnlessGiven("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", kPatientSsh);
  pod.setUnlessGiven("I_MPI_PERHOST", concat(hostsOf(job).back().slots));
  // Each pod on a host would pin its ranks to that host's first cores.
  pod.setUnlessGiven("I_MPI_PIN", "off");
  if (bringsSsh(job)) {
    return;
  }
  pod.setUnlessGiven("I_MPI_HYDRA_BOOTSTRAP_EXEC", kHydraSsh);
  // Its mpirun is a shell script, which the time warning would end.
  wrapPrograms(pod, {"mpirun", "mpiexec", "mpiexec.hydra"},
               ignoreWarning(job) + forgetLauncher(job, pod) + "exec \"$program\" \"$@\"\n");
}

}  // namespace

Framework intelMpi() { return {"intelmpi", shapeSshLaunch, prepareIntelMpi}; }

}  // namespace rota::frameworks
