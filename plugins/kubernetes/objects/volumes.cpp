// A launch's mounts, as volumes.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/leave.h"
#include "core/mounts.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/kubernetes/objects/parts.h"
#include "plugins/kubernetes/objects/template.h"

namespace rota::kube {
namespace {

std::string pathBelow(const std::string& folder, const std::string& rest) {
  return folder.empty() || rest.empty() ? folder + rest : concat(folder, "/", rest);
}

// Go reads a key in any case, so no other may pass for "type".
bool isServiceAccountKey(const std::string& text) {
  const Json key = Json::parse(text, nullptr, false);
  std::size_t types = 0;
  for (const auto& field : key.items()) {
    types += lowered(field.key()) == "type" ? 1 : 0;
  }
  return types == 1 && fieldOf(key, "type") == "service_account";
}

// Without either, rclone takes the node's Google identity. Other kinds of key name files and URLs.
bool bringsGoogleIdentity(const StoreSecret& secret) {
  const auto& settings = secret.settings;
  const auto key = std::ranges::find(settings, "service_account_credentials", &Setting::name);
  return key == settings.end() ? std::ranges::count(settings, Setting{"anonymous", "true"}) > 0
                               : isServiceAccountKey(key->value);
}

// The driver runs rclone as root on the node. Other types and settings make it read the node's
// files, use the node's credentials or run a program.
void checkUsersRemote(const StoreSecret& secret) {
  static const std::vector<std::string> kTypes{
      "s3", "azureblob", "google cloud storage", "gcs", "b2", "swift", "webdav"};
  static const std::vector<std::string> kSettings{"type",
                                                  "provider",
                                                  "access_key_id",
                                                  "secret_access_key",
                                                  "session_token",
                                                  "region",
                                                  "endpoint",
                                                  "location_constraint",
                                                  "acl",
                                                  "storage_class",
                                                  "force_path_style",
                                                  "no_check_bucket",
                                                  "server_side_encryption",
                                                  "account",
                                                  "key",
                                                  "sas_url",
                                                  "access_tier",
                                                  "project_number",
                                                  "bucket_policy_only",
                                                  "anonymous",
                                                  "service_account_credentials",
                                                  "location",
                                                  "user",
                                                  "auth",
                                                  "tenant",
                                                  "domain",
                                                  "url",
                                                  "vendor",
                                                  "pass",
                                                  "bearer_token",
                                                  "chunk_size"};
  for (const auto& [name, value] : secret.settings) {
    if (name == "type" && !isAmong(value, kTypes)) {
      throw CannotRun(concat("on Kubernetes, the secret \"", secret.name,
                             "\" can be mounted only if it is shared, or its type is one of ",
                             joined(kTypes)));
    }
    if (name == "type" && isAmong(value, {"gcs", "google cloud storage"}) &&
        !bringsGoogleIdentity(secret)) {
      throw CannotRun(concat("on Kubernetes, the secret \"", secret.name,
                             "\" can be mounted only if it is shared, is anonymous, or has a "
                             "service account's key in service_account_credentials"));
    }
    if (!isAmong(name, kSettings)) {
      throw CannotRun(concat("on Kubernetes, the secret \"", secret.name,
                             "\" can be mounted with \"", name, "\" only if it is shared"));
    }
  }
}

std::string remoteConfigOf(const StoreSecret& secret, const std::string& remote) {
  if (!secret.name.starts_with(kSharedPrefix)) {
    checkUsersRemote(secret);
  }
  std::string config = concat("[", remote, "]\n");
  for (const auto& [name, value] : secret.settings) {
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw CannotRun(
          concat("the setting \"", name, "\" of \"", secret.name, "\" has a line break"));
    }
    // Between backticks, rclone takes a value as it is.
    config += concat(name, " = `", value, "`\n");
  }
  return config;
}

Json storeSourceOf(PodParts& parts, const PodMount& mount, std::size_t number) {
  const std::size_t colon = mount.store.find(':');
  const std::string name = mount.store.substr(0, colon);
  const auto secret = std::ranges::find(parts.launch.secrets, name, &StoreSecret::name);
  if (secret == parts.launch.secrets.end()) {
    throw CannotRun(concat("there is no secret \"", name, "\""));
  }
  if (parts.given.config.storeDriver.empty()) {
    throw CannotRun("mounting an object store needs the config's `kubernetes.storeDriver`");
  }
  // The driver takes each key of the Secret for an option, and has one list of remotes for a node.
  const std::string remote = concat(parts.name(), "-store-", number);
  parts.addSecret(Object::Life::pod, remote, {{"configData", remoteConfigOf(*secret, remote)}});
  return {{"driver", parts.given.config.storeDriver},
          {"readOnly", mount.readOnly},
          {"nodePublishSecretRef", {{"name", remote}}},
          {"volumeAttributes",
           {{"remote", remote},
            {"remotePath", pathBelow(mount.store.substr(colon + 1), mount.subPath)},
            {"uid", concat(parts.identity.uid)},
            {"gid", concat(parts.identity.gid)},
            {"allow-other", "true"},
            {"vfs-cache-mode", "writes"}}}};
}

Json volumeSourceOf(PodParts& parts, const PodMount& mount, std::size_t number) {
  if (!mount.hostPath.empty()) {
    return {{"hostPath", {{"path", mount.hostPath}}}};
  }
  if (!mount.nfs.empty()) {
    const std::size_t colon = mount.nfs.find(":/");
    std::string server = mount.nfs.substr(0, colon);
    std::erase_if(server, [](char c) { return c == '[' || c == ']'; });  // The kubelet adds them.
    return {{"nfs", {{"server", server}, {"path", mount.nfs.substr(colon + 1)}}}};
  }
  if (!mount.claim.empty()) {
    return {{"persistentVolumeClaim", {{"claimName", mount.claim}}}};
  }
  if (!mount.store.empty()) {
    return {{"csi", storeSourceOf(parts, mount, number)}};
  }
  return {{"emptyDir", Json::object()}};
}

// The kubelet would make them as root. This container sees all of each volume, so it cannot be of
// the user's image.
void makeFoldersAsOwner(PodParts& parts, const std::vector<Json>& uses) {
  Json container{{"name", "rota-mkdir"},
                 {"image", parts.given.config.toolsImage},
                 {"command", Json::array({"mkdir", "-p"})},
                 {"securityContext",
                  {{"runAsUser", parts.identity.uid},
                   {"runAsGroup", parts.identity.gid},
                   {"allowPrivilegeEscalation", false}}}};
  for (const Json& use : uses) {
    const std::string point = concat("/mnt/", container["volumeMounts"].size());
    container["volumeMounts"].push_back({{"name", use["name"]}, {"mountPath", point}});
    container["command"].push_back(
        withDollarsDoubled(pathBelow(point, textOfField(use, "subPath"))));
  }
  Json& first = parts.spec().emplace("initContainers", Json::array()).first.value();
  first.insert(first.begin(), std::move(container));
}

// The kubelet follows a link in a host path wherever it leads, and keeps a sub-path within its
// volume. A user who can write below an allowed path could otherwise mount all of the node.
void confineToAllowedPath(PodParts& parts, Json& volume) {
  const std::string path = textOfField(fieldOf(volume, "hostPath"), "path");
  std::string root = path;
  for (const std::string& word : parts.given.rules.allow) {
    if (word.starts_with(leave::kHostPath) &&
        isWithin(root, word.substr(leave::kHostPath.size()))) {
      root = word.substr(leave::kHostPath.size());
    }
  }
  const std::size_t below = path.find_first_not_of('/', root.size());
  if (root == "/" || below == std::string::npos) {
    return;
  }
  volume["hostPath"] = {{"path", root}};
  for (Json* container : parts.containers()) {
    if (!container->contains("volumeMounts")) {
      continue;
    }
    for (Json& use : (*container)["volumeMounts"]) {
      if (use["name"] == volume["name"]) {
        const char* field = textOfField(use, "subPathExpr").empty() ? "subPath" : "subPathExpr";
        use[field] = pathBelow(path.substr(below), textOfField(use, field));
      }
    }
  }
}

}  // namespace

void addVolumes(PodParts& parts) {
  std::map<std::string, Json> uses;  // By path, so that a folder comes before what lies in it.
  for (const Json& use : fieldOf(parts.main(), "volumeMounts")) {
    uses[textOfField(use, "mountPath")] = use;
  }
  Json& volumes = parts.spec()["volumes"];
  // A container's own has 64Mi, too little for PyTorch's loaders. This counts as the pod's memory.
  if (!uses.contains("/dev/shm") && !uses.contains("/dev/shm/") &&
      !parts.spec().value("hostIPC", false)) {
    volumes.push_back({{"name", "rota-shm"}, {"emptyDir", {{"medium", "Memory"}}}});
    uses["/dev/shm"] = {{"name", "rota-shm"}, {"mountPath", "/dev/shm"}};
  }

  // A pod that has one claim as two volumes never starts.
  std::map<Json, std::string> names;
  std::vector<Json> toCreate;
  for (const PodMount& mount : parts.launch.mounts) {
    if (!mount.podFile.empty()) {
      continue;
    }
    Json volume = volumeSourceOf(parts, mount, names.size());
    const bool isShared = !volume.contains("emptyDir");
    const std::string name = concat("rota-mount-", names.size());
    const auto [named, isNew] = names.emplace(isShared ? volume : Json(name), name);
    if (isNew) {
      volume["name"] = name;
      volumes.push_back(std::move(volume));
    }
    Json& use = uses[mount.path];
    use = {{"name", named->second}, {"mountPath", mount.path}, {"readOnly", mount.readOnly}};
    if (isShared && mount.store.empty() && !mount.subPath.empty()) {
      use["subPath"] = mount.subPath;
      if (mount.create) {
        toCreate.push_back(use);
      }
    }
  }
  Json& mounts = parts.main()["volumeMounts"] = Json::array();
  for (auto& [path, use] : uses) {
    mounts.push_back(std::move(use));
  }
  if (!toCreate.empty() && !parts.given.config.toolsImage.empty()) {
    makeFoldersAsOwner(parts, toCreate);
  }
  for (Json& volume : volumes) {
    confineToAllowedPath(parts, volume);
  }
}

}  // namespace rota::kube
