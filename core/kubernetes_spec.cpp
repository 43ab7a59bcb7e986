#include "core/kubernetes_spec.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/kubernetes.h"
#include "core/leave.h"
#include "core/pod_names.h"
#include "core/wording.h"

namespace rota {
namespace {

using namespace checking;

constexpr std::uint32_t kHighestId = INT32_MAX;

void resolveTolerations(std::vector<Taint>& tolerations, const Path& field) {
  constexpr std::size_t kMost = 64;
  static constexpr std::array<std::string_view, 3> kEffects{"NoSchedule", "PreferNoSchedule",
                                                            "NoExecute"};
  if (tolerations.size() > kMost) {
    reject(field, concat("has more than ", kMost, " entries"));
  }
  for (const auto& [key, value, effect] : tolerations) {
    checkText(key, kMaxName, field);
    checkText(value, kMaxName, field);
    if ((!key.empty() && !isWord(key, "-_./")) || (!value.empty() && !isWord(value, "-_."))) {
      reject(field, "a key or a value has only ASCII letters, digits and -_. and a key also /");
    }
    if (!effect.empty() && std::ranges::count(kEffects, effect) == 0) {
      reject(field, "an effect is one of " + joined(kEffects));
    }
    if (key.empty() && !value.empty()) {
      reject(field, "a value needs a key");
    }
  }
  std::ranges::sort(tolerations);
  tolerations.erase(std::unique(tolerations.begin(), tolerations.end()), tolerations.end());
}

void checkNameIfGiven(const std::string& name, const Path& field) {
  if (!name.empty()) {
    checkName(name, field);
  }
}

void checkId(std::optional<std::uint32_t> id, const Path& field) {
  if (id > kHighestId) {
    reject(field, concat("must be at most ", kHighestId));
  }
}

void checkImages(const JobSpec& spec) {
  if (hasImage(spec) && !spec.directory.empty() && !spec.directory.starts_with('/')) {
    reject({"directory"}, "must be an absolute path in a job with an image: it is the image's");
  }
  std::set<std::string> names;
  for (const Role& role : spec.roles) {
    const Path field{"roles", role.name};
    if (role.image.empty() == hasImage(spec)) {
      reject(field / "image",
             "all roles of a job have an image, or none has: it runs on Kubernetes or on hosts");
    }
    if (!hasImage(spec)) {
      continue;
    }
    if (resourcesOf(role).gpu % kWhole != 0) {
      reject(field / "resources" / "gpu",
             "must be a whole number in a job with an image: Kubernetes shares no GPU");
    }
    if (!names.insert(dnsNameOfRole(role.name)).second) {
      reject(field,
             "differs from another role only in case, - or _, which Kubernetes' names do not");
    }
  }
}

void resolveGroup(KubernetesOptions& options, const JobSpec& spec, const Path& field) {
  if (options.minMember > gangSize(spec)) {
    reject(field / "minMember", concat("must be from 1 to the gang's ", gangSize(spec), " pods"));
  }
  if (options.minResources) {
    const Path least = field / "minResources";
    checkAmount(options.minResources->cpu, least / "cpu");
    checkAmount(options.minResources->memory, least / "memory");
    checkAmount(options.minResources->gpu, least / "gpu");
    resolveCustom(options.minResources->custom, least);
  }
  checkNameIfGiven(options.schedulerQueue, field / "schedulerQueue");
  checkNameIfGiven(options.priorityClass, field / "priorityClass");
  checkDuration(options.scheduleTimeout.value_or(0), 0, field / "scheduleTimeout");
}

}  // namespace

void resolveKubernetes(JobSpec& spec) {
  checkImages(spec);
  if (kubernetesOf(spec) == KubernetesOptions()) {
    spec.kubernetes = {};
    return;
  }
  const Path field{"kubernetes"};
  KubernetesOptions& options = spec.kubernetes.edit();
  checkId(options.runAsUser, field / "runAsUser");
  resolveNames(options.pullSecrets, field / "pullSecrets");
  resolveTolerations(options.tolerations, field / "tolerations");
  checkText(options.sshAuthMountPath, kMaxPath, field / "sshAuthMountPath");
  if (!options.sshAuthMountPath.empty() && !options.sshAuthMountPath.starts_with('/')) {
    reject(field / "sshAuthMountPath", "must be an absolute path");
  }
  resolveGroup(options, spec, field);
}

void resolveKubernetes(KubernetesRules& rules, const Path& field) {
  static constexpr std::array kPlacements{placement::kRota, placement::kKubeScheduler,
                                          placement::kVolcano, placement::kSchedulerPlugins,
                                          placement::kKueue};
  if (std::ranges::count(kPlacements, rules.placement) == 0) {
    reject(field / "placement", "must be one of " + joined(kPlacements));
  }
  if (rules.placement == placement::kKueue && rules.schedulerQueue.empty()) {
    reject(field / "placement", "kueue needs `schedulerQueue`, the name of a LocalQueue");
  }
  if (rules.maxPending == 0) {
    reject(field / "maxPending", "must be at least 1");
  }
  checkNameIfGiven(rules.schedulerName, field / "schedulerName");
  checkNameIfGiven(rules.schedulerQueue, field / "schedulerQueue");
  checkNameIfGiven(rules.priorityClass, field / "priorityClass");
  for (const std::string& word : rules.allow) {
    checkText(word, kMaxName, field / "allow");
    if (const auto problem = problemWithLeave(word)) {
      reject(field / "allow", *problem);
    }
  }
  std::ranges::sort(rules.allow);
  resolveNames(rules.pullSecrets, field / "pullSecrets");
  resolveTolerations(rules.tolerations, field / "tolerations");
}

void resolveKubernetes(KubernetesConfig& config) {
  const Path field{"kubernetes"};
  checkText(config.toolsImage, 4 * kMaxName, field / "toolsImage");
  for (const auto& [name, uid, gid] : config.accounts) {
    const Path account = field / "accounts" / name.substr(0, kMaxName);
    checkName(name, account);
    if (!uid) {
      reject(account, "needs a uid");
    }
    checkId(uid, account / "uid");
    checkId(gid, account / "gid");
  }
  std::ranges::sort(config.accounts, {}, &PodAccount::name);
  checkId(config.defaultUid, field / "defaultUid");
  resolveLabels(config.nodeSelector, field / "nodeSelector");
  checkName(config.gpuResource, field / "gpuResource");
  checkName(config.gpuTypeLabel, field / "gpuTypeLabel");
  checkName(config.clusterDomain, field / "clusterDomain");
  checkNameIfGiven(config.storeDriver, field / "storeDriver");
}

}  // namespace rota
