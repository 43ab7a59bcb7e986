#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/hydra.h"

namespace rota::frameworks {
namespace {

void prepareMpich(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  if (!prepareMpi(job, rank, pod, {"HYDRA_HOST_FILE"}, ":")) {
    return;
  }
  pod.setUnlessGiven("HYDRA_LAUNCHER", "ssh");
  pod.setUnlessGiven("HYDRA_LAUNCH_EXTRA_ARGS", kPatientSsh);
  // The name that Hydra reads. The one above is the MPI operator's.
  pod.setUnlessGiven("HYDRA_LAUNCHER_EXTRA_ARGS", kPatientSsh);
  if (bringsSsh(job)) {
    return;
  }

  addHydraSsh(job, rank, pod);
  pod.setUnlessGiven("HYDRA_LAUNCHER_EXEC", kHydraSsh);
  std::string script = forgetLauncher(job, pod);
  if (!pod.given.contains("HYDRA_ENV")) {
    // An mpirun that gets past the script passes on nothing, so ranks keep their pods' GPUs.
    pod.env["HYDRA_ENV"] = "none";
    script += "unset HYDRA_ENV\n";
  }
  // Where Debian has both, its mpirun is Open MPI's.
  script += R"sh([ ! -x "$program.mpich" ] || program=$program.mpich
exec "$program" "$@"
)sh";
  wrapPrograms(pod, {"mpirun", "mpiexec", "mpiexec.hydra", "mpirun.mpich", "mpiexec.mpich"},
               script);
}

}  // namespace

Framework mpich() { return {"mpich", shapeSshLaunch, prepareMpich}; }

}  // namespace rota::frameworks
