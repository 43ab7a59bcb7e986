// Which leave a job's pod templates need. Only the fields that are named here are known to stay
// within the pod, so any other, also one that a later Kubernetes adds, needs `privileged`.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/checking.h"
#include "core/kubernetes.h"
#include "core/leave.h"
#include "core/tolerations.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/kubernetes/objects/template.h"
#include "plugins/kubernetes/objects/template_field.h"

namespace rota::kube {
namespace {

// Others' controllers and the runtime act on keys with a domain or dots: they add a pod to a group,
// give it a cloud identity, another network or devices.
bool isInertMark(const std::string& key, const TemplateField& value) {
  static const FieldNames kInert{kContainerAnnotation,
                                 kManagedByLabel,
                                 "cluster-autoscaler.kubernetes.io/safe-to-evict",
                                 "karpenter.sh/do-not-disrupt",
                                 "kueue.x-k8s.io/podset-preferred-topology",
                                 "kueue.x-k8s.io/podset-required-topology"};
  if (key == "sidecar.istio.io/inject") {
    return value.text() == "false";
  }
  // The controller's own Service and workload select by it.
  if (key == "app.kubernetes.io/name") {
    return !value.text().starts_with("rota");
  }
  return isAmong(key, kInert) || key.starts_with(kKubeflowPrefix) ||
         key.starts_with("app.kubernetes.io/") || key.starts_with("prometheus.io/") ||
         (key.find_first_of("./") == std::string::npos &&
          !isAmong(key, {"controller-uid", "controller-revision-hash", "pod-template-hash"}));
}

class TemplateGuard {
 public:
  TemplateGuard(const JobSpec& job, std::set<std::string>& words) : job_(job), words_(words) {}

  void check(const TemplateField& podTemplate) {
    refuseOthers(podTemplate, {"metadata", "spec"});
    checkMetadata(podTemplate["metadata"]);
    const TemplateField spec = podTemplate["spec"];
    checkPod(spec);
    checkPodContext(spec["securityContext"]);
    checkAffinity(spec["affinity"]);
    for (const TemplateField& toleration : spec["tolerations"].items()) {
      checkToleration(toleration);
    }
    for (const TemplateField& volume : spec["volumes"].items()) {
      checkVolume(volume);
    }
    for (const char* list : {"initContainers", "containers"}) {
      for (const TemplateField& container : spec[list].items()) {
        checkContainer(container);
      }
    }
  }

 private:
  void need(bool needed, std::string_view kind, const std::string& name = "") {
    if (needed) {
      words_.insert(concat(kind, name));
    }
  }

  // The first field is enough for a message.
  void needPrivilege(bool needed, const TemplateField& field) {
    if (needed && !std::exchange(isPrivileged_, true)) {
      need(true, leave::kPrivilegedFor, field.place());
    }
  }

  void needByName(const TemplateField& source, std::string_view kind, const char* field = "name") {
    need(static_cast<bool>(source), kind, source[field].text());
  }

  void know(const TemplateField& field, const FieldNames& known) {
    for (const std::string& key : field.keys()) {
      needPrivilege(!isAmong(key, known), field[key]);
    }
  }

  static void refuseOthers(const TemplateField& field, const FieldNames& known) {
    for (const std::string& key : field.keys()) {
      if (!isAmong(key, known)) {
        field[key].refuse("cannot be set in a pod template");
      }
    }
  }

  static std::string ownName(const TemplateField& holder) {
    std::string name = holder["name"].text();
    if (name == "rota" || name.starts_with("rota-")) {
      holder["name"].refuse("cannot begin with \"rota-\", as Rota's own names do");
    }
    return name;
  }

  void checkMetadata(const TemplateField& metadata) {
    refuseOthers(metadata, {"labels", "annotations", "name", "generateName", "namespace",
                            "creationTimestamp"});
    for (const TemplateField& marks : {metadata["labels"], metadata["annotations"]}) {
      for (const std::string& key : marks.keys()) {
        if (lowered(key).starts_with("rota/")) {
          marks[key].refuse("is Rota's own");
        }
        needPrivilege(!isInertMark(key, marks[key]), marks[key]);
      }
    }
  }

  void checkPod(const TemplateField& spec) {
    static const std::map<std::string, std::string> kRefused{
        {"nodeName", "would pass by the scheduler: use the job's `nodeSelector: {node: NAME}`"},
        {"resources", "is what Rota books: use the role's `resources`"},
        {"overhead", "is what Rota books: use the role's `resources`"},
        {"ephemeralContainers", "cannot be set when a pod is created"}};
    for (const auto& [field, why] : kRefused) {
      if (spec[field]) {
        spec[field].refuse(why);
      }
    }
    static const FieldNames kKnown{
        // Checked in this class.
        "containers", "initContainers", "volumes", "securityContext", "affinity", "hostNetwork",
        "hostPID", "hostIPC", "serviceAccountName", "serviceAccount",
        "automountServiceAccountToken", "imagePullSecrets", "priorityClassName", "tolerations",
        // Rota sets these itself.
        "restartPolicy", "terminationGracePeriodSeconds", "activeDeadlineSeconds", "hostname",
        "subdomain", "schedulerName",
        // These concern the pod alone.
        "nodeSelector", "topologySpreadConstraints", "dnsPolicy", "dnsConfig", "hostAliases",
        "setHostnameAsFQDN", "enableServiceLinks", "shareProcessNamespace", "os", "readinessGates",
        "hostUsers"};
    know(spec, kKnown);
    if (spec["hostNetwork"].isTrue() && !kubernetesOf(job_).hostNetwork) {
      spec["hostNetwork"].refuse("needs `kubernetes.hostNetwork`, so that Rota books the ports");
    }
    for (const char* field : {"hostPID", "hostIPC"}) {
      needPrivilege(spec[field].isTrue(), spec[field]);
    }
    for (const char* field : {"serviceAccount", "serviceAccountName"}) {
      if (const std::string name = spec[field].text(); !name.empty()) {
        account_ = name;
        need(true, leave::kServiceAccount, name);
      }
    }
    need(spec["automountServiceAccountToken"].isTrue(), leave::kServiceAccount, account_);
    for (const TemplateField& secret : spec["imagePullSecrets"].items()) {
      needByName(secret, leave::kSecret);
    }
    const std::string priority = spec["priorityClassName"].text();
    need(!priority.empty(), leave::kPriorityClass, priority);
  }

  // The job's own count where Rota chooses nodes, and need leave.
  void checkToleration(const TemplateField& toleration) const {
    const bool hasValue = isAmong(toleration["operator"].text(), {"", "Equal"});
    const Taint reach{toleration["key"].text(), hasValue ? toleration["value"].text() : "",
                      toleration["effect"].text()};
    if (!tolerates(kubernetesOf(job_).tolerations, reach)) {
      toleration.refuse("needs the same in the job's `kubernetes.tolerations`");
    }
  }

  // A pod that must stay away from others also keeps them away, from as much as a whole zone.
  void checkAffinity(const TemplateField& affinity) {
    know(affinity, {"nodeAffinity", "podAffinity", "podAntiAffinity"});
    know(affinity["podAntiAffinity"], {"preferredDuringSchedulingIgnoredDuringExecution"});
  }

  void checkSharedContext(const TemplateField& context) {
    for (const char* field : {"runAsUser", "runAsGroup"}) {
      need(context[field].number().has_value(), leave::kAnyUser);
    }
    for (const char* field : {"seccompProfile", "appArmorProfile"}) {
      know(context[field], {"type"});
      needPrivilege(context[field] && context[field]["type"].text() != "RuntimeDefault",
                    context[field]);
    }
  }

  void checkPodContext(const TemplateField& context) {
    know(context,
         {"runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile", "appArmorProfile", "fsGroup",
          "fsGroupChangePolicy", "supplementalGroups", "supplementalGroupsPolicy"});
    checkSharedContext(context);
    need(context["fsGroup"] || !context["supplementalGroups"].items().empty(), leave::kAnyUser);
    need(!isAmong(context["supplementalGroupsPolicy"].text(), {"", "Strict"}), leave::kAnyUser);
  }

  void checkContainerContext(const TemplateField& context) {
    know(context,
         {"runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile", "appArmorProfile",
          "privileged", "allowPrivilegeEscalation", "capabilities", "readOnlyRootFilesystem"});
    checkSharedContext(context);
    know(context["capabilities"], {"drop"});
    needPrivilege(context["privileged"].isTrue(), context["privileged"]);
    need(context["allowPrivilegeEscalation"].isTrue(), leave::kSudo);
  }

  void checkVolume(const TemplateField& volume) {
    know(volume, {"name", "emptyDir", "downwardAPI", "image", "configMap", "secret", "projected",
                  "persistentVolumeClaim", "hostPath", "nfs"});
    volumes_.insert(ownName(volume));
    needByName(volume["configMap"], leave::kConfigMap);
    needByName(volume["secret"], leave::kSecret, "secretName");
    needByName(volume["persistentVolumeClaim"], leave::kClaim, "claimName");
    needByName(volume["hostPath"], leave::kHostPath, "path");
    if (const TemplateField nfs = volume["nfs"]) {
      if (!checking::isWord(nfs["server"].text(), "-_.:") || !nfs["path"].text().starts_with('/')) {
        nfs.refuse("needs a server's name or address, and an absolute path");
      }
      need(true, leave::kNfs, concat(nfs["server"].text(), ":", nfs["path"].text()));
    }
    know(volume["projected"], {"sources", "defaultMode"});
    for (const TemplateField& source : volume["projected"]["sources"].items()) {
      know(source, {"downwardAPI", "configMap", "secret", "serviceAccountToken"});
      needByName(source["configMap"], leave::kConfigMap);
      needByName(source["secret"], leave::kSecret);
      need(static_cast<bool>(source["serviceAccountToken"]), leave::kServiceAccount, account_);
    }
  }

  void checkContainer(const TemplateField& container) {
    static const FieldNames kKnown{
        // Checked in this class.
        "name", "securityContext", "env", "envFrom", "volumeMounts", "volumeDevices", "ports",
        "resources", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle",
        // These concern the container alone.
        "image", "imagePullPolicy", "command", "args", "workingDir", "stdin", "stdinOnce", "tty",
        "terminationMessagePath", "terminationMessagePolicy", "restartPolicy", "resizePolicy"};
    know(container, kKnown);
    ownName(container);
    checkContainerContext(container["securityContext"]);
    checkVariables(container);
    checkMounts(container);
    know(container["resources"], {"requests", "limits"});
    for (const TemplateField& port : container["ports"].items()) {
      know(port, {"name", "containerPort", "protocol", "hostPort", "hostIP"});
      need(port["hostPort"].number() > 0 || port["hostIP"], leave::kHostNetwork);
    }
    const TemplateField lifecycle = container["lifecycle"];
    know(lifecycle, {"postStart", "preStop", "stopSignal"});
    for (const TemplateField& action :
         {container["livenessProbe"], container["readinessProbe"], container["startupProbe"],
          lifecycle["postStart"], lifecycle["preStop"]}) {
      checkAction(action);
    }
  }

  // The kubelet itself calls a `host`, from the node's network.
  void checkAction(const TemplateField& action) {
    know(action, {"exec", "httpGet", "tcpSocket", "grpc", "sleep", "initialDelaySeconds",
                  "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold",
                  "terminationGracePeriodSeconds"});
    know(action["grpc"], {"port", "service"});
    for (const TemplateField& call : {action["httpGet"], action["tcpSocket"]}) {
      know(call, {"host", "port", "path", "scheme", "httpHeaders"});
      need(!call["host"].text().empty(), leave::kHostNetwork);
    }
  }

  void checkVariables(const TemplateField& container) {
    for (const TemplateField& variable : container["env"].items()) {
      know(variable, {"name", "value", "valueFrom"});
      const TemplateField source = variable["valueFrom"];
      know(source, {"fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"});
      needByName(source["configMapKeyRef"], leave::kConfigMap);
      needByName(source["secretKeyRef"], leave::kSecret);
    }
    for (const TemplateField& source : container["envFrom"].items()) {
      know(source, {"prefix", "configMapRef", "secretRef"});
      needByName(source["configMapRef"], leave::kConfigMap);
      needByName(source["secretRef"], leave::kSecret);
    }
  }

  void checkMounts(const TemplateField& container) {
    // Rota's volumes would come without their subPath and readOnly.
    for (const char* list : {"volumeMounts", "volumeDevices"}) {
      for (const TemplateField& use : container[list].items()) {
        if (!volumes_.contains(use["name"].text())) {
          use["name"].refuse("names no volume of this template");
        }
      }
    }
    for (const TemplateField& use : container["volumeDevices"].items()) {
      know(use, {"name", "devicePath"});
    }
    for (const TemplateField& use : container["volumeMounts"].items()) {
      know(use, {"name", "mountPath", "subPath", "subPathExpr", "readOnly", "recursiveReadOnly",
                 "mountPropagation"});
      const TemplateField propagation = use["mountPropagation"];
      needPrivilege(!isAmong(propagation.text(), {"", "None", "HostToContainer"}), propagation);
      if (use["mountPath"].text().find(".rota") != std::string::npos) {
        use["mountPath"].refuse("cannot lie in /.rota, which is Rota's own");
      }
    }
  }

  const JobSpec& job_;
  std::set<std::string>& words_;
  std::string account_ = "default";
  std::set<std::string> volumes_;
  bool isPrivileged_ = false;
};

}  // namespace

std::vector<std::string> leaveNeededBy(const JobSpec& spec) {
  constexpr std::size_t kMostWords = 100;
  std::set<std::string> words;
  for (const Role& role : spec.roles) {
    if (role.podTemplate.empty()) {
      continue;
    }
    const checking::Path field{"roles", role.name, "podTemplate"};
    try {
      const Json podTemplate = readTemplate(role.podTemplate);
      TemplateGuard(spec, words).check({podTemplate, field});
      shareOfMain(podTemplate, resourcesOf(role));
    } catch (const Json::exception&) {
      checking::reject(field, "has a value of the wrong type");
    } catch (const std::invalid_argument& error) {
      checking::reject(field, error.what());
    }
    if (words.size() > kMostWords) {
      checking::reject(field, concat("takes the job past ", kMostWords, " things that need leave"));
    }
  }
  return {words.begin(), words.end()};
}

}  // namespace rota::kube
