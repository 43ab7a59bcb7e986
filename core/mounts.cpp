#include "core/mounts.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

const std::string& volumeNamedBy(const Mount& mount) {
  return mount.volume.empty() ? mount.claim : mount.volume;
}

std::string sharedStore(const std::string& store) {
  return store.empty() ? "" : concat(kSharedPrefix, store);
}

bool isAllowed(const std::string& source, const std::vector<std::string>& roots) {
  return source.empty() ||
         std::ranges::any_of(roots, [&](const auto& root) { return isWithin(source, root); });
}

std::string whatIsAllowed(const Queue& queue) {
  const auto& [mounts, volumes, allowed] = queue.rules.storage;
  std::vector<std::string> all;
  all.reserve(volumes.size());
  for (const Volume& volume : volumes) {
    all.push_back("volume " + volume.name);
  }
  all.insert(all.end(), allowed.hostPaths.begin(), allowed.hostPaths.end());
  all.insert(all.end(), allowed.nfs.begin(), allowed.nfs.end());
  if (allowed.stores) {
    all.emplace_back("object stores");
  }
  return concat("Its jobs may mount ", all.empty() ? "nothing" : joined(all),
                ". An admin can add to `volumes` or `allowMounts` in the config file.");
}

}  // namespace

const Volume* findVolume(const Storage& storage, const std::string& name) {
  const auto found = std::ranges::find(storage.volumes, name, &Volume::name);
  return found == storage.volumes.end() ? nullptr : &*found;
}

bool isWithin(const std::string& path, const std::string& root) {
  return path.starts_with(root) &&
         (path.size() == root.size() || root.ends_with('/') || path[root.size()] == '/');
}

Mounts mountsOf(const JobSpec& spec, const Storage& storage, const std::string& role) {
  Mounts result;
  std::map<std::pair<std::string, std::vector<std::string>>, PodMount> byPath;
  const auto take = [&](const Mount& mount, const std::string& store) {
    if ((mount.multiPod && gangSize(spec) == 1) ||
        (!role.empty() && !mount.roles.empty() && std::ranges::count(mount.roles, role) == 0)) {
      return;
    }
    PodMount made{mount.path,    mount.hostPath, mount.nfs,    store,      "",
                  mount.subPath, mount.readOnly, mount.create, mount.claim};
    if (const Volume* volume = findVolume(storage, volumeNamedBy(mount))) {
      made.claim = volume->claim;
      made.hostPath = volume->hostPath;
      made.nfs = volume->nfs;
      made.store = sharedStore(volume->store);
      made.readOnly = made.readOnly || volume->readOnly;
    } else if (!mount.volume.empty()) {
      result.missingVolume = mount.optional ? result.missingVolume : mount.volume;
      return;
    }
    PodMount& slot = byPath[{mount.path, role.empty() ? mount.roles : std::vector<std::string>()}];
    if (slot.path.empty() || !mount.optional) {
      slot = std::move(made);
    }
  };
  for (const Mount& mount : storage.mounts) {
    take(mount, sharedStore(mount.store));
  }
  for (const Mount& mount : spec.mounts) {
    take(mount, mount.store);
  }
  for (auto& [path, mount] : byPath) {
    result.mounts.push_back(std::move(mount));
  }
  return result;
}

std::optional<Refusal> refuseMounts(const JobSpec& spec, const Queue& queue, bool admin) {
  const Storage& storage = queue.rules.storage;
  const AllowedMounts& allowed = storage.allowMounts;
  for (const Mount& mount : spec.mounts) {
    const std::string& volume = hasImage(spec) ? mount.volume : volumeNamedBy(mount);
    if (!volume.empty() && !mount.optional && findVolume(storage, volume) == nullptr) {
      return Refusal{RefusalKind::notFound,
                     concat("queue \"", queue.name, "\" has no volume \"", volume, "\""),
                     whatIsAllowed(queue)};
    }
    if (!admin && !(isAllowed(mount.hostPath, allowed.hostPaths) &&
                    isAllowed(mount.nfs, allowed.nfs) && (mount.store.empty() || allowed.stores))) {
      return Refusal{RefusalKind::forbidden,
                     concat("queue \"", queue.name, "\" does not allow mounting \"", mount.hostPath,
                            mount.nfs, mount.store, "\""),
                     whatIsAllowed(queue)};
    }
  }
  return std::nullopt;
}

std::set<std::string> secretsNamedBy(const JobSpec& spec) {
  std::set<std::string> names;
  const auto note = [&names](const std::string& location) {
    if (auto name = secretIn(location)) {
      names.insert(std::move(*name));
    }
  };
  for (const Mount& mount : spec.mounts) {
    note(mount.store);
  }
  for (const auto* copies : {&spec.stageIn, &spec.stageOut}) {
    for (const Copy& copy : *copies) {
      note(copy.from);
      note(copy.to);
    }
  }
  return names;
}

std::string storeSecretReference(const std::string& owner, const std::string& name) {
  return concat("store-", owner, ":", name);
}

}  // namespace rota
