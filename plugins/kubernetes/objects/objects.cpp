#include "plugins/kubernetes/objects/objects.h"

#include <kj/encoding.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/checking.h"
#include "core/kubernetes.h"
#include "core/pod_names.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/kubernetes/client/api.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/kubernetes/objects/parts.h"
#include "plugins/kubernetes/objects/template.h"
#include "plugins/kubernetes/tools/equipment.h"

namespace rota::kube {
namespace {

using Life = Object::Life;

std::int64_t secondsUp(Micros duration) { return (duration + kSecond - 1) / kSecond; }

void markAsOwn(const Launch& launch, Life life, const std::string& name, Json& metadata) {
  const AttemptKey& key = launch.key;
  metadata["name"] = name;
  Json& labels = metadata["labels"];
  labels[kManagedByLabel] = kManagedBy;
  labels[kHomeLabel] = launch.container->home;
  labels[kJobLabel] = concat(key.job);
  if (life != Life::job) {
    labels[kGangLabel] = gangNameOf(launch.container->home, key);
  }
  if (life == Life::pod) {
    metadata["annotations"][kAttemptAnnotation] = concat(
        key.epoch, ".", key.job, ".", key.task, ".", key.role, ".", key.index, ".", key.attempt);
  }
}

std::string collectionOf(const std::string& space, const std::string& apiVersion,
                         const std::string& kind) {
  return concat(apiVersion == "v1" ? "/api/" : "/apis/", apiVersion, "/namespaces/", escaped(space),
                "/", lowered(kind), "s");
}

// Manifests select by these, and read them through a fieldRef.
void addOperatorLabels(const PodParts& parts, Json& metadata) {
  const AttemptKey& key = parts.launch.key;
  const std::string& framework = parts.job.framework;
  if (framework == "indexed") {
    for (const char* marks : {"labels", "annotations"}) {
      metadata[marks]["batch.kubernetes.io/job-completion-index"] =
          concat(parts.job.array ? key.task : key.index);
    }
  } else if (!framework.empty() && framework != "dlts") {
    const auto put = [&metadata](const char* name, const std::string& value) {
      metadata["labels"][concat(kKubeflowPrefix, name)] = labelValueOf(value);
    };
    put("job-name", parts.job.name);
    put("replica-type", key.role);
    put("replica-index", concat(key.index));
    if (isAmong(framework, {"openmpi", "intelmpi", "mpich"})) {
      put("job-role", key.role);
    } else if (key.index == 0 && key.role == leadRole(parts.job).name) {
      put("job-role", "master");
    }
  }
}

void setMetadata(PodParts& parts) {
  const Launch& launch = parts.launch;
  Json metadata = Json::object();
  for (const char* marks : {"labels", "annotations"}) {
    for (const auto& [key, value] : fieldOf(parts.pod["metadata"], marks).items()) {
      if (key != kGpuTypeLabel && !key.starts_with(kKubeflowPrefix)) {
        metadata[marks][key] = value;
      }
    }
  }
  markAsOwn(launch, Life::pod, parts.name(), metadata);
  metadata["finalizers"] = Json::array({kFinalizer});
  addOperatorLabels(parts, metadata);

  Json& labels = metadata["labels"];
  labels[kMemberLabel] = objectNameOf(parts.given.home, launch.key.job);
  labels[kRoleLabel] = labelValueOf(launch.key.role);
  if (!parts.given.gpuType.empty()) {
    labels[kGpuTypeLabel] = labelValueOf(parts.given.gpuType);
  }
  Json& annotations = metadata["annotations"];
  annotations[kOwnerAnnotation] = launch.owner;
  annotations[kContainerAnnotation] = parts.main().at("name");
  if (launch.timeLimit) {
    annotations[kTimeLimitAnnotation] = concat(*launch.timeLimit);
  }
  if (launch.stallLimit) {
    annotations[kStallLimitAnnotation] = concat(*launch.stallLimit);
  }
  parts.pod["metadata"] = std::move(metadata);
}

void setLifetime(PodParts& parts) {
  constexpr Micros kMargin = 60 * kSecond;
  const Launch& launch = parts.launch;
  Json& spec = parts.spec();
  spec["restartPolicy"] = "Never";
  // With no grace at all, a deleted pod's object goes before its processes do.
  spec["terminationGracePeriodSeconds"] = std::max<std::int64_t>(secondsUp(launch.stop.grace), 1);
  spec.erase("activeDeadlineSeconds");
  if (launch.timeLimit) {
    // For when no controller runs. The kubelet's count includes pulling the image.
    spec["activeDeadlineSeconds"] =
        secondsUp(parts.job.startDeadline + *launch.timeLimit + launch.stop.grace + kMargin);
  }
}

void setCredentials(PodParts& parts) {
  Json& spec = parts.spec();
  const bool named = !textOfField(spec, "serviceAccountName").empty() ||
                     !textOfField(spec, "serviceAccount").empty();
  spec.emplace("automountServiceAccountToken", named);

  std::set<std::string> secrets(parts.given.rules.pullSecrets.begin(),
                                parts.given.rules.pullSecrets.end());
  secrets.insert(kubernetesOf(parts.job).pullSecrets.begin(),
                 kubernetesOf(parts.job).pullSecrets.end());
  for (const Json& secret : fieldOf(spec, "imagePullSecrets")) {
    secrets.insert(textOfField(secret, "name"));
  }
  spec.erase("imagePullSecrets");
  for (const std::string& secret : secrets) {
    spec["imagePullSecrets"].push_back({{"name", secret}});
  }
}

// Kubernetes keeps pods apart that name the same port of a host.
void useHostNetwork(PodParts& parts) {
  Json& spec = parts.spec();
  spec["hostNetwork"] = true;
  if (spec.value("dnsPolicy", "ClusterFirst") == "ClusterFirst") {
    spec["dnsPolicy"] = "ClusterFirstWithHostNet";
  }
  std::set<int> named;
  for (const Json* container : parts.containers()) {
    for (const Json& port : fieldOf(*container, "ports")) {
      named.insert(port.value("containerPort", 0));
    }
  }
  for (const BookedPort& port : parts.launch.booking.ports) {
    if (named.insert(port.number).second) {
      parts.main()["ports"].push_back({{"containerPort", port.number}, {"hostPort", port.number}});
    }
  }
}

void joinService(PodParts& parts) {
  const std::string service = objectNameOf(parts.given.home, parts.launch.key.job);
  parts.add(Life::job, "v1", "Service", service,
            {{"spec",
              {{"clusterIP", "None"},
               {"publishNotReadyAddresses", true},
               {"selector", {{kMemberLabel, service}}}}}});
  Json& spec = parts.spec();
  spec["hostname"] = hostnameOf(parts.job, parts.launch.key);
  spec["subdomain"] = service;
  spec["dnsConfig"]["searches"].push_back(
      concat(service, ".", parts.space, ".svc.", parts.given.config.clusterDomain));
  // A Service called "rota" would give each pod variables that pass for Rota's.
  spec.emplace("enableServiceLinks", false);
  if (kubernetesOf(parts.job).hostNetwork) {
    useHostNetwork(parts);
  }
}

void addEquipment(PodParts& parts) {
  const Launch& launch = parts.launch;
  PodDraft draft{.pod = parts.pod,
                 .container = parts.main(),
                 .identity = parts.identity,
                 .secretName = parts.name(),
                 .secret = parts.secret,
                 .jobSecretName = objectNameOf(parts.given.home, launch.key.job),
                 .gangSecretName = gangNameOf(parts.given.home, launch.key)};
  equip(launch, draft);
  if (!draft.gangSecret.empty()) {
    parts.addSecret(Life::gang, draft.gangSecretName, draft.gangSecret);
  }
  if (launch.access) {
    const JobKeys& keys = launch.access->keys;
    parts.addSecret(Life::job, draft.jobSecretName,
                    {{"userKey", keys.userKey},
                     {"userPublicKey", keys.userPublicKey},
                     {"hostKey", keys.hostKey},
                     {"hostPublicKey", keys.hostPublicKey},
                     {"token", keys.token}});
  }
  if (!parts.secret.empty()) {
    parts.addSecret(Life::pod, parts.name(), parts.secret);
  }
}

Objects assembleObjects(const Launch& launch, const std::string& space,
                        std::optional<Identity> onMachine) {
  const ContainerLaunch& given = *launch.container;
  Json pod = readTemplate(given.podTemplate);
  PodParts parts{launch, given, *given.spec, space, pod, mainIndexOf(pod)};
  pod["apiVersion"] = "v1";
  pod["kind"] = "Pod";
  chooseIdentity(parts, onMachine);
  setProgram(parts);
  setResources(parts);
  setMetadata(parts);
  setEnvironment(parts);
  setLifetime(parts);
  setCredentials(parts);
  joinService(parts);
  addVolumes(parts);
  placePod(parts);
  addEquipment(parts);
  return {std::move(parts.before),
          {Life::pod, collectionOf(space, "v1", "Pod"), parts.name(), pod.dump()}};
}

}  // namespace

std::string PodParts::name() const { return podNameOf(given.home, launch.key); }

Json& PodParts::spec() const { return pod["spec"]; }

Json& PodParts::main() const { return spec()["containers"][mainIndex]; }

std::vector<Json*> PodParts::containers() const {
  std::vector<Json*> all;
  for (const char* list : {"initContainers", "containers"}) {
    if (spec().contains(list)) {
      for (Json& container : spec()[list]) {
        all.push_back(&container);
      }
    }
  }
  return all;
}

void PodParts::add(Life life, const std::string& apiVersion, const std::string& kind,
                   const std::string& objectName, Json object) {
  object["apiVersion"] = apiVersion;
  object["kind"] = kind;
  markAsOwn(launch, life, objectName, object["metadata"]);
  before.push_back({life, collectionOf(space, apiVersion, kind), objectName, object.dump()});
}

void PodParts::addSecret(Life life, const std::string& objectName, const SecretData& data) {
  // No kubelet watches a Secret that is immutable.
  Json object{{"immutable", true}};
  for (const auto& [key, value] : data) {
    object["data"][key] =
        kj::encodeBase64(kj::arrayPtr(value.data(), value.size()).asBytes()).cStr();
  }
  add(life, "v1", "Secret", objectName, std::move(object));
}

std::string labelValueOf(const std::string& text) {
  constexpr std::size_t kLongest = 63;
  std::string value = text.substr(0, kLongest);
  std::ranges::replace_if(
      value, [](char c) { return !checking::isWord(std::string(1, c), "-_."); }, '-');
  value.erase(value.find_last_not_of("-_.") + 1);
  return value.erase(0, value.find_first_not_of("-_."));
}

Objects objectsOf(const Launch& launch, const std::string& space,
                  std::optional<Identity> onMachine) {
  constexpr int kNotUtf8 = 316;
  if (!launch.problem.empty() || !launch.container) {
    throw CannotRun(launch.problem.empty() ? "the job has no image" : launch.problem);
  }
  try {
    return assembleObjects(launch, space, onMachine);
  } catch (const Json::exception& error) {
    // Its own message may quote the value.
    throw CannotRun(error.id == kNotUtf8
                        ? "Kubernetes takes only UTF-8 in a command, a path or a name"
                        : "the pod template has a value of the wrong type");
  } catch (const std::invalid_argument& error) {
    throw CannotRun(concat("the pod template: ", error.what()));
  }
}

}  // namespace rota::kube
