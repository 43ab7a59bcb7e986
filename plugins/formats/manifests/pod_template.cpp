#include "plugins/formats/manifests/pod_template.h"

#include <algorithm>

#include "plugins/formats/manifests/container_env.h"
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

void translateCommand(const SourceField& container, bool isMpiWorker, Draft& role) {
  std::vector<std::string> words = wordsOf(container["command"]);
  const bool hasProgram = !words.empty();
  const SourceField first = container[hasProgram ? "command" : "args"];
  const std::vector<std::string> arguments = wordsOf(container["args"]);
  words.insert(words.end(), arguments.begin(), arguments.end());
  if (isMpiWorker && startsSshd(words)) {
    first.warn("is not run: it starts sshd, and Rota's own ssh takes its place");
  } else if (!words.empty()) {
    if (!hasProgram) {
      first.warn("is the whole command on a host, which does not have the image's entrypoint");
    }
    role.set({"command"}, listItem(words, first.origin())).set({"expand"}, "true", first);
  }
}

void translateResources(const SourceField& resources, Draft& role) {
  constexpr std::size_t kMostNames = 100;
  const SourceField requests = resources["requests"];
  const SourceField limits = resources["limits"];
  translateCpu(requests["cpu"], limits["cpu"], role);
  translateMemory(requests["memory"], limits["memory"], role);
  for (const SourceField& side : {requests, limits}) {
    if (side.item()->entries.size() > kMostNames) {
      side.refuse(concat("names more than ", kMostNames, " resources"));
    }
    for (const SourceField& amount : side.members()) {
      const std::string& name = amount.key();
      if (name == "cpu" || name == "memory" || !amount) {
        continue;
      }
      if (name == "ephemeral-storage" || name.starts_with("hugepages-")) {
        amount.warn("is neither booked nor limited on a host");
        continue;
      }
      if (name.find('/') == std::string::npos) {
        amount.refuse("is no resource of Kubernetes",
                      "They are cpu, memory, and names with a domain, such as nvidia.com/gpu.");
      }
      const std::int64_t thousandths = quantityOf(amount, kWhole);
      if (thousandths % kWhole != 0) {
        amount.refuse("must be a whole number");
      }
      if (limits[name] && quantityOf(limits[name], kWhole) != thousandths) {
        amount.refuse(concat("must equal its limit, on line ", limits[name].origin().line));
      }
      const bool isGpu = name == "nvidia.com/gpu" || name == "alpha.kubernetes.io/nvidia-gpu";
      role.set({"resources", isGpu ? "gpu" : name}, thousandths / kWhole, amount);
    }
  }
}

void warnOfAccount(const SourceField& securityContext) {
  for (const char* field : {"runAsUser", "runAsGroup"}) {
    securityContext[field].warn("never chooses the account: on a host, a job runs as its owner");
  }
}

// Nothing for a volume that a host cannot have, of which it warns.
std::optional<Draft> mountOf(const SourceField& volume, const SourceField& use, Translation& to) {
  Draft mount(use);
  if (const SourceField claim = volume["persistentVolumeClaim"]) {
    mount.copyText({"volume"}, claim["claimName"].required())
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
  if (!use["subPath"].text().empty() && findEntry(*mount.item(), "readOnly") == nullptr) {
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

Draft PodTemplates::read(const std::string& role, const SourceField& podTemplate,
                         bool isMpiWorker) {
  const SourceField container = mainOf(podTemplate);
  const SourceField pod = podTemplate["spec"];
  for (const SourceField& other : pod["containers"].items()) {
    if (other.key() != container.key()) {
      other.warn("is not run on a host, where a pod is its main container alone");
    }
  }
  pod["initContainers"].warn("are not run on a host; stageIn can fetch data before the command");
  warnOfAccount(pod["securityContext"]);
  warnOfAccount(container["securityContext"]);
  container["ports"].warn("are not used on a host, where Rota chooses the framework's ports");

  Draft draft(container);
  draft.copyText({"image"}, container["image"])
      .set({"env"}, environmentOf(container, to_))
      .set({"podTemplate"}, templateJson(*podTemplate.item()), podTemplate);
  translateCommand(container, isMpiWorker, draft);
  translateResources(container["resources"], draft);
  readMounts(role, pod, container);
  readPlacement(podTemplate);

  if (const SourceField directory = container["workingDir"]; !directory.text().empty()) {
    share({"directory"}, directory.text(), directory);
  }
  if (const SourceField grace = pod["terminationGracePeriodSeconds"]) {
    share({"stop", "grace"}, concat(grace.count()), grace);
  }
  if (const SourceField limit = pod["activeDeadlineSeconds"]) {
    share({"timeLimit"}, concat(limit.count()), limit);
  }
  podTemplate["metadata"]["creationTimestamp"].accept();
  podTemplate.reportRest(kOnlyKept);
  ++roles_;
  return draft;
}

void PodTemplates::readPlacement(const SourceField& podTemplate) {
  constexpr std::size_t kMostLabels = 64;
  const SourceField pod = podTemplate["spec"];
  const std::vector<SourceField> labels = pod["nodeSelector"].members();
  if (labels.size() > kMostLabels) {
    pod["nodeSelector"].refuse(concat("has more than ", kMostLabels, " labels"));
  }
  for (const SourceField& label : labels) {
    if (label.key() != "kubernetes.io/os" || label.text() != "linux") {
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

void PodTemplates::readMounts(const std::string& role, const SourceField& pod,
                              const SourceField& container) {
  std::map<std::string, SourceField> volumes;
  for (const SourceField& volume : pod["volumes"].items()) {
    if (!volumes.emplace(volume["name"].required().text(), volume).second) {
      volume["name"].refuse("is the name of an earlier volume");
    }
  }
  std::set<std::string> used;
  for (const SourceField& use : container["volumeMounts"].items()) {
    const auto volume = volumes.find(use["name"].required().text());
    if (volume == volumes.end()) {
      use["name"].refuse("the pod has no volume " + inQuotes(use["name"].text()));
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
    if (!used.contains(name)) {
      volume.warn("is not mounted in the main container, and " + std::string(kOnlyKept));
    }
  }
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
  // For Kubernetes, a pod past its own deadline has failed like any other.
  if (shared_.contains({"timeLimit"})) {
    to_.retryRules.push_back(withValue(nullptr, {"reasons"}, listItem({"TimeLimit"}, origin)));
  }
}

}  // namespace rota::manifests
