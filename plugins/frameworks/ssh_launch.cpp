#include "plugins/frameworks/ssh_launch.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/wording.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

void addHostfile(const PlacedJob& job, std::string_view separator, PodSetup& pod) {
  std::string hostfile;
  for (const Host& host : hostsOf(job)) {
    hostfile += concat(host.name, separator, host.slots, "\n");
  }
  pod.files.push_back({"mpi/hostfile", std::move(hostfile)});
}

void addDiscovery(const PlacedJob& job, PodSetup& pod) {
  std::string script;
  for (const Host& host : hostsOf(job)) {
    script += concat("echo ", host.name, "\n");
  }
  if (!bringsSsh(job)) {
    addScript(pod, "discover_hosts.sh", script);
  }
  if (hasImage(job.spec)) {
    pod.files.push_back({"mpi/discover_hosts.sh", "#!/bin/sh\n" + script, true});
  }
}

}  // namespace

void shapeSshLaunch(JobSpec& spec) {
  constexpr std::uint32_t kMaxSlots = 65'535;
  allowSettings(spec, "mpi");
  refuseService(spec);
  const MpiOptions settings = settingsIn(spec.mpi);
  if (settings.slots > kMaxSlots) {
    checking::reject({"mpi", "slots"}, concat("must be from 1 to ", kMaxSlots));
  }
  if (spec.roles.size() == 1 && spec.roles[0].name == kWorker) {
    addLead(spec, kLauncher);
    Role& worker = spec.roles[1];
    worker.command.clear();
    if (settings.launcherAsWorker) {
      spec.roles[0].resources = worker.resources;
      spec.roles[0].gpuType = worker.gpuType;
    }
  }
  arrangeRoles(spec, {kLauncher, kWorker});
  requireLead(spec, {kLauncher});
  hasSingle(spec, kLauncher);
  Role* worker = findRole(spec, kWorker);
  if (worker == nullptr) {
    return;
  }
  makeIdle(*worker);
  addSsh(spec);
  Role& launcher = spec.roles.front();
  launcher.waitForSsh = true;
  if (!launcher.resources && !settings.launcherAsWorker) {
    launcher.resources = Resources{};
  }
}

bool bringsSsh(const PlacedJob& job) {
  return hasImage(job.spec) && std::ranges::any_of(job.spec.roles, &Role::ownSshd);
}

std::vector<Host> hostsOf(const PlacedJob& job) {
  const MpiOptions settings = settingsIn(job.spec.mpi);
  const auto slotsOf = [&settings](const PlacedPod& pod) {
    return settings.slots.value_or(std::max(gpusOf(pod.role), 1U));
  };
  if (replicasOf(job.spec, kWorker) == 0) {
    return {{job.pods.front(), "localhost", slotsOf(job.pods.front())}};
  }
  std::vector<Host> hosts;
  for (const PlacedPod* pod : podsOf(job, {kLauncher, kWorker})) {
    if (pod->role.name == kWorker || settings.launcherAsWorker) {
      hosts.push_back({*pod, bringsSsh(job) ? pod->address : pod->name, slotsOf(*pod)});
    }
  }
  return hosts;
}

bool prepareMpi(const PlacedJob& job, std::uint32_t rank, PodSetup& pod,
                const std::vector<std::string>& variables, std::string_view separator) {
  const Role& role = job.pods.at(rank).role;
  pod.env["K_MPI_JOB_ROLE"] = role.name;
  // In an image, every pod has /etc/mpi/hostfile.
  if (role.name == kLauncher || hasImage(job.spec)) {
    addHostfile(job, separator, pod);
  }
  if (role.name != kLauncher) {
    shieldIfIdle(job, pod);
    return false;
  }
  if (gpusOf(role) == 0) {
    pod.env["NVIDIA_VISIBLE_DEVICES"] = "";
    pod.env["NVIDIA_DRIVER_CAPABILITIES"] = "";
  }
  addDiscovery(job, pod);
  for (const std::string& variable : variables) {
    pointAt(pod, variable, "mpi/hostfile");
  }
  return true;
}

}  // namespace rota::frameworks
