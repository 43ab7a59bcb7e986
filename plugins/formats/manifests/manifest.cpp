#include "plugins/formats/manifests/manifest.h"

#include <algorithm>
#include <tuple>

#include "plugins/formats/manifests/translation.h"
#include "plugins/formats/text.h"

namespace rota {
namespace manifests {
namespace {

constexpr const char* kUnknown = "unknown field, which is ignored";

// The versions of each kind of job.
const std::map<std::string, std::vector<std::string>>& jobKinds() {
  static const std::vector<std::string> kTraining{"kubeflow.org/v1", "kubeflow.org/v1beta2",
                                                  "kubeflow.org/v1beta1", "kubeflow.org/v1alpha2"};
  static const std::map<std::string, std::vector<std::string>> kKinds{
      {"MPIJob", {"kubeflow.org/v2beta1", "kubeflow.org/v1", "kubeflow.org/v1alpha2"}},
      {"PyTorchJob", kTraining},
      {"TFJob", kTraining},
      {"JAXJob", {"kubeflow.org/v1"}},
      {"Job", {"batch/v1"}}};
  return kKinds;
}

bool isKubernetesObject(const ItemPtr& document) {
  const Entry* kind = findEntry(*document, "kind");
  return findEntry(*document, "apiVersion") != nullptr ||
         (kind != nullptr && jobKinds().contains(kind->value->text));
}

bool isDltsJob(const Item& document) {
  const auto has = [&document](const char* key) { return findEntry(document, key) != nullptr; };
  return has("jobtrainingtype") || has("vcName") || (has("jobName") && has("cmd"));
}

// With a List's items in its place.
void collectObjects(const ItemPtr& document, std::vector<Remark>& warnings,
                    std::vector<Companion>& objects) {
  const SourceField object(document, warnings);
  const std::string kind = object["kind"].required().text();
  if (!kind.ends_with("List")) {
    const SourceField metadata = object["metadata"];
    objects.push_back({object, kind, metadata["name"].text()});
    return;
  }
  for (const SourceField& item : object["items"].items()) {
    collectObjects(item.required().item(), warnings, objects);
  }
  for (const char* field : {"apiVersion", "metadata", "items"}) {
    object[field].accept();
  }
  object.reportRest(kUnknown);
}

SourceField takeJob(std::vector<Companion>& objects, const Item& first) {
  const auto isJob = [](const Companion& object) { return jobKinds().contains(object.kind); };
  const auto job = std::ranges::find_if(objects, isJob);
  if (job == objects.end()) {
    std::vector<std::string> kinds;
    for (const auto& [kind, versions] : jobKinds()) {
      kinds.push_back(kind);
    }
    const std::string hint = "The kinds that Rota reads are " + joined(kinds, ", ") + ".";
    if (objects.size() == 1) {
      const auto meant = nearestName(objects[0].kind, kinds, 1);
      objects[0].document["kind"].refuse(
          concat(inQuotes(objects[0].kind), " is no kind of job",
                 meant ? "; did you mean " + inQuotes(*meant) + "?" : ""),
          hint);
    }
    throw DocumentError(first.origin, {}, "no document of this file is a job", hint);
  }
  if (const auto second = std::find_if(job + 1, objects.end(), isJob); second != objects.end()) {
    second->document["kind"].refuse(concat("a second job begins here, after the ", job->kind,
                                           " on line ", job->document.origin().line),
                                    "Nothing was submitted. Give each job a file of its own.");
  }
  SourceField document = job->document;
  document["apiVersion"].required().choice(jobKinds().at(job->kind), "");
  objects.erase(job);
  return document;
}

void translateMetadata(const SourceField& document, Draft& job) {
  const SourceField metadata = document["metadata"];
  if (const SourceField name = eitherOf(metadata["name"], metadata["generateName"])) {
    const std::string text = name.text();
    job.set({"name"}, name.key() == "name" ? text : text.substr(0, text.find_last_not_of('-') + 1),
            name);
  }
  metadata["namespace"].warn("is ignored: a job belongs to a queue; use --queue");
  for (const SourceField& label : metadata["labels"].members()) {
    if (label.key() == "kueue.x-k8s.io/queue-name") {
      job.copyText({"queue"}, label);
    } else {
      label.warn("is ignored: a job has no labels");
    }
  }
  metadata["annotations"].warn("are ignored: a job has no annotations");
  for (const char* field : {"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink",
                            "managedFields", "ownerReferences", "finalizers"}) {
    metadata[field].warn("is ignored: it is a cluster's own record");
  }
  document["status"].warn("is ignored: it is a cluster's own record");
}

bool namesImage(const Item& item) {
  return std::ranges::any_of(item.items, [](const ItemPtr& part) { return namesImage(*part); }) ||
         std::ranges::any_of(item.entries, [](const Entry& entry) {
           return entry.key == "image" ? !entry.value->text.empty() : namesImage(*entry.value);
         });
}

void warnOfCompanions(const Translation& to, std::vector<Remark>& warnings) {
  for (const Companion& other : to.companions) {
    const std::string title = concat("the ", shortened(other.kind), " ", inQuotes(other.name));
    if (to.onKubernetes && (!other.used || other.kind == "PersistentVolumeClaim" ||
                            to.namedByPods.contains(other.name))) {
      warnings.push_back(other.document.remark(
          title + " is not created: if the pods need it, it must be in Rota's namespace"));
    } else if (!other.used) {
      warnings.push_back(
          other.document.remark(title + " is ignored: the job has no use for it on a host"));
    } else if (other.kind == "PersistentVolumeClaim") {
      warnings.push_back(other.document.remark(
          title + " is not created: the job mounts its queue's volume of that name"));
    } else {
      for (const char* field : {"apiVersion", "metadata", "type", "immutable"}) {
        other.document[field].accept();
      }
      other.document.reportRest(kUnknown);
    }
  }
}

void translateKubernetes(const std::vector<ItemPtr>& documents, Images images, Manifest& manifest) {
  std::vector<Companion> objects;
  for (const ItemPtr& document : documents) {
    collectObjects(document, manifest.warnings, objects);
  }
  const SourceField document = takeJob(objects, *documents[0]);
  const bool onKubernetes =
      images == Images::asWritten ? namesImage(*document["spec"].item()) : images == Images::given;
  Translation to{Draft(document), manifest, onKubernetes, std::move(objects)};
  translateMetadata(document, to.job);
  const Entry* labelled = findEntry(*to.job.item(), "queue");
  const ItemPtr queue = labelled == nullptr ? nullptr : labelled->value;
  (document["kind"].text() == "Job" ? translateBatchJob : translateKubeflowJob)(document, to);
  if (queue && findEntry(*to.job.item(), "queue")->value->text != queue->text) {
    manifest.warnings.push_back({queue->origin,
                                 {"metadata", "labels", "kueue.x-k8s.io/queue-name"},
                                 "is ignored, since schedulingPolicy names another queue"});
  }
  document.reportRest(kUnknown);
  warnOfCompanions(to, manifest.warnings);
  manifest.job = to.job.set({"retryRules"}, listOfItems(to.retryRules, document.origin())).item();
}

void translateDlts(const std::vector<ItemPtr>& documents, Manifest& manifest) {
  if (documents.size() > 1) {
    throw DocumentError(documents[1]->origin, {}, "a second document begins here",
                        "Nothing was submitted. Give each job a file of its own.");
  }
  const SourceField document(documents[0], manifest.warnings);
  Translation to{Draft(document), manifest};
  translateDltsJob(document, to);
  document.reportRest(kUnknown);
  manifest.job = to.job.item();
}

}  // namespace
}  // namespace manifests

std::optional<Manifest> readManifest(const std::vector<ItemPtr>& documents, Images images) {
  Manifest manifest;
  if (std::ranges::any_of(documents, manifests::isKubernetesObject)) {
    manifests::translateKubernetes(documents, images, manifest);
  } else if (!documents.empty() && manifests::isDltsJob(*documents[0])) {
    manifests::translateDlts(documents, manifest);
  } else {
    return std::nullopt;
  }
  // Several roles may read one field.
  const auto key = [](const Remark& remark) {
    return std::tie(remark.origin.line, remark.field, remark.text);
  };
  std::ranges::sort(manifest.warnings, {}, key);
  const auto repeats = std::ranges::unique(manifest.warnings, {}, key);
  manifest.warnings.erase(repeats.begin(), repeats.end());
  return manifest;
}

}  // namespace rota
