#include "plugins/frameworks/hydra.h"

#include "core/wording.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {

void addHydraSsh(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  addScript(pod, kHydraSsh,
            concat(ignoreWarning(job), "address=", shellWord(job.pods.at(rank).address), R"sh(
previous=
for word; do
  shift
  case $previous in
    --control-port) word=$address:${word##*:} ;;
    --upstream-host) word=$address ;;
  esac
  set -- "$@" "$word"
  previous=$word
done
exec "${0%/*}/ssh" "$@"
)sh"));
}

std::string forgetLauncher(const PlacedJob& job, const PodSetup& pod) {
  if (replicasOf(job.spec, kWorker) == 0) {
    return "";
  }
  std::string script =
      "unset CUDA_VISIBLE_DEVICES NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES K_MPI_JOB_ROLE "
      "ROTA_ROLE ROTA_INDEX ROTA_RANK ROTA_NODE ROTA_HOSTFILE ROTA_STOP_FILE";
  for (const auto& [name, value] : pod.env) {
    if (name.starts_with("ROTA_PORT_") && checking::isWord(name, "_")) {
      script += " " + name;
    }
  }
  return script + "\n";
}

}  // namespace rota::frameworks
