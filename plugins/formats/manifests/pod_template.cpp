#include "plugins/formats/manifests/pod_template.h"

#include <algorithm>

#include "plugins/formats/manifests/kept_template.h"
#include "plugins/formats/manifests/pod_resources.h"
#include "plugins/formats/manifests/template_json.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

constexpr const char* kOnlyKept = "has no effect on a host";

std::vector<std::string> wordsOf(const SourceField& list) {
  std::vector<std::string> words;
  for (const SourceField& word : list.items()) {
    words.push_back(word.text(word.item()->text));
  }
  return words;
}

// Also from a shell's script.
bool startsSshd(const std::vector<std::string>& command) {
  std::string text = joined(command, " ");
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("\t\n;&|/").find(c) != std::string_view::npos; },
      ' ');
  const auto words = split(text, ' ');
  return std::ranges::count(words, "sshd") > 0 ||
         text.find("service ssh start") != std::string::npos;
}

// Returns whether the role has an sshd of its own.
bool translateCommand(const SourceField& container, bool isMpiWorker, bool inImage, Draft& role) {
  std::vector<std::string> words = wordsOf(container["command"]);
  const bool hasProgram = !words.empty();
  const SourceField first = container[hasProgram ? "command" : "args"];
  const std::vector<std::string> arguments = wordsOf(container["args"]);
  words.insert(words.end(), arguments.begin(), arguments.end());
  const bool hasSshd = isMpiWorker && startsSshd(words);
  if (hasSshd && !inImage) {
    first.warn("is not run: it starts sshd, and Rota's own ssh takes its place");
    return false;
  }
  if (!words.empty()) {
    role.set({"command"}, listItem(words, first.origin())).set({"expand"}, "true", first);
  }
  if (hasSshd) {
    role.set({"ownSshd"}, "true", first);
  }
  if (!words.empty() && !hasProgram && inImage) {
    role.set({"entrypoint"}, "true", first);
  } else if (!hasProgram) {
    first.warn("is the whole command on a host, which does not have the image's entrypoint");
  }
  return hasSshd;
}

void warnOfWhatHostsLack(const SourceField& pod, const SourceField& main) {
  for (const SourceField& other : pod["containers"].items()) {
    if (other.key() != main.key()) {
      other.warn("is not run on a host, where a pod is its main container alone");
    }
  }
  pod["initContainers"].warn("are not run on a host; stageIn can fetch data before the command");
  for (const SourceField& context : {pod["securityContext"], main["securityContext"]}) {
    for (const char* field : {"runAsUser", "runAsGroup"}) {
      context[field].warn("never chooses the account: on a host, a job runs as its owner");
    }
  }
  main["ports"].warn("are not used on a host, where Rota chooses the framework's ports");
}

// Nothing for a volume that a host cannot have, of which it warns.
std::optional<Draft> mountOf(const SourceField& volume, const SourceField& use, Translation& to) {
  Draft mount(use);
  if (const SourceField claim = volume["persistentVolumeClaim"]) {
    mount.copyText({to.onKubernetes ? "claim" : "volume"}, claim["claimName"].required())
        .copySwitch({"readOnly"}, claim["readOnly"]);
    to.companion("PersistentVolumeClaim", claim["claimName"].text());
  } else if (const SourceField host = volume["hostPath"]) {
    mount.copyText({"hostPath"}, host["path"].required());
    if (host["type"].text().ends_with("OrCreate")) {
      host["type"].warn("creates nothing: the path must be there");
    }
  } else if (const SourceField nfs = volume["nfs"]) {
    mount
        .set({"nfs"}, concat(nfs["server"].required().text(), ":", nfs["path"].required().text()),
             nfs)
        .copySwitch({"readOnly"}, nfs["readOnly"]);
  } else {
    volume.accept();
    use.warn(concat("is not mounted on a host: the volume on line ", volume.origin().line,
                    " is no persistentVolumeClaim, hostPath or nfs"));
    return std::nullopt;
  }
  mount.copyText({"path"}, use["mountPath"].required())
      .copyText({"subPath"}, use["subPath"])
      .copySwitch({"readOnly"}, use["readOnly"]);
  // The kubelet makes a subPath that is missing.
  if (!to.onKubernetes && !use["subPath"].text().empty() &&
      findEntry(*mount.item(), "readOnly") == nullptr) {
    mount.set({"create"}, "true", use);
  }
  return mount;
}

}  // namespace

SourceField PodTemplates::mainOf(const SourceField& podTemplate) const {
  const SourceField list = podTemplate.required()["spec"].required()["containers"];
  const std::vector<SourceField> containers = list.required().items();
  for (const SourceField& container : containers) {
    if (container["name"].text() == mainContainer_ || mainContainer_.empty()) {
      return container;
    }
  }
  if (containers.size() > 1) {
    list.refuse("has none with the name " + inQuotes(mainContainer_) + ", which is the one to run");
  }
  return containers[0];
}

Draft PodTemplates::read(const std::string& role, const SourceField& podTemplate, bool isMpi) {
  const SourceField container = mainOf(podTemplate);
  const SourceField pod = podTemplate["spec"];
  const ContainerEnvironment environment = environmentOf(container, to_);
  Draft draft(container);
  draft.copyText({"image"}, container["image"]).set({"env"}, environment.variables);
  hasOwnSshd_ |= translateCommand(container, isMpi && role == "worker", to_.onKubernetes, draft);
  ItemPtr kept = podTemplate.item();
  if (to_.onKubernetes) {
    translatePodResources(pod, container, isMpi && role == "launcher" ? 0 : kWhole, draft);
    kept = keptTemplate(podTemplate, container, environment, readMounts(role, pod, container), to_);
    readKubernetesOptions(pod);
  } else {
    warnOfWhatHostsLack(pod, container);
    translateHostResources(container, draft);
    readMounts(role, pod, container);
    if (const SourceField directory = container["workingDir"]; !directory.text().empty()) {
      share({"directory"}, directory.text(), directory);
    }
  }
  draft.set({"podTemplate"}, templateJson(*kept), podTemplate);
  readPlacement(podTemplate);

  if (const SourceField grace = pod["terminationGracePeriodSeconds"]) {
    share({"stop", "grace"}, concat(grace.count()), grace);
  }
  if (const SourceField limit = pod["activeDeadlineSeconds"]) {
    share({"timeLimit"}, concat(limit.count()), limit);
  }
  podTemplate["metadata"]["creationTimestamp"].accept();
  podTemplate.reportRest(to_.onKubernetes ? "is ignored: it is Rota's to set" : kOnlyKept);
  ++roles_;
  return draft;
}

// Rota needs these to choose nodes and ports, and has them once for all roles.
void PodTemplates::readKubernetesOptions(const SourceField& pod) {
  to_.job.copySwitch({"kubernetes", "hostNetwork"}, pod["hostNetwork"]);
  for (const SourceField& secret : pod["imagePullSecrets"].items()) {
    pullSecrets_.push_back(secret["name"].required().item());
  }
  for (const SourceField& given : pod["tolerations"].items()) {
    Draft toleration(given);
    toleration.copyText({"key"}, given["key"]).copyText({"effect"}, given["effect"]);
    if (given["operator"].choice({"Equal", "Exists"}, "Equal") == "Equal") {
      toleration.copyText({"value"}, given["value"]);
    }
    tolerations_.push_back(toleration.item());
  }
}

void PodTemplates::readPlacement(const SourceField& podTemplate) {
  constexpr std::size_t kMostLabels = 64;
  const SourceField pod = podTemplate["spec"];
  const std::vector<SourceField> labels = pod["nodeSelector"].members();
  if (labels.size() > kMostLabels) {
    pod["nodeSelector"].refuse(concat("has more than ", kMostLabels, " labels"));
  }
  for (const SourceField& label : labels) {
    if (to_.onKubernetes) {
      share({"nodeSelector", label.key()}, label.text(), label, true);
    } else if (label.key() != "kubernetes.io/os" || label.text() != "linux") {
      share({"nodeSelector", label.key() == "kubernetes.io/hostname" ? "node" : label.key()},
            label.text(), label, true);
    }
  }
  if (const SourceField node = pod["nodeName"]; !node.text().empty()) {
    share({"nodeSelector", "node"}, node.text(), node, true);
  }
  const SourceField annotations = podTemplate["metadata"]["annotations"];
  if (const SourceField topology = annotations["kueue.x-k8s.io/podset-required-topology"]) {
    if (findEntry(*to_.job.item(), "array") != nullptr) {
      topology.warn("is ignored: each task of an array is placed by itself");
    } else {
      share({"within"}, topology.text(), topology, true);
    }
  }
}

std::set<std::string> PodTemplates::readMounts(const std::string& role, const SourceField& pod,
                                               const SourceField& container) {
  std::map<std::string, SourceField> volumes;
  for (const SourceField& volume : pod["volumes"].items()) {
    if (!volumes.emplace(volume["name"].required().text(), volume).second) {
      volume["name"].refuse("is the name of an earlier volume");
    }
  }
  constexpr std::size_t kMostMounts = 100;
  if (container["volumeMounts"].item()->items.size() > kMostMounts) {
    container["volumeMounts"].refuse(concat("has more than ", kMostMounts, " entries"));
  }
  std::set<std::string> used;
  for (const SourceField& use : container["volumeMounts"].items()) {
    const auto volume = volumes.find(use["name"].required().text());
    if (volume == volumes.end()) {
      use["name"].refuse("the pod has no volume " + inQuotes(use["name"].text()));
    }
    if (to_.onKubernetes && !isPlainVolume(volume->second, pod, container)) {
      continue;
    }
    used.insert(volume->first);
    if (const auto mount = mountOf(volume->second, use, to_)) {
      std::vector<std::string> values;
      for (const Entry& entry : mount->item()->entries) {
        values.insert(values.end(), {entry.key, entry.value->text});
      }
      mounts_.try_emplace(values, SharedMount{*mount, {}}).first->second.roles.push_back(role);
    }
  }
  for (const auto& [name, volume] : volumes) {
    if (!used.contains(name) && !to_.onKubernetes) {
      volume.warn("is not mounted in the main container, and " + std::string(kOnlyKept));
    }
  }
  return used;
}

void PodTemplates::share(const FieldPath& field, const std::string& value, const SourceField& from,
                         bool mustAgree) {
  const auto [first, isNew] = shared_.try_emplace(field, value, from.origin().line);
  const std::string clash =
      concat("differs from line ", first->second.second, ", and all roles of a job have one value");
  if (isNew) {
    to_.job.set(field, value, from);
  } else if (first->second.first != value && mustAgree) {
    from.refuse(clash);
  } else if (first->second.first != value) {
    from.warn("is ignored: it " + clash);
  }
}

void PodTemplates::finish() {
  std::vector<ItemPtr> mounts;
  for (auto& [values, shared] : mounts_) {
    if (shared.roles.size() < roles_) {
      shared.mount.set({"roles"}, listItem(shared.roles, shared.mount.item()->origin));
    }
    mounts.push_back(shared.mount.item());
  }
  const Origin origin = to_.job.item()->origin;
  to_.job.set({"mounts"}, listOfItems(std::move(mounts), origin));
  if (to_.onKubernetes) {
    const auto listAtFirst = [&origin](const std::vector<ItemPtr>& items) {
      return listOfItems(items, items.empty() ? origin : items[0]->origin);
    };
    to_.job.set({"kubernetes", "pullSecrets"}, listAtFirst(pullSecrets_))
        .set({"kubernetes", "tolerations"}, listAtFirst(tolerations_));
  }
  // For Kubernetes, a pod past its own deadline has failed like any other.
  if (shared_.contains({"timeLimit"})) {
    to_.retryRules.push_back(withValue(nullptr, {"reasons"}, listItem({"TimeLimit"}, origin)));
  }
}

}  // namespace rota::manifests
