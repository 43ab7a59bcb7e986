#include "plugins/kubernetes/tools/equipment.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/kubernetes.h"
#include "core/leave.h"
#include "core/mounts.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/kubernetes/tools/marks.h"

namespace rota::kube {
namespace {

constexpr const char* kFolderVolume = "rota-pod";
constexpr const char* kTmpVolume = "rota-tmp";
constexpr const char* kRunVolume = "rota-run";
constexpr const char* kHostfileAnnotation = "rota/hostfile";

/// Kubernetes signals the first process alone, and with TERM once this has returned. The first
/// mount tells a container's processes, also those whose namespaces are hidden as another uid's.
/// Parents come first, lest one see its child's end before the signal.
constexpr const char* kSignalAll = R"sh(read -r own </proc/$$/mountinfo
for process in /proc/[0-9] /proc/[0-9]? /proc/[0-9]?? /proc/[0-9]??? /proc/[0-9]????*; do
  if [ "$process" != "/proc/$$" ] && read -r its <$process/mountinfo && [ "$its" = "$own" ]; then
    kill -s "$1" "${process#/proc/}"
  fi
done
exec sleep "$2")sh";

/// The path of an image's own entrypoint cannot be added to, and a login shell replaces any.
constexpr const char* kUsualBin = "/usr/local/bin/";

Json mountOf(const char* volume, const std::string& path, bool readOnly = false) {
  return {{"name", volume}, {"mountPath", path}, {"readOnly", readOnly}};
}

Json itemOf(const std::string& key, const std::string& path, int mode) {
  return {{"key", key}, {"path", path}, {"mode", mode}};
}

Json annotationAt(const std::string& path, const char* annotation) {
  return {{"path", path},
          {"fieldRef", {{"fieldPath", concat("metadata.annotations['", annotation, "']")}}}};
}

Json hookOf(const std::vector<std::string>& command) { return {{"exec", {{"command", command}}}}; }

class Equipment {
 public:
  Equipment(const Launch& launch, PodDraft& draft)
      : launch_(launch),
        spec_(*launch.container->spec),
        draft_(draft),
        podSpec_(draft.pod["spec"]),
        main_(draft.container),
        ownSshd_(std::ranges::any_of(spec_.roles, &Role::ownSshd)),
        ssh_(!ownSshd_ && hasEndpoint(EndpointKind::ssh)),
        // A DLTS job expects it, and its file has no way to ask.
        sudo_(kubernetesOf(spec_).sudo ||
              (spec_.framework == "dlts" && hasLeave(launch.container->rules, leave::kSudo))),
        copies_(!launch.stageIn.empty() || !launch.stageOut.empty()),
        wraps_(main_.contains("command") && !main_["command"].empty()) {}

  void addAll() {
    addFiles();
    addSignals();
    addManifestKeys();
    if (const std::string need = needOfTools(); !need.empty()) {
      addTools(need);
    } else {
      addPortProbe();
    }
    if (spec_.framework == "dlts") {
      for (const char* name : {"POD_IP", "DLTS_SD_SELF_IP"}) {
        setVariable(name, {{"valueFrom", {{"fieldRef", {{"fieldPath", "status.podIP"}}}}}});
      }
    }
    addFolders();
  }

 private:
  bool hasEndpoint(EndpointKind kind) const {
    return launch_.access &&
           std::ranges::count(launch_.access->endpoints, kind, &EndpointSpec::kind) > 0;
  }

  bool hasFile(const std::string& name) const {
    return std::ranges::count(launch_.files, name, &PodFile::name) > 0;
  }

  /// Empty if the job's image will do.
  std::string needOfTools() const {
    const auto isScript = [](const PodFile& file) { return file.name.starts_with("bin/"); };
    const std::initializer_list<std::pair<bool, std::string>> needs{
        {ssh_, "ssh"},
        {hasEndpoint(EndpointKind::jupyter), "Jupyter"},
        {hasEndpoint(EndpointKind::tensorboard), "TensorBoard"},
        {sudo_, "sudo"},
        {kubernetesOf(spec_).account, "the owner's account"},
        {copies_, "its copies"},
        {launch_.timeWarning && launch_.timeLimit, "its time warning"},
        {std::ranges::any_of(launch_.files, isScript), spec_.framework}};
    const auto* need = std::ranges::find(needs, true, &std::pair<bool, std::string>::first);
    return need == needs.end() ? "" : need->second;
  }

  void annotate(const char* name, const std::string& value) {
    draft_.pod["metadata"]["annotations"][name] = value;
  }

  void setVariable(const char* name, Json variable) {
    Json& env = main_["env"];
    for (std::size_t i = env.size(); i-- > 0;) {
      if (env[i]["name"] == name) {
        env.erase(i);
      }
    }
    variable["name"] = name;
    env.push_back(std::move(variable));
  }

  void addEmptyVolume(const char* name, const std::string& path, Json settings = Json::object()) {
    podSpec_["volumes"].push_back({{"name", name}, {"emptyDir", std::move(settings)}});
    main_["volumeMounts"].push_back(mountOf(name, path, name == std::string_view(kToolsName)));
  }

  void addFile(const PodFile& file) {
    const std::string key = concat("file.", items_.size());
    draft_.secret[key] = file.content;
    // The files are root's, and the pod is its owner's alone.
    items_.push_back(itemOf(key, file.name, file.executable ? 0555 : 0444));
  }

  void mountPart(const char* volume, const std::string& part, const std::string& path,
                 bool readOnly = true) {
    Json mount = mountOf(volume, path, readOnly);
    mount["subPath"] = part;
    main_["volumeMounts"].push_back(std::move(mount));
  }

  /// Nothing is made inside a mount of the job's, which may be shared or read-only.
  void offerPart(const char* volume, const std::string& part, const std::string& path) {
    if (std::ranges::none_of(main_["volumeMounts"], [&path](const Json& mount) {
          return isWithin(path, mount["mountPath"].get<std::string>());
        })) {
      mountPart(volume, part, path);
    }
  }

  void addFiles() {
    // An annotation spares a plain pod a Secret, but travels with each change of the pod.
    constexpr std::size_t kLongestAnnotated = 2048;
    const std::string hostfile = launch_.hostfile ? *launch_.hostfile : "";
    fields_.push_back(annotationAt("stop", kStopAnnotation));
    if (hostfile.size() <= kLongestAnnotated) {
      annotate(kHostfileAnnotation, hostfile);
      fields_.push_back(annotationAt("hostfile", kHostfileAnnotation));
    } else {
      draft_.gangSecret["hostfile"] = hostfile;
    }
    setVariable("ROTA_HOSTFILE", {{"value", concat(kPodFolder, "/hostfile")}});
    setVariable("ROTA_STOP_FILE", {{"value", kStopFile}});

    std::string ofFramework = "hostfile";
    for (const PodFile& file : launch_.files) {
      addFile(file);
      ofFramework = file.name.ends_with("/hostfile") ? file.name : ofFramework;
    }
    for (const PodMount& mount : launch_.mounts) {
      if (!mount.podFile.empty()) {
        mountPart(kFolderVolume, mount.podFile, mount.path);
      }
    }
    offerPart(kFolderVolume, ofFramework, "/job/hostfile");
    offerPart(kFolderVolume, ofFramework, "/etc/mpi/hostfile");
    if (const std::string script = "mpi/discover_hosts.sh"; hasFile(script)) {
      offerPart(kFolderVolume, script, "/etc/" + script);
    }
  }

  void addSignals() {
    // As pid 1, the command would ignore each signal that it has no handler for.
    if (!podSpec_.value("hostPID", false)) {
      podSpec_["shareProcessNamespace"] = true;
    }
    if (!launch_.stageOut.empty()) {
      // The tools then stop the command, and need the pod for a while after it.
      constexpr Micros kCopyPatience = 300 * kSecond;
      podSpec_["terminationGracePeriodSeconds"] =
          (launch_.stop.grace + std::max(launch_.stop.grace, kCopyPatience)) / kSecond;
      return;
    }
    // A manifest stops as it would without Rota.
    const bool isManifest = !launch_.container->podTemplate.empty();
    if ((!isManifest || launch_.stop.signal != "TERM") &&
        !main_.contains("/lifecycle/preStop"_json_pointer)) {
      std::vector<std::string> hook{"/bin/sh",           "-c",
                                    kSignalAll,          "rota-stop",
                                    launch_.stop.signal, concat(launch_.stop.grace / kSecond + 1)};
      if (sudo_) {
        hook.insert(hook.begin(), kSudoProgram);
      }
      main_["lifecycle"]["preStop"] = hookOf(hook);
    }
  }

  /// As the MPI operator gives them.
  void addManifestKeys() {
    if (ownSshd_) {
      annotate(kOwnSshdAnnotation, roleNamed(spec_, launch_.key.role).ownSshd ? "true" : "false");
    }
    const std::string& path = kubernetesOf(spec_).sshAuthMountPath;
    if (path.empty() || !hasEndpoint(EndpointKind::ssh)) {
      return;
    }
    // ssh refuses a key of its own account's that others can read.
    const int mode = draft_.identity.uid == 0 ? 0600 : 0644;
    const Json items{itemOf("userKey", "id_rsa", mode), itemOf("userPublicKey", "id_rsa.pub", mode),
                     itemOf("userPublicKey", "authorized_keys", mode)};
    podSpec_["volumes"].push_back(
        {{"name", "rota-ssh-auth"},
         {"secret", {{"secretName", draft_.jobSecretName}, {"items", items}}}});
    main_["volumeMounts"].push_back(mountOf("rota-ssh-auth", path));
  }

  /// The kubelet can follow one port, so that a service needs no tools.
  void addPortProbe() {
    if (!launch_.access) {
      return;
    }
    for (const EndpointSpec& endpoint : launch_.access->endpoints) {
      if (endpoint.kind == EndpointKind::port && endpoint.port) {
        annotate(kProbedAnnotation, endpoint.name);
        main_.emplace("readinessProbe", Json{{"tcpSocket", {{"port", *endpoint.port}}},
                                             {"periodSeconds", 1},
                                             {"failureThreshold", 2}});
        return;
      }
    }
  }

  void addTools(const std::string& need) {
    const std::string& image = launch_.container->config.toolsImage;
    if (image.empty()) {
      throw CannotRun(concat("the job needs Rota's tools for ", need,
                             ", and the config file names no `kubernetes.toolsImage`"));
    }
    addFile({"launch", launchOfTools().pack()});
    startWithTools();
    addForwarders();

    const auto [uid, gid] = draft_.identity;
    Json install = helper(kToolsName, image, {kPodProgram, "install", concat(uid), concat(gid)});
    install["volumeMounts"].push_back(mountOf(kToolsName, kToolsTarget));
    if (sudo_) {
      install["command"].push_back("sudo");
      install["securityContext"] = {{"runAsUser", 0}, {"runAsNonRoot", false}};
      main_["securityContext"]["allowPrivilegeEscalation"] = true;
    }
    Json first = Json::array({std::move(install)});
    // A manifest's own ssh needs one name in all pods, and an endpoint's tools come to one.
    if (uid != 0 && (!ownSshd_ || sudo_ || kubernetesOf(spec_).account)) {
      addAccount(first);
    }
    for (Json& later : podSpec_["initContainers"]) {
      first.push_back(std::move(later));
    }
    podSpec_["initContainers"] = std::move(first);
    hasTools_ = true;
  }

  /// No variable, and no secret that only a mount needs.
  Launch launchOfTools() const {
    Launch kept{.key = launch_.key,
                .owner = launch_.owner,
                .timeLimit = launch_.timeLimit,
                .stop = launch_.stop,
                .timeWarning = launch_.timeWarning,
                .access = launch_.access,
                .stageIn = launch_.stageIn,
                .stageOut = launch_.stageOut};
    if (kept.access) {
      std::erase_if(kept.access->endpoints, [this](const EndpointSpec& endpoint) {
        return endpoint.kind == EndpointKind::port || (endpoint.kind == EndpointKind::ssh && !ssh_);
      });
    }
    for (const PodMount& mount : launch_.mounts) {
      kept.mounts.push_back({.path = mount.path});
    }
    for (const StoreSecret& secret : launch_.secrets) {
      const auto names = [&secret](const Copy& copy) {
        return secretIn(copy.from) == secret.name || secretIn(copy.to) == secret.name;
      };
      if (std::ranges::any_of(kept.stageIn, names) || std::ranges::any_of(kept.stageOut, names)) {
        kept.secrets.push_back(secret);
      }
    }
    return kept;
  }

  /// Rota cannot know an image's entrypoint, and so starts the tools beside it.
  void startWithTools() {
    if (wraps_) {
      Json& command = main_["command"];
      command.insert(command.begin(), {kPodProgram, "run"});
    } else if (copies_) {
      throw CannotRun("copies need the role's `command`: they cannot go around an entrypoint");
    } else if (!main_.contains("/lifecycle/postStart"_json_pointer)) {
      main_["lifecycle"]["postStart"] = hookOf({kPodProgram, "start"});
    }
    main_["terminationMessagePath"] = kTerminationLog;
  }

  void addForwarders() {
    const auto forward = [this](const std::string& name, const std::string& target) {
      addFile({"bin/" + name, concat("#!/bin/sh\nexec ", target, " \"$@\"\n"), true});
      offerPart(kFolderVolume, "bin/" + name, kUsualBin + name);
    };
    if (ssh_) {
      for (const char* name : {"ssh", "scp", "sftp"}) {
        forward(name, concat(kRunFolder, "/bin/", name));
      }
    }
    if (const std::string script = "bin/rota-hydra-ssh"; hasFile(script) && !wraps_) {
      offerPart(kFolderVolume, script, "/usr/local/" + script);
    }
    if (sudo_) {
      forward("sudo", kSudoProgram);
    }
  }

  /// A mounted /etc/passwd cannot be replaced, as installing a package may. So with sudo, the
  /// tools change the image's own.
  void addAccount(Json& initContainers) {
    addEmptyVolume("rota-home", kSpareHome);
    if (sudo_ && wraps_ &&
        !main_.value("/securityContext/readOnlyRootFilesystem"_json_pointer, false)) {
      return;
    }
    const auto [uid, gid] = draft_.identity;
    Json account = helper("rota-account", main_["image"],
                          {kPodProgram, "account", concat(uid), concat(gid), kRunFolder});
    account["volumeMounts"].push_back(mountOf(kToolsName, kToolsFolder, true));
    if (main_.contains("imagePullPolicy")) {
      account["imagePullPolicy"] = main_["imagePullPolicy"];
    }
    initContainers.push_back(std::move(account));
    offerPart(kRunVolume, "passwd", "/etc/passwd");
    offerPart(kRunVolume, "group", "/etc/group");
  }

  /// With the main container's rights and size, so that it changes neither the pod's needs nor
  /// what a namespace's policies make of it.
  Json helper(const char* name, const std::string& image,
              const std::vector<std::string>& command) const {
    Json container{{"name", name},
                   {"image", image},
                   {"command", command},
                   {"terminationMessagePolicy", "FallbackToLogsOnError"},
                   {"securityContext", main_.value("securityContext", Json::object())},
                   {"volumeMounts",
                    {mountOf(kFolderVolume, kPodFolder, true), mountOf(kRunVolume, kRunFolder)}}};
    for (const char* bound : {"requests", "limits"}) {
      for (const char* resource : {"cpu", "memory"}) {
        const Json::json_pointer amount(concat("/resources/", bound, "/", resource));
        if (main_.contains(amount)) {
          container[amount] = main_[amount];
        }
      }
    }
    return container;
  }

  /// Each pod has the two for the tools, since an endpoint may be asked for later.
  void addFolders() {
    Json sources = Json::array({{{"downwardAPI", {{"items", fields_}}}}});
    if (!items_.empty()) {
      sources.push_back({{"secret", {{"name", draft_.secretName}, {"items", items_}}}});
    }
    if (!draft_.gangSecret.empty()) {
      sources.push_back({{"secret", {{"name", draft_.gangSecretName}}}});
    }
    podSpec_["volumes"].push_back({{"name", kFolderVolume}, {"projected", {{"sources", sources}}}});
    main_["volumeMounts"].push_back(mountOf(kFolderVolume, kPodFolder, true));
    if (hasTools_ || !launch_.nodeEnv.empty()) {
      addEmptyVolume(kTmpVolume, concat(kPodFolder, "/tmp"));
    }
    addEmptyVolume(kToolsName, kToolsFolder);
    addEmptyVolume(kRunVolume, kRunFolder, {{"medium", "Memory"}});
  }

  const Launch& launch_;
  const JobSpec& spec_;
  PodDraft& draft_;
  Json& podSpec_;
  Json& main_;
  const bool ownSshd_;  // Of any role.
  const bool ssh_;      // Rota's.
  const bool sudo_;
  const bool copies_;
  const bool wraps_;  // The command is known, so the tools can run it.
  bool hasTools_ = false;

  // The files of the pod's folder: from its Secret, and from its annotations.
  Json items_ = Json::array();
  Json fields_ = Json::array();
};

}  // namespace

void equip(const Launch& launch, PodDraft& draft) { Equipment(launch, draft).addAll(); }

}  // namespace rota::kube
