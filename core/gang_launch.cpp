#include "core/gang_launch.h"

#include <algorithm>

#include "core/endpoint_spec.h"
#include "core/image_groups.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/leave.h"
#include "core/mounts.h"
#include "core/references.h"
#include "core/scheduler/ask.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

std::string hostfileOf(const State& state, const Job& job, const Gang& gang) {
  std::string text;
  for (const Pod& pod : gang.pods) {
    text += addressOf(state, job, gang, pod) + "\n";
  }
  return text;
}

std::vector<std::string> gpuProductsOf(const Cluster& cluster, const std::string& type) {
  std::set<std::string> products;
  for (const auto& [name, node] : cluster.nodes) {
    const std::vector<Gpu>& gpus = node.info.gpus;
    if (node.info.kubernetes && !gpus.empty() && isGpuOfType(gpus.front().type, type)) {
      products.insert(gpus.front().type);
    }
  }
  return {products.begin(), products.end()};
}

/// A variable that is merely inherited would not be there on Kubernetes.
void expandCommand(PodSetup& setup, const Inherited& inherited) {
  std::map<std::string, std::string> known = setup.env;
  for (const auto& [name, value] : inherited.env) {
    if (!setup.given.contains(name) && known.contains(name) && known.at(name) == value) {
      known.erase(name);
    }
  }
  for (std::string& argument : setup.command) {
    argument = expandReferences(argument, known);
  }
}

void replaceAll(std::string& text, std::string_view mark, const std::string& value) {
  for (auto at = text.find(mark); at != std::string::npos;
       at = text.find(mark, at + value.size())) {
    text.replace(at, mark.size(), value);
  }
}

}  // namespace

GangLaunch::GangLaunch(const State& state, const Job& job, const Gang& gang, Secrets secrets,
                       const Framework* framework)
    : job_(job),
      gang_(gang),
      storage_(state.queue(specOf(job).queue).rules.storage),
      secrets_(std::move(secrets)),
      framework_(framework),
      placed_{job.id,
              specOf(job),
              job.submission->owner,
              hasImage(specOf(job)) ? specOf(job).directory : job.submission->directory,
              job.submittedAt,
              gang.task,
              gang.attempt,
              {}},
      hostfile_(hostfileOf(state, job, gang)) {
  for (std::size_t rank = 0; framework != nullptr && rank < gang.pods.size(); ++rank) {
    const Pod& pod = gang.pods[rank];
    placed_.pods.push_back({roleNamed(specOf(job), pod.role), pod.index,
                            podName(pod.role, pod.index), addressOf(state, job, gang, pod),
                            pod.booking});
  }
  if (hasImage(specOf(job))) {
    const Shared<JobSpec> spec(specOf(job));
    for (const Role& role : spec->roles) {
      containers_.emplace(role.name, containerOf(state.cluster, spec, role));
    }
  }
}

ContainerLaunch GangLaunch::containerOf(const Cluster& cluster, const Shared<JobSpec>& spec,
                                        const Role& role) const {
  const QueueRules& rules = cluster.queues.at(spec->queue).rules;
  ContainerLaunch container{.home = cluster.home,
                            .spec = spec,
                            .gpuType = rules.gpuType.empty() ? role.gpuType : rules.gpuType,
                            .tolerations = tolerationsOf(cluster, *spec),
                            .rules = rules.kubernetes,
                            .config = cluster.kubernetes};
  // A pod reaches what lies below an allowed host path through that path.
  for (const std::string& root : rules.storage.allowMounts.hostPaths) {
    container.rules.allow.push_back(concat(leave::kHostPath, root));
  }
  if (!canHaveStrictGroups(cluster, gang_)) {
    container.rules.allow.emplace_back(kImageGroups);
  }
  const auto given = std::ranges::find(secrets_.given.roles, role.name, &RoleEnvironment::role);
  if (given != secrets_.given.roles.end()) {
    container.podTemplate = given->podTemplate;
  }
  if (gang_.delegated) {
    container.group = groupOf(*spec, role);
    if (resourcesOf(role).gpu > 0 && !container.gpuType.empty()) {
      container.gpuProducts = gpuProductsOf(cluster, container.gpuType);
    }
  }
  return container;
}

Launch GangLaunch::ofPod(std::uint32_t rank) const {
  const JobSpec& spec = specOf(job_);
  const Pod& pod = gang_.pods.at(rank);
  const Role& role = roleNamed(spec, pod.role);
  auto [mounts, missingVolume] = mountsOf(spec, storage_, role.name);
  for (PodMount& mount : mounts) {
    replaceAll(mount.subPath, "{job}", concat(job_.id));
    replaceAll(mount.subPath, "{user}", job_.submission->owner);
  }
  PodSetup setup{.command = role.command, .mounts = std::move(mounts)};
  addGivenVariables(pod, setup);
  addOwnVariables(rank, setup);
  if (framework_ != nullptr) {
    framework_->prepare(placed_, rank, setup);
    std::ranges::stable_sort(setup.mounts, {}, &PodMount::path);
  }
  if (role.expand && !hasImage(spec)) {
    expandCommand(setup, secrets_.inherited);
  }

  Launch launch{.key = keyOf(job_.id, gang_, pod),
                .booking = pod.booking,
                .owner = job_.submission->owner,
                .command = std::move(setup.command),
                .directory = job_.submission->directory,
                .umask = secrets_.inherited.umask,
                .hostfile = hostfile_,
                .timeLimit = spec.timeLimit,
                .stop = spec.stop,
                .timeWarning = spec.timeWarning,
                .stallLimit = spec.stallLimit,
                .files = std::move(setup.files),
                .nodeEnv = std::move(setup.nodeEnv),
                .input = pod.index == 0 && &role == &leadRole(spec) ? spec.input : InputKind::none,
                .mounts = std::move(setup.mounts),
                .stageIn = spec.stageIn,
                .stageOut = spec.stageOut};
  launch.env.reserve(setup.env.size());
  for (auto& [name, value] : setup.env) {
    launch.env.push_back({name, std::move(value)});
  }
  if (isPool(job_)) {
    launch.worker = true;
    launch.booking.resources.cpu = kWhole;  // Its cgroup's share is set once, for all bookings.
  }
  if (hasImage(spec)) {
    launch.container = containers_.at(role.name);
  }
  addSecrets(launch);
  if (!missingVolume.empty()) {
    launch.problem =
        concat("queue ", spec.queue, " no longer has the volume \"", missingVolume, "\"");
  } else if (framework_ == nullptr && !spec.framework.empty()) {
    launch.problem = concat("this controller does not know the framework ", spec.framework);
  }
  return launch;
}

void GangLaunch::addSecrets(Launch& launch) const {
  std::set<std::string> names = secretsNamedBy(specOf(job_));
  for (const PodMount& mount : launch.mounts) {
    if (mount.store.starts_with(kSharedPrefix)) {
      names.insert(mount.store.substr(0, mount.store.find(':')));
    }
  }
  const std::vector<StoreSecret>& given = secrets_.given.secrets;
  for (const std::string& name : names) {
    const bool shared = name.starts_with(kSharedPrefix);
    const std::string stored = name.substr(shared ? kSharedPrefix.size() : 0);
    if (const auto own = std::ranges::find(given, name, &StoreSecret::name); own != given.end()) {
      launch.secrets.push_back(*own);
    } else if (auto secret =
                   secrets_.store(storeSecretReference(shared ? "" : launch.owner, stored))) {
      launch.secrets.push_back({name, std::move(secret->settings)});
    } else {
      launch.problem = concat("there is no ", shared ? "shared " : "", "secret \"", stored, "\"");
    }
  }
}

void GangLaunch::addGivenVariables(const Pod& pod, PodSetup& setup) const {
  for (const auto& [name, value] : secrets_.inherited.env) {
    setup.env[name] = value;
  }
  // The submitter's would be wrong for a job with a directory of its own.
  if (setup.env.contains("PWD") && !specOf(job_).directory.empty()) {
    setup.env["PWD"] = job_.submission->directory;
  }
  const auto overlay = [&setup](const std::vector<Variable>& variables) {
    for (const auto& [name, value] : variables) {
      setup.env[name] = value;
      setup.given.insert(name);
    }
  };
  overlay(secrets_.ofQueue.env);
  if (gang_.pods.size() > 1) {
    overlay(secrets_.ofQueue.multiPodEnv);
  }
  overlay(secrets_.given.env);
  for (const RoleEnvironment& ofRole : secrets_.given.roles) {
    if (ofRole.role == pod.role) {
      overlay(ofRole.env);
    }
  }
}

void GangLaunch::addOwnVariables(std::uint32_t rank, PodSetup& setup) const {
  const Pod& pod = gang_.pods.at(rank);
  auto& env = setup.env;
  // A job that is submitted from inside a pod inherits that pod's.
  for (const char* name : {"ROTA_TASK", "ROTA_HOSTFILE", "ROTA_STOP_FILE"}) {
    env.erase(name);
  }
  if (specOf(job_).array) {
    env["ROTA_TASK"] = concat(gang_.task);
  }
  std::erase_if(env, [](const auto& entry) {
    return entry.first.starts_with("ROTA_ENDED_") || entry.first.starts_with("ROTA_PORT_");
  });
  if (const auto& ended = job_.submission->onEndOf) {
    env["ROTA_ENDED_JOB_ID"] = concat(ended->id);
    env["ROTA_ENDED_NAME"] = ended->name;
    env["ROTA_ENDED_STATE"] = nameOf(ended->state);
    env["ROTA_ENDED_REASON"] = nameOf(ended->reason);
    env["ROTA_ENDED_EXIT_CODE"] = ended->exitCode ? concat(*ended->exitCode) : "";
  }
  env["ROTA_JOB_ID"] = concat(job_.id);
  env["ROTA_ROLE"] = pod.role;
  env["ROTA_INDEX"] = concat(pod.index);
  env["ROTA_ATTEMPT"] = concat(gang_.attempt);
  env["ROTA_NODE"] = pod.booking.node;
  env["ROTA_QUEUE"] = specOf(job_).queue;
  env["ROTA_USER"] = job_.submission->owner;
  env["ROTA_RANK"] = concat(rank);
  env["ROTA_WORLD_SIZE"] = concat(gang_.pods.size());
  env["CUDA_VISIBLE_DEVICES"] = joined(pod.booking.gpus, ",");
  if (hasImage(specOf(job_)) && pod.booking.resources.gpu > 0) {
    env.erase("CUDA_VISIBLE_DEVICES");  // The device plugin chooses.
  }
  // CUDA's default order is fastest first, and the node numbers its devices by bus.
  env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  for (const BookedPort& port : pod.booking.ports) {
    env[portVariable(port.name)] = concat(port.number);
  }
}

}  // namespace rota
