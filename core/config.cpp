#include "core/config.h"

#include <algorithm>

#include "core/checking.h"
#include "core/data_spec.h"
#include "core/kubernetes_spec.h"
#include "core/mounts.h"
#include "core/node.h"
#include "core/scheduler/policy.h"
#include "core/wording.h"

namespace rota {
namespace {

using namespace checking;

constexpr std::size_t kMaxQueues = 1000;
constexpr std::size_t kMaxMessage = 4096;

/// The queue's own come later, and so win.
void inherit(Storage& storage, const Storage& cluster, const Path& field) {
  const auto prepend = [](auto& own, const auto& common) {
    own.insert(own.begin(), common.begin(), common.end());
  };
  prepend(storage.mounts, cluster.mounts);
  prepend(storage.allowMounts.hostPaths, cluster.allowMounts.hostPaths);
  prepend(storage.allowMounts.nfs, cluster.allowMounts.nfs);
  storage.allowMounts.stores = storage.allowMounts.stores || cluster.allowMounts.stores;
  for (const Volume& volume : cluster.volumes) {
    if (findVolume(storage, volume.name) == nullptr) {
      storage.volumes.push_back(volume);
    }
  }
  std::ranges::sort(storage.volumes, {}, &Volume::name);
  for (const Mount& mount : storage.mounts) {
    if (!mount.volume.empty() && !mount.optional && findVolume(storage, mount.volume) == nullptr) {
      reject(field, concat("mounts the volume \"", mount.volume, "\", which it does not have"));
    }
  }
}

void resolveQueue(QueueConfig& queue, const Storage& cluster) {
  const Path field{"queues", queue.name.substr(0, kMaxName)};
  QueueRules& rules = queue.rules;
  checkName(queue.name, field);
  resolveNames(rules.members, field / "members");
  resolveNames(rules.admins, field / "admins");
  checkAmount(rules.quota.cpu.value_or(0), field / "quota" / "cpu");
  checkAmount(rules.quota.memory.value_or(0), field / "quota" / "memory");
  checkAmount(rules.quota.gpu.value_or(0), field / "quota" / "gpu");
  resolveCustom(rules.quota.custom, field / "quota");
  checkAmount(rules.gpusPerUser.value_or(0), field / "gpusPerUser");
  checkText(rules.gpuType, kMaxName, field / "gpuType");
  if (!rules.onEnd.empty()) {
    checkCommand(rules.onEnd, field / "onEnd");
  }
  resolveVariables(queue.environment.env, field / "env");
  resolveVariables(queue.environment.multiPodEnv, field / "multiPodEnv");
  resolveStorage(rules.storage, field);
  inherit(rules.storage, cluster, field);
  resolveKubernetes(rules.kubernetes, field / "kubernetes");
}

/// The least values catch a missing unit, and months that were written as minutes.
void checkLimit(const KeepLimit& limit, const Path& field) {
  constexpr Micros kHour = 3600 * kSecond;
  constexpr std::int64_t kMebibyte = 1 << 20;
  if (limit.age.value_or(kHour) < kHour) {
    reject(field / "age", "must be at least 1h; for months and years give days, as in 90d");
  }
  if (limit.size.value_or(kMebibyte) < kMebibyte) {
    reject(field / "size", "must be at least 1Mi; give a unit, as in 20Gi");
  }
}

void resolveConfig(Config& config) {
  constexpr std::uint32_t kMostSuspicions = 100;
  if (const auto problem = problemWithPolicies(config.scheduler.policies)) {
    reject({"scheduler", "policies"}, *problem);
  }
  checkDuration(config.scheduler.fairShareHalfLife, kSecond, {"scheduler", "fairShareHalfLife"});
  if (config.scheduler.maxOvertakes == 0) {
    reject({"scheduler", "maxOvertakes"}, "must be at least 1");
  }
  if (config.quarantine.after > kMostSuspicions) {
    reject({"quarantine", "after"}, concat("must be at most ", kMostSuspicions));
  }
  checkLimit(config.retention.events, {"retention", "events"});
  checkLimit(config.retention.archive, {"retention", "archive"});
  checkLimit(config.retention.output, {"retention", "output"});
  if (config.queues.empty()) {
    config.queues.push_back({JobSpec().queue});
  }
  if (config.queues.size() > kMaxQueues) {
    reject({"queues"}, concat("names more than ", kMaxQueues, " queues"));
  }
  resolveStorage(config.storage, {});
  resolveKubernetes(config.kubernetes);
  for (QueueConfig& queue : config.queues) {
    resolveQueue(queue, config.storage);
  }
  config.storage = {};
  sortByName(config.queues, {"queues"});
}

void checkNode(const NodeInfo& info) {
  checkName(info.name, {"name"});
  if (info.kubernetes) {
    reject({"kubernetes"}, "is not for an agent's node");
  }
  // It becomes a line of each hostfile.
  if (!isWord(info.address, "-_.:%") || info.address.size() > kMaxName) {
    reject({"address"}, "must be a host's name or address");
  }
  for (const std::string* text :
       {&info.boot, &info.limits, &info.limitsProblem, &info.onlyFor, &info.healthProblem}) {
    checkText(*text, kMaxMessage, {"a text"});
  }
  checkAmount(info.capacity.cpu, {"cpu"});
  checkAmount(info.capacity.memory, {"memory"});
  if (info.capacity.gpu != std::ssize(info.gpus) * kWhole ||
      std::ranges::adjacent_find(info.gpus, std::greater_equal(), &Gpu::number) !=
          info.gpus.end()) {
    reject({"gpus"}, "must be as many as it offers, by rising number");
  }
  for (const Gpu& gpu : info.gpus) {
    checkText(gpu.type, kMaxName, {"gpus"});
  }
  for (const auto* texts : {&info.features, &info.hostPaths}) {
    for (const std::string& text : *texts) {
      checkText(text, kMaxMessage, {"features and host paths"});
    }
  }
  if (info.ports.count > 0 &&
      (info.ports.first == 0 || info.ports.first + info.ports.count - 1 > UINT16_MAX)) {
    reject({"ports"}, "must lie within 1-65535");
  }
  NodeInfo sorted = info;
  resolveCustom(sorted.capacity.custom, {"resources"});
  resolveLabels(sorted.labels, {"labels"});
  if (sorted != info) {
    reject({"labels and resources"}, "must be sorted by name");
  }
  if (std::ranges::count(info.labels, kNameLabel, &Variable::name) > 0) {
    reject({"labels", std::string(kNameLabel)}, "is built in, and is the node's name");
  }
}

}  // namespace

std::optional<SpecProblem> resolve(Config& config) {
  return firstProblem([&config] { resolveConfig(config); });
}

std::optional<std::string> problemWithNode(const NodeInfo& info) {
  const auto problem = firstProblem([&info] { checkNode(info); });
  return problem ? std::optional(textOf(*problem)) : std::nullopt;
}

std::optional<std::string> problemWithName(const std::string& name) {
  if (isWord(name, "-_.@/") && name.size() <= kMaxName && !name.starts_with('-')) {
    return std::nullopt;
  }
  return concat("\"", name.substr(0, kMaxName), "\" is no name: a name is 1 to ", kMaxName,
                " ASCII letters, digits, -, _, ., @ or /, and does not begin with -");
}

}  // namespace rota
