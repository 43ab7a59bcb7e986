#include "plugins/formats/manifests/kept_template.h"

#include <algorithm>

#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

// An empty list is left out.
ItemPtr withList(const ItemPtr& holder, const FieldPath& field, std::vector<ItemPtr> items) {
  return withValue(holder, field,
                   items.empty() ? nullptr : listOfItems(std::move(items), holder->origin));
}

std::vector<ItemPtr> itemsNotNamed(const SourceField& list, const std::set<std::string>& names) {
  std::vector<ItemPtr> kept;
  for (const SourceField& item : list.items()) {
    if (!names.contains(item["name"].text())) {
      kept.push_back(item.item());
    }
  }
  return kept;
}

void noteReferences(const Item& item, const std::string& key, std::set<std::string>& names) {
  static const std::vector<std::string> kHolders{"configMap", "configMapRef", "configMapKeyRef",
                                                 "secret",    "secretRef",    "secretKeyRef"};
  for (const Entry& entry : item.entries) {
    if ((entry.key == "name" || entry.key == "secretName") && isAmong(key, kHolders)) {
      names.insert(entry.value->text);
    }
    noteReferences(*entry.value, entry.key, names);
  }
  for (const ItemPtr& element : item.items) {
    noteReferences(*element, key, names);
  }
}

void warnOfOverridden(const SourceField& podTemplate) {
  const SourceField pod = podTemplate["spec"];
  pod["schedulerName"].warn("is ignored: the queue chooses the scheduler");
  for (const char* field : {"hostname", "subdomain"}) {
    pod[field].warn("is ignored: a pod is called ROLE-INDEX, under its job's Service");
  }
  for (const SourceField& label : podTemplate["metadata"]["labels"].members()) {
    if (isAmong(label.key(), {"jobId", "jobRole", "gpuType", "app.kubernetes.io/managed-by"}) ||
        label.key().starts_with("training.kubeflow.org/")) {
      label.warn("is ignored: Rota sets this label");
    }
  }
  for (const char* kind : {"nodeAffinity", "podAffinity", "podAntiAffinity"}) {
    pod["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"].warn(
        "is not seen where Rota chooses the nodes, so a pod may wait on one that it rules out; "
        "nodeSelector is seen");
  }
}

}  // namespace

bool isPlainVolume(const SourceField& volume, const SourceField& pod, const SourceField& main) {
  const std::string name = volume["name"].text();
  const auto isPlainUse = [](const SourceField& use) {
    return std::ranges::all_of(use.item()->entries, [](const Entry& entry) {
      return isAmong(entry.key, {"name", "mountPath", "subPath", "readOnly"});
    });
  };
  for (const SourceField& list : {pod["initContainers"], pod["containers"]}) {
    for (const SourceField& container : list.items()) {
      for (const SourceField& use : container["volumeMounts"].items()) {
        if (use["name"].text() == name && (container.item() != main.item() || !isPlainUse(use))) {
          return false;
        }
      }
    }
  }
  return volume["persistentVolumeClaim"] || volume["nfs"] ||
         (volume["hostPath"] && !volume["hostPath"]["type"].text().ends_with("OrCreate"));
}

ItemPtr keptTemplate(const SourceField& podTemplate, const SourceField& main,
                     const ContainerEnvironment& environment, const std::set<std::string>& mounted,
                     Translation& to) {
  const SourceField pod = podTemplate["spec"];
  warnOfOverridden(podTemplate);
  ItemPtr container = withList(main.item(), {"env"}, environment.leftInEnv);
  container = withList(container, {"envFrom"}, environment.leftInEnvFrom);
  container = withList(container, {"volumeMounts"}, itemsNotNamed(main["volumeMounts"], mounted));
  std::vector<ItemPtr> containers = pod["containers"].item()->items;
  *std::ranges::find(containers, main.item()) = container;

  ItemPtr spec = withList(pod.item(), {"volumes"}, itemsNotNamed(pod["volumes"], mounted));
  spec = withList(spec, {"containers"}, containers);
  for (const char* field : {"nodeSelector", "nodeName", "imagePullSecrets"}) {
    spec = withValue(spec, {field}, nullptr);
  }
  noteReferences(*spec, "", to.namedByPods);
  pod.accept();

  ItemPtr kept = withValue(nullptr, {"spec"}, spec);
  for (const char* marks : {"labels", "annotations"}) {
    if (const SourceField given = podTemplate["metadata"][marks]) {
      kept = withValue(kept, {"metadata", marks}, given.item());
      given.accept();
    }
  }
  // It says which container is the attempt.
  return withValue(kept, {"metadata", "annotations", "kubectl.kubernetes.io/default-container"},
                   containers.size() > 1 ? main["name"].required().item() : nullptr);
}

}  // namespace rota::manifests
