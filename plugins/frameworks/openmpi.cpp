#include <algorithm>

#include "core/kubernetes.h"
#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/shaping.h"
#include "plugins/frameworks/ssh_launch.h"

namespace rota::frameworks {
namespace {

/// Open MPI names its files after the host and the job, so two daemons on a host would share them.
void separateFiles(const PlacedJob& job, const PlacedPod& self, PodSetup& pod) {
  pointAt(pod, "OMPI_MCA_orte_tmpdir_base", "tmp");
  pointAt(pod, "PRTE_MCA_prte_tmpdir_base", "tmp");
  if (std::ranges::any_of(hostsOf(job), [&self](const Host& host) {
        return &host.pod != &self && shareHost(host.pod, self);
      })) {
    pointAt(pod, "OMPI_MCA_btl_vader_backing_directory", "tmp");
  }
}

/// Open MPI repeats its settings in each daemon's command, and a shell there expands them. The
/// script takes out those that name this pod's files, which no other pod needs. It also ignores
/// the time warning, which mpirun forwards, and which must not end the logins.
void addOrteSsh(const PlacedJob& job, PodSetup& pod) {
  addScript(pod, "rota-orte-ssh", ignoreWarning(job) + R"sh(left=$#
while [ "$left" -gt 0 ]; do
  case $1 in -*mca)
    case $3 in *"${0%/bin/*}"/* | *ROTA_MPI_SSH*) shift 3; left=$((left - 3)); continue ;; esac
  esac
  set -- "$@" "$1"
  shift
  left=$((left - 1))
done
exec "${0%/*}/ssh" -x "$@"
)sh");
  // By its path, since a login shell replaces the PATH. Open MPI would split that path at spaces
  // and colons, so it comes from a variable.
  pointAt(pod, "ROTA_MPI_SSH", "bin/rota-orte-ssh");
  for (const char* agent : {"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent"}) {
    pod.setUnlessGiven(agent, R"(/bin/sh -c exec${IFS}"$ROTA_MPI_SSH"${IFS}"$@" sh)");
  }
}

void prepareOpenMpi(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  // mpirun hands every OMPI_MCA_ variable of the launcher's to all ranks.
  for (const char* ofWorker : {"OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base",
                               "OMPI_MCA_btl_vader_backing_directory"}) {
    dropInherited(pod, ofWorker);
  }
  if (replicasOf(job.spec, kWorker) > 0 && !bringsSsh(job)) {
    addOrteSsh(job, pod);
  }
  if (!prepareMpi(job, rank, pod,
                  {"OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"},
                  " slots=")) {
    separateFiles(job, job.pods[rank], pod);
    return;
  }
  // For mpirun's own files, as it does not pass this one on.
  pointAt(pod, "TMPDIR", "tmp");
  pod.setUnlessGiven("OMPI_MCA_plm_rsh_args", kPatientSsh);
  pod.setUnlessGiven("PRTE_MCA_plm_ssh_args", kPatientSsh);
  pod.setUnlessGiven("OMPI_MCA_orte_set_default_slots", concat(hostsOf(job).back().slots));
  pod.setUnlessGiven("OMPI_MCA_orte_keep_fqdn_hostnames", "true");
  // Only ssh knows the pods' names.
  pod.setUnlessGiven("OMPI_MCA_if_base_do_not_resolve", "1");
  // Each pod on a host would bind its ranks to that host's first cores.
  pod.setUnlessGiven("OMPI_MCA_hwloc_base_binding_policy", "none");
  pod.setUnlessGiven("PRTE_MCA_hwloc_default_binding_policy", "none");
  if (isOnLoopback(job)) {
    // Open MPI shuns loopback, and the host may have no other network. It also refuses a list of
    // interfaces to exclude beside one to include, which the command may have.
    wrapPrograms(pod, {"mpirun", "mpiexec"}, R"sh(case "$* $(env)" in
  *btl_tcp_if_*) ;;
  *) export OMPI_MCA_btl_tcp_if_exclude=sppp ;;
esac
exec "$program" "$@"
)sh");
  }
  // A pod on Kubernetes may be root, whoever owns it.
  if (job.owner == "root" || hasImage(job.spec)) {
    pod.setUnlessGiven("OMPI_ALLOW_RUN_AS_ROOT", "1");
    pod.setUnlessGiven("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
  }
}

}  // namespace

Framework openMpi() { return {"openmpi", shapeSshLaunch, prepareOpenMpi}; }

}  // namespace rota::frameworks
