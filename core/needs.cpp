#include "core/needs.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/mounts.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

void addHostPaths(const Storage& storage, std::set<std::string>& paths) {
  paths.insert(storage.allowMounts.hostPaths.begin(), storage.allowMounts.hostPaths.end());
  for (const Mount& mount : storage.mounts) {
    paths.insert(mount.hostPath);
  }
  for (const Volume& volume : storage.volumes) {
    paths.insert(volume.hostPath);
  }
  paths.erase("");
}

void addNeedsOfMounts(const JobSpec& spec, const Storage& storage, Needs& needs) {
  std::set<std::string> surveyed;
  addHostPaths(storage, surveyed);
  for (const PodMount& mount : mountsOf(spec, storage, "").mounts) {
    needs.emplace_back(feature::kMounts);
    if (!mount.claim.empty()) {
      needs.emplace_back(feature::kClaims);
    } else if (mount.hostPath.empty()) {
      needs.emplace_back(mount.nfs.empty() ? feature::kStores : feature::kNfs);
    }
    std::ranges::copy_if(surveyed, std::back_inserter(needs),
                         [&mount](const auto& root) { return isWithin(mount.hostPath, root); });
  }
  // A framework may put a mount of its own in the place of an optional one.
  if (!spec.mounts.empty()) {
    needs.emplace_back(feature::kMounts);
  }
}

}  // namespace

Needs needsOf(const JobSpec& spec, const Storage& storage) {
  Needs needs;
  if (!spec.mounts.empty() || !storage.mounts.empty()) {
    addNeedsOfMounts(spec, storage, needs);
  }
  if (!spec.stageIn.empty() || !spec.stageOut.empty()) {
    needs.emplace_back(feature::kCopies);
  }
  if (hasSsh(spec.endpoints)) {
    needs.emplace_back(feature::kSsh);
  }
  if (hasImage(spec)) {
    needs.emplace_back(feature::kImages);
  }
  if (spec.input != InputKind::none) {
    needs.emplace_back(feature::kInput);
  }
  std::ranges::sort(needs);
  needs.erase(std::unique(needs.begin(), needs.end()), needs.end());
  return needs;
}

const std::string* firstUnmet(const Needs& needs, const NodeInfo& node) {
  const auto unmet = std::ranges::find_if(needs, [&node](const std::string& need) {
    // Kubernetes does not tell which paths a node has.
    return need.starts_with('/') ? !node.kubernetes && std::ranges::count(node.hostPaths, need) == 0
                                 : std::ranges::count(node.features, need) == 0;
  });
  return unmet == needs.end() ? nullptr : &*unmet;
}

std::string deedFor(const std::string& need) {
  static const std::map<std::string_view, std::string> kDeeds{
      {feature::kClaims, "mount a claim of Kubernetes"},
      {feature::kCopies, "copy data"},
      {feature::kImages, "run images"},
      {feature::kInput, "give a pod input"},
      {feature::kMounts, "give a pod mounts"},
      {feature::kNfs, "mount NFS"},
      {feature::kSsh, "serve ssh"},
      {feature::kStores, "mount object stores"},
      {feature::kWorkers, "run Python workers"}};
  return kDeeds.contains(need) ? kDeeds.at(need) : concat("provide the host path \"", need, "\"");
}

std::string hintFor(const std::string& need) {
  static const std::map<std::string_view, std::string_view> kPrograms{
      {feature::kCopies, "rclone"},
      {feature::kInput, "a newer rota-agent"},
      {feature::kMounts, "bubblewrap, with user namespaces"},
      {feature::kNfs, "root and mount.nfs"},
      {feature::kSsh, "OpenSSH's sshd"},
      {feature::kWorkers, "a newer rota-agent"}};
  if (need == feature::kClaims) {
    return "Only a job with an image runs on Kubernetes.";
  }
  if (need == feature::kStores) {
    return "A host needs rclone, bubblewrap and FUSE for that, and Kubernetes the config's "
           "`kubernetes.storeDriver`.";
  }
  if (kPrograms.contains(need)) {
    return concat("A node needs ", kPrograms.at(need), " for that, and looks when it starts.");
  }
  return need == feature::kImages
             ? "Start rotad with --kubeconfig, or submit it with --on-host to run its command "
               "without the image."
             : "A node looks for it when it joins, and when the config is reloaded.";
}

std::vector<std::string> hostPathsOf(const Cluster& cluster) {
  std::set<std::string> paths;
  for (const auto& [name, queue] : cluster.queues) {
    addHostPaths(queue.rules.storage, paths);
  }
  return {paths.begin(), paths.end()};
}

}  // namespace rota
