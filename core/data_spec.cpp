#include "core/data_spec.h"

#include <algorithm>

#include "core/mounts.h"
#include "core/wording.h"

namespace rota {
namespace {

using namespace checking;

constexpr std::size_t kMaxEntries = 100;
constexpr std::size_t kMaxSecretName = 64;

/// Calls `resolveOne` with each entry and its path.
template <typename Entry, typename Resolve>
void resolveEach(std::vector<Entry>& entries, const Path& field, Resolve resolveOne) {
  if (entries.size() > kMaxEntries) {
    reject(field, concat("has more than ", kMaxEntries, " entries"));
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    resolveOne(entries[i], field / concat(i));
  }
}

/// Without empty parts, dots or a first slash, so that paths compare as text.
std::string plainPath(const std::string& path, const Path& field) {
  checkText(path, kMaxPath, field);
  std::vector<std::string> parts;
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    std::string part = path.substr(start, end - start);
    if (part == "..") {
      reject(field, "may not hold \"..\"");
    }
    if (!part.empty() && part != ".") {
      parts.push_back(std::move(part));
    }
    start = end + 1;
  }
  return joined(parts, "/");
}

void resolveAbsolute(std::string& path, const Path& field) {
  if (!path.starts_with('/')) {
    reject(field, "must be an absolute path");
  }
  path = "/" + plainPath(path, field);
}

void resolveExport(std::string& nfs, const Path& field) {
  const std::size_t colon = nfs.find(":/");
  const std::string server = nfs.substr(0, colon);
  if (colon == std::string::npos || !isWord(server, "-_.[]:") || server.starts_with('-') ||
      server.size() > kMaxName) {
    reject(field, "must be SERVER:/EXPORT");
  }
  nfs = concat(server, ":/", plainPath(nfs.substr(colon + 1), field));
}

/// Returns how many sources it has.
template <typename Source>
int resolveSource(Source& source, const Path& field) {
  if (!source.hostPath.empty()) {
    resolveAbsolute(source.hostPath, field / "hostPath");
  }
  if (!source.nfs.empty()) {
    resolveExport(source.nfs, field / "nfs");
  }
  checkText(source.store, kMaxPath, field / "store");
  if (!source.store.empty() && !secretIn(source.store)) {
    reject(field / "store", "must be SECRET:BUCKET or SECRET:BUCKET/PREFIX");
  }
  if (!source.claim.empty()) {
    checkName(source.claim, field / "claim");
  }
  return static_cast<int>(std::ranges::count(std::array{source.hostPath.empty(), source.nfs.empty(),
                                                        source.store.empty(), source.claim.empty()},
                                             false));
}

void resolveMount(Mount& mount, const Path& field) {
  resolveAbsolute(mount.path, field / "path");
  if (mount.path == "/") {
    reject(field / "path", "cannot be the root");
  }
  if (resolveSource(mount, field) + (mount.volume.empty() ? 0 : 1) != 1) {
    reject(field, "needs exactly one of hostPath, nfs, store, claim and volume");
  }
  if (!mount.volume.empty()) {
    checkName(mount.volume, field / "volume");
  } else if (mount.optional) {
    reject(field / "optional", "is for a volume");
  }
  if (mount.subPath.starts_with('/')) {
    reject(field / "subPath", "must be a relative path");
  }
  mount.subPath = plainPath(mount.subPath, field / "subPath");
  resolveNames(mount.roles, field / "roles");
}

void resolveMounts(std::vector<Mount>& mounts, const Path& field) {
  std::map<std::string, std::vector<const Mount*>> byPath;
  resolveEach(mounts, field, [&byPath](Mount& mount, const Path& at) {
    resolveMount(mount, at);
    for (const Mount* other : byPath[mount.path]) {
      if (mount.roles.empty() || other->roles.empty() ||
          std::ranges::find_first_of(mount.roles, other->roles) != mount.roles.end()) {
        reject(at / "path", concat("\"", mount.path, "\" is mounted twice"));
      }
    }
    byPath[mount.path].push_back(&mount);
  });
}

void checkCopy(const Copy& copy, const Path& field) {
  for (const auto& [name, end] : {std::pair("from", &copy.from), std::pair("to", &copy.to)}) {
    checkText(*end, kMaxPath, field / name);
    if (end->empty()) {
      reject(field / name, "must be a path, or SECRET:BUCKET/PREFIX");
    }
    // It would be taken for a folder of that name.
    if (end->find("://") < end->find('/')) {
      reject(field / name, "cannot be a URL: write SECRET:BUCKET/PREFIX, and see `rota secret`");
    }
  }
}

}  // namespace

void checkSecretName(const std::string& name, const Path& field) {
  if (!isWord(name, "-_") || name.starts_with('-') || name.size() > kMaxSecretName) {
    reject(field, concat("a secret's name is 1 to ", kMaxSecretName,
                         " ASCII letters, digits, - or _, and does not begin with -"));
  }
}

void resolveSecret(StoreSecret& secret, const Path& field) {
  constexpr std::size_t kMaxSetting = std::size_t{16} * 1024;
  checkSecretName(secret.name, field);
  // A name that is no word may be a part of a credential, so it is not shown.
  resolveEach(secret.settings, field, [&field](const Setting& setting, const Path& /*at*/) {
    if (!isWord(setting.name, "-_") || setting.name.size() > kMaxSecretName) {
      reject(field, "a setting's name is ASCII letters, digits, - and _");
    }
    checkText(setting.value, kMaxSetting, field / setting.name);
  });
  std::size_t size = 0;
  for (const Setting& setting : secret.settings) {
    size += setting.value.size();
  }
  if (size > 4 * kMaxSetting) {
    reject(field, "is larger than 64Ki");
  }
  sortByName(secret.settings, field);
  if (std::ranges::count(secret.settings, "type", &Setting::name) == 0) {
    reject(field, "needs the setting `type`, such as s3 or azureblob");
  }
}

void resolveData(JobSpec& spec) {
  resolveMounts(spec.mounts, {"mounts"});
  resolveEach(spec.mounts, {"mounts"}, [&spec](const Mount& mount, const Path& field) {
    for (const std::string& role : mount.roles) {
      if (std::ranges::count(spec.roles, role, &Role::name) == 0) {
        reject(field / "roles", concat("the job has no role \"", role, "\""));
      }
    }
  });
  resolveEach(spec.stageIn, {"stageIn"}, checkCopy);
  resolveEach(spec.stageOut, {"stageOut"}, checkCopy);
  resolveEach(spec.secrets, {"secrets"}, [](StoreSecret& secret, const Path& /*at*/) {
    resolveSecret(secret, {"secrets", secret.name.substr(0, kMaxSecretName)});
  });
  sortByName(spec.secrets, {"secrets"});
  // Each pod's launch carries them all.
  constexpr std::size_t kMostNamed = 16;
  if (secretsNamedBy(spec).size() > kMostNamed) {
    reject({"mounts and copies"}, concat("name more than ", kMostNamed, " secrets"));
  }
}

void resolveStorage(Storage& storage, const Path& field) {
  resolveMounts(storage.mounts, field / "mounts");
  resolveEach(storage.volumes, field / "volumes", [&field](Volume& volume, const Path& /*at*/) {
    const Path at = field / "volumes" / volume.name.substr(0, kMaxName);
    checkName(volume.name, at);
    if (resolveSource(volume, at) != 1) {
      reject(at, "needs exactly one of hostPath, nfs, store and claim");
    }
  });
  sortByName(storage.volumes, field / "volumes");
  resolveEach(storage.allowMounts.hostPaths, field / "allowMounts" / "hostPaths", resolveAbsolute);
  resolveEach(storage.allowMounts.nfs, field / "allowMounts" / "nfs", resolveExport);
}

}  // namespace rota
