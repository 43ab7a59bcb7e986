#include <algorithm>

#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/shaping.h"
#include "plugins/frameworks/ssh_launch.h"

namespace rota::frameworks {
namespace {

void shapeDeepspeed(JobSpec& spec) {
  shapeSshLaunch(spec);
  if (findRole(spec, kWorker) == nullptr) {
    checking::reject({"roles"}, "deepspeed needs the role worker beside its launcher");
  }
  const MpiOptions settings = settingsIn(spec.mpi);
  for (const std::string& name : {kLauncher, kWorker}) {
    const std::uint32_t gpus = gpusOf(*findRole(spec, name));
    if ((name == kWorker || settings.launcherAsWorker) && gpus != 0 && settings.slots > gpus) {
      checking::reject({"mpi", "slots"}, concat("is more than the ", counted(gpus, "GPU"), " of a ",
                                                name, ", and DeepSpeed gives each slot one"));
    }
  }
  addPort(*findRole(spec, settings.launcherAsWorker ? kLauncher : kWorker), kRendezvous);
}

/// DeepSpeed makes CUDA_VISIBLE_DEVICES of its slots' numbers, so they have to be the pod's GPUs.
std::vector<std::uint32_t> slotNumbers(const Host& host) {
  const std::vector<std::uint32_t>& gpus = host.pod.booking.gpus;
  std::vector<std::uint32_t> numbers;
  numbers.reserve(host.slots);
  for (std::uint32_t slot = 0; slot < host.slots; ++slot) {
    numbers.push_back(slot < gpus.size() ? gpus[slot] : slot);
  }
  return numbers;
}

void prepareDeepspeed(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  pod.setUnlessGiven("PYTHONUNBUFFERED", "1");
  if (isOnLoopback(job)) {
    pod.setUnlessGiven("GLOO_SOCKET_IFNAME", "lo");
  }
  if (job.pods.at(rank).role.name != kLauncher) {
    shieldIfIdle(job, pod);
    return;
  }
  const std::vector<Host> hosts = hostsOf(job);
  std::string hostfile;
  std::vector<std::string> included;
  bool skipsSlots = false;
  for (const Host& host : hosts) {
    const std::vector<std::uint32_t> numbers = slotNumbers(host);
    const std::uint32_t count = std::ranges::max(numbers) + 1;
    hostfile += concat(host.name, " slots=", count, "\n");
    included.push_back(concat(host.name, ":", joined(numbers, ",")));
    skipsSlots = skipsSlots || count != host.slots;
  }
  pod.files.push_back({"deepspeed/hostfile", std::move(hostfile)});
  pod.setUnlessGiven("PDSH_SSH_ARGS_APPEND", kPatientSsh);
  // DeepSpeed reads none of these from variables. The command's own flags come later, and win.
  const PlacedPod& first = hosts.front().pod;
  wrapPrograms(pod, {"deepspeed", "ds"},
               concat(R"(exec "$program" --hostfile="$folder/deepspeed/hostfile" --force_multi )",
                      "--no_ssh_check --master_addr=", shellWord(first.address),
                      " --master_port=", first.port(kRendezvous),
                      skipsSlots ? " --include=" + joined(included, "@") : "", " \"$@\"\n"));
}

}  // namespace

Framework deepspeed() { return {"deepspeed", shapeDeepspeed, prepareDeepspeed}; }

}  // namespace rota::frameworks
