// MPIJob, PyTorchJob, TFJob and JAXJob.

#include <algorithm>

#include "plugins/formats/manifests/pod_resources.h"
#include "plugins/formats/manifests/pod_template.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

class KubeflowReader {
 public:
  KubeflowReader(const SourceField& document, Translation& to)
      : kind_(document["kind"].text()),
        isCurrentMpi_(document["apiVersion"].text() == "kubeflow.org/v2beta1"),
        spec_(document["spec"].required()),
        to_(to),
        job_(to.job) {}

  void read() {
    if (kind_ == "MPIJob") {
      readMpi();
    } else if (kind_ == "PyTorchJob") {
      readPytorch();
    } else if (kind_ == "TFJob") {
      readTensorflow();
    } else {
      job_.set({"framework"}, "jax", spec_);
      readRoles("jaxReplicaSpecs", {"Worker"}, "jax");
      readRestarts("Never");
    }
    readRunPolicy();
  }

 private:
  struct Replicas {
    std::string name;
    SourceField spec;
    std::int64_t count;
  };

  // Older versions have these fields directly in the spec.
  SourceField runPolicy(const std::string& field) const {
    return eitherOf(spec_["runPolicy"][field], spec_[field]);
  }

  bool has(const std::string& role) const {
    return std::ranges::count(roles_, role, &Replicas::name) > 0;
  }

  // `types` are in the order of their ranks, so that the deciding role comes first.
  void findRoles(const SourceField& specs, const std::vector<std::string>& types) {
    const std::vector<SourceField> given = specs.required().members();
    for (const SourceField& role : given) {
      if (!nearestName(role.key(), types, 0)) {
        role.refuse(concat("is no role of a ", kind_, ", which has ", joined(types, ", ")));
      }
    }
    for (const std::string& type : types) {
      for (const SourceField& role : given) {
        if (nearestName(role.key(), types, 0) == type) {
          addRole(lowered(type), role);
        }
      }
    }
    if (roles_.empty()) {
      specs.refuse("has no role with a pod");
    }
  }

  void addRole(const std::string& name, const SourceField& role) {
    const SourceField replicas = role.required()["replicas"];
    const bool leads = name == "launcher" || name == "master" || name == "chief";
    if (has(name) || (name == "master" && has("chief"))) {
      role.refuse("is a second " + roles_.back().name);
    }
    if (leads && replicas.count(1) != 1) {
      replicas.refuse("must be 1");
    }
    if (kind_ == "MPIJob" && !leads && replicas.required().count() == 0) {
      replicas.refuse("must be at least 1");
    }
    if (replicas.count(1) == 0) {
      role.warn("is left out, since it has no replicas");
    } else {
      roles_.push_back({name, role, replicas.count(1)});
    }
  }

  void readRoles(const std::string& field, const std::vector<std::string>& types,
                 const std::string& mainContainer) {
    findRoles(spec_[field], types);
    PodTemplates templates(to_, mainContainer);
    for (const Replicas& role : roles_) {
      const SourceField podTemplate = role.spec["template"];
      const SourceField own = podTemplate["spec"]["restartPolicy"];
      if (own.text() != role.spec["restartPolicy"].text()) {
        own.warn("is ignored, as by the operator: restartPolicy belongs beside replicas");
      }
      Draft draft = templates.read(role.name, podTemplate, kind_ == "MPIJob");
      draft.set({"replicas"}, role.count, role.spec["replicas"]);
      job_.set({"roles", role.name}, draft.item());
    }
    templates.finish();
    hasOwnSshd_ = templates.hasOwnSshd();
  }

  // A gang restarts as one, so the first role's policy is the job's.
  void readRestarts(const std::string& byDefault) {
    const std::vector<std::string> policies{"Never", "OnFailure", "Always", "ExitCode"};
    const SourceField first = roles_[0].spec["restartPolicy"];
    const std::string policy = first.choice(policies, byDefault);
    if (policy == "Always") {
      first.warn("is read as OnFailure: a pod that finishes is not run again");
    }
    const auto asRun = [](const std::string& name) {
      return name == "Always" ? "OnFailure" : name;
    };
    for (const Replicas& role : roles_) {
      const SourceField own = role.spec["restartPolicy"];
      if (asRun(own.choice(policies, policy)) != asRun(policy)) {
        own.warn(concat("is ignored: all pods restart together, under the ", roles_[0].name,
                        "'s policy, ", policy));
      }
    }
    const SourceField limit = runPolicy("backoffLimit");
    if (policy != "Never") {
      translateRetries(limit, INT32_MAX, job_);
    } else if (limit.count() > 0) {
      limit.warn("has no effect with restartPolicy Never");
    }
    if (policy == "ExitCode") {
      failOnOwnExit(first);
    }
  }

  void failOnOwnExit(const SourceField& policy) {
    to_.retryRules.push_back(Draft(policy)
                                 .set({"exitCodes"}, listItem(exitCodes(1, 127), policy.origin()))
                                 .set({"action"}, "fail", policy)
                                 .item());
  }

  void readMpi() {
    constexpr std::int64_t kBackoffLimit = 6;
    const SourceField flavour = eitherOf(spec_["mpiImplementation"], spec_["mpiDistribution"]);
    const std::string name = flavour.choice({"OpenMPI", "Intel", "IntelMPI", "MPICH"}, "OpenMPI");
    job_.set({"framework"}, name == "Intel" ? "intelmpi" : name, flavour)
        .copySwitch({"mpi", "launcherAsWorker"}, spec_["runLauncherAsWorker"]);
    const SourceField slots = spec_["slotsPerWorker"];
    if (slots.count(1) == 0) {
      slots.refuse("must be at least 1");
    }
    job_.set({"mpi", "slots"}, slots.count(1), slots);
    if (const SourceField start = spec_["launcherCreationPolicy"];
        start.choice({"AtStartup", "WaitForWorkersReady"}, "") == "AtStartup") {
      start.warn("is ignored: the launcher starts once the workers can be reached");
    }
    readRoles("mpiReplicaSpecs", {"Launcher", "Worker"}, spec_["mainContainer"].text());
    if (const SourceField keys = spec_["sshAuthMountPath"]; hasOwnSshd_) {
      job_.set({"kubernetes", "sshAuthMountPath"}, keys.text("/root/.ssh"), keys);
    } else {
      keys.warn("is ignored: the pods use Rota's own ssh, which has the job's keys");
    }
    if (!has("launcher")) {
      spec_["mpiReplicaSpecs"]["Launcher"].required();
    }
    // Under either policy, the launcher's batch Job runs it again.
    translateRetries(runPolicy("backoffLimit"), kBackoffLimit, job_);
    for (const Replicas& role : roles_) {
      const SourceField policy = role.spec["restartPolicy"];
      const std::string chosen =
          isCurrentMpi_ ? policy.choice({"Never", "OnFailure"}, "")
                        : policy.choice({"Never", "OnFailure", "Always", "ExitCode"}, "");
      if (chosen == "ExitCode" && role.name == "launcher") {
        failOnOwnExit(policy);
      } else if (chosen == "ExitCode" || chosen == "Always") {
        policy.warn("is read as OnFailure, and all pods restart together");
      }
    }
  }

  void readPytorch() {
    const SourceField elastic = spec_["elasticPolicy"];
    job_.set({"framework"}, "pytorch", spec_)
        .copyText({"pytorch", "procsPerNode"},
                  eitherOf(spec_["nprocPerNode"], elastic["nProcPerNode"]));
    readRoles("pytorchReplicaSpecs", {"Master", "Worker"}, "pytorch");
    readRestarts("OnFailure");
    job_.set({"success"}, has("master") ? "lead" : elastic ? "any" : "all", spec_);
    if (!elastic) {
      return;
    }
    std::vector<std::string> conf;
    for (const SourceField& pair : elastic["rdzvConf"].items()) {
      conf.push_back(concat(pair["key"].required().text(), "=", pair["value"].text()));
    }
    elastic["metrics"].warn("are ignored: the job keeps its number of pods");
    job_.set({"pytorch", "elastic"}, Draft(elastic)
                                         .copyCount({"minReplicas"}, elastic["minReplicas"])
                                         .copyCount({"maxReplicas"}, elastic["maxReplicas"])
                                         .copyCount({"maxRestarts"}, elastic["maxRestarts"])
                                         .copyText({"backend"}, elastic["rdzvBackend"])
                                         .copyText({"host"}, elastic["rdzvHost"])
                                         .copyCount({"port"}, elastic["rdzvPort"])
                                         .copyText({"id"}, elastic["rdzvId"])
                                         .set({"conf"}, joined(conf, ","), elastic["rdzvConf"])
                                         .copySwitch({"standalone"}, elastic["standalone"])
                                         .item());
  }

  void readTensorflow() {
    const SourceField dynamic = spec_["enableDynamicWorker"];
    const SourceField success = spec_["successPolicy"];
    job_.set({"framework"}, "tensorflow", spec_)
        .copySwitch({"tensorflow", "dynamicWorkers"}, dynamic);
    if (dynamic.isTrue()) {
      dynamic.warn("only shapes TF_CONFIG: a worker's failure is still the job's");
    }
    readRoles("tfReplicaSpecs", {"Chief", "Master", "Worker", "PS", "Evaluator"}, "tensorflow");
    readRestarts("Never");
    if (success.choice({"AllWorkers"}, "").empty()) {
      return;
    }
    if (has("chief") || has("master")) {
      success.warn("is ignored, as by the operator: the " + roles_[0].name + " decides");
    } else {
      job_.set({"tensorflow", "allWorkers"}, "true", success);
    }
  }

  void readRunPolicy() {
    std::vector<std::string> operators{"kubeflow.org/training-operator"};
    if (kind_ == "MPIJob") {
      operators.resize(isCurrentMpi_ ? 0 : 1);
      operators.emplace_back("kubeflow.org/mpi-operator");
    }
    translateManager(runPolicy("managedBy"), operators, job_);
    translateDeadline(runPolicy("activeDeadlineSeconds"), job_);
    job_.copySwitch({"suspend"}, runPolicy("suspend"));
    warnOfTimeToLive(runPolicy("ttlSecondsAfterFinished"));
    const SourceField clean = runPolicy("cleanPodPolicy");
    if (clean.choice({"None", "Running", "All"}, "Running") != "Running") {
      clean.warn("is read as Running: a job's pods end with it, and their output is kept");
    }

    readSchedulingPolicy(runPolicy("schedulingPolicy"));
  }

  void readSchedulingPolicy(const SourceField& scheduling) {
    std::int64_t pods = 0;
    for (const Replicas& role : roles_) {
      pods += role.count;
    }
    job_.copyText({"queue"}, scheduling["queue"]);
    if (to_.onKubernetes) {
      if (const SourceField least = scheduling["minAvailable"]; least.count(pods) != pods) {
        job_.copyCount({"kubernetes", "minMember"}, least);
      }
      job_.copyText({"kubernetes", "schedulerQueue"}, scheduling["queue"])
          .copyText({"kubernetes", "priorityClass"}, scheduling["priorityClass"])
          .copyCount({"kubernetes", "scheduleTimeout"}, scheduling["scheduleTimeoutSeconds"]);
      translateLeastResources(scheduling["minResources"], job_);
      return;
    }
    if (scheduling["minAvailable"].count(pods) != pods) {
      scheduling["minAvailable"].warn(
          concat("is ignored: all ", pods, " pods are placed together"));
    }
    scheduling["minResources"].warn(
        "are ignored: the job waits for the sum of its pods' resources");
    scheduling["priorityClass"].warn("is ignored: Rota has no classes; use --priority");
    scheduling["scheduleTimeoutSeconds"].warn("is ignored: a job holds no node until all pods fit");
  }

  std::string kind_;
  bool isCurrentMpi_;
  SourceField spec_;
  Translation& to_;
  Draft& job_;
  std::vector<Replicas> roles_;
  bool hasOwnSshd_ = false;
};

}  // namespace

void translateKubeflowJob(const SourceField& document, Translation& to) {
  KubeflowReader(document, to).read();
}

}  // namespace rota::manifests
