// Kubernetes manifests.

#include <gtest/gtest.h>

#include "core/wording.h"
#include "test/unit/formats/reading.h"

namespace rota::reading {
namespace {

std::string podOf(const std::string& container, const std::string& pod = "") {
  return concat("{spec: {containers: [{image: i, ", container, "}], ", pod, "}}");
}

// Without an image, it runs on a host.
std::string hostPodOf(const std::string& container, const std::string& pod = "") {
  return swapped(podOf(container, pod), "image: i",
                 container.starts_with("command") ? "name: c" : "command: [c]");
}

// `lines` begin at line 5.
std::string batchJob(const std::string& lines, const std::string& pod = podOf("command: [c]")) {
  return concat("apiVersion: batch/v1\nkind: Job\nspec:\n  template: ", pod, "\n", lines, "\n");
}

std::string kubeflowJob(const std::string& kind, const std::string& field, const Texts& roles,
                        const std::string& lines = "") {
  std::string text = concat("apiVersion: kubeflow.org/", kind == "MPIJob" ? "v2beta1" : "v1",
                            "\nkind: ", kind, "\nspec:\n  ", field, ":\n");
  for (const std::string& role : roles) {
    text += concat("    ", role, "template: ", podOf("command: [c]"), "}\n");
  }
  return text + lines + "\n";
}

// `lines` begin at line 7.
std::string mpiJob(const std::string& lines) {
  return kubeflowJob("MPIJob", "mpiReplicaSpecs", {"Worker: {replicas: 2, ", "Launcher: {"}, lines);
}

std::string tfJob(const Texts& roles, const std::string& lines = "") {
  return kubeflowJob("TFJob", "tfReplicaSpecs", roles, lines);
}

std::string torchJob(const Texts& roles, const std::string& lines = "") {
  return kubeflowJob("PyTorchJob", "pytorchReplicaSpecs", roles, lines);
}

TEST(MpiJob, ReadsItsSettings) {
  const ReadJob job = jobOf(mpiJob(R"(  slotsPerWorker: 4
  mpiImplementation: Intel
  runLauncherAsWorker: true
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    {backoffLimit: 1, suspend: true, activeDeadlineSeconds: 90, cleanPodPolicy: Running,
     schedulingPolicy: {queue: q, minAvailable: 3}})"));
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_EQ(job.spec.framework, "intelmpi");
  EXPECT_EQ(*job.spec.mpi, (MpiOptions{4, true}));
  EXPECT_EQ(job.spec.retries, 1);
  EXPECT_TRUE(job.spec.suspend);
  EXPECT_EQ(job.spec.deadline, 90 * kSecond);
  EXPECT_EQ(job.spec.queue, "q");
}

TEST(MpiJob, ReadsOlderSpellings) {
  const JobSpec current = specOf(mpiJob(
      "  mpiImplementation: Intel\n  runPolicy: {backoffLimit: 2, activeDeadlineSeconds: 9}"));
  for (const char* version : {"v1", "v1alpha2"}) {
    const ReadJob older = jobOf(swapped(
        mpiJob("  mpiDistribution: IntelMPI\n  backoffLimit: 2\n  activeDeadlineSeconds: 9\n"
               "  cleanPodPolicy: Running"),
        "v2beta1", version));
    EXPECT_EQ(older.spec, current);
    EXPECT_EQ(older.warnings, Texts());
  }
  EXPECT_EQ(jobOf(mpiJob("  backoffLimit: 2\n  runPolicy: {backoffLimit: 3}")).warnings,
            Texts{"f:7: spec.backoffLimit: is ignored, since line 8 gives the same setting"});
}

TEST(MpiJob, ACommandReplacesTheLaunchersAndOtherFlagsAreForTheWorkers) {
  const JobSpec spec = readJob({.text = mpiJob(""),
                                .overrides = {{{"replicas"}, scalarItem("5", {.flag = "-r"})}},
                                .command = {"mpirun", "$(X)"},
                                .onHost = true});
  EXPECT_EQ(rolesIn(spec), "1 launcher (nothing); 5 worker daemon (cpu 1)");
  EXPECT_EQ(spec.roles[0].command, (Texts{"mpirun", "$(X)"}));
  EXPECT_FALSE(spec.roles[0].expand);
  EXPECT_EQ(spec.roles[1].command, Texts{"c"});
  EXPECT_EQ(spec.roles[0].image + spec.roles[1].image, "");
}

TEST(Manifest, RunsUnlessAnotherControllerManagesIt) {
  const auto mpi = [](const std::string& name) {
    return specOf(mpiJob("  runPolicy: {managedBy: " + name + "}")).managedBy;
  };
  EXPECT_EQ(mpi("kubeflow.org/mpi-operator") + mpi("rota") + mpi(""), "");
  EXPECT_EQ(mpi("kueue.x-k8s.io/multikueue"), "kueue.x-k8s.io/multikueue");
  EXPECT_EQ(mpi("kubernetes.io/job-controller"), "kubernetes.io/job-controller");
  EXPECT_EQ(specOf(batchJob("  managedBy: kubernetes.io/job-controller")).managedBy, "");
  EXPECT_EQ(specOf(tfJob({"Worker: {"}, "  runPolicy: {managedBy: kubeflow.org/training-operator}"))
                .managedBy,
            "");
}

TEST(KubeflowJob, HasItsOwnSuccessRule) {
  const std::string workers = "Worker: {replicas: 2, ";
  EXPECT_EQ(specOf(torchJob({workers, "Master: {"})).success, SuccessRule::lead);
  EXPECT_EQ(specOf(torchJob({workers})).success, SuccessRule::all);
  EXPECT_EQ(specOf(torchJob({workers}, "  elasticPolicy: {}")).success, SuccessRule::any);
  EXPECT_EQ(specOf(tfJob({workers})).success, SuccessRule::lead);
  const JobSpec all =
      specOf(tfJob({"PS: {", "Evaluator: {", workers}, "  successPolicy: AllWorkers"));
  EXPECT_EQ(all.success, SuccessRule::all);
  EXPECT_EQ(rolesIn(all), "2 worker (cpu 1); 1 ps daemon (cpu 1); 1 evaluator daemon (cpu 1)");
}

TEST(KubeflowJob, RestartsAsItsFirstRoleSays) {
  const std::string limit = "  runPolicy: {backoffLimit: 3}";
  EXPECT_EQ(specOf(torchJob({"Worker: {"}, limit)).retries, 3);
  EXPECT_EQ(specOf(tfJob({"Worker: {"}, limit)).retries, 0);
  const ReadJob job =
      jobOf(tfJob({"PS: {restartPolicy: Never, ", "Chief: {restartPolicy: ExitCode, "}, limit));
  EXPECT_EQ(job.spec.retries, 3);
  ASSERT_EQ(job.spec.retryRules.size(), 1);
  EXPECT_EQ(job.spec.retryRules[0].action, RetryAction::fail);
  EXPECT_EQ(job.spec.retryRules[0].exitCodes.back(), 127);
  EXPECT_EQ(placesIn(job), Texts{"f:5: spec.tfReplicaSpecs.PS.restartPolicy"});
}

TEST(PytorchJob, ReadsItsElasticPolicy) {
  const ReadJob job = jobOf(torchJob({"Worker: {replicas: 2, "}, R"(  elasticPolicy:
    {minReplicas: 1, maxReplicas: 3, maxRestarts: 0, rdzvBackend: etcd, rdzvHost: h, rdzvPort: 99,
     rdzvId: x, rdzvConf: [{key: a, value: "1"}, {key: b, value: c}], nProcPerNode: 2})"));
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_EQ(*job.spec.pytorch,
            (PytorchOptions{"2", ElasticOptions{1, 3, 0, "etcd", "h", 99, "x", "a=1,b=c"}}));
}

TEST(BatchJob, IsAnArrayWithOneLimitOnFailures) {
  const JobSpec spec = specOf(batchJob("  completions: 5\n  backoffLimit: 2"));
  EXPECT_EQ(spec.array, (ArraySpec{{{0, 4}}, 1, 0, true}));
  EXPECT_EQ(spec.retries, 2);
  EXPECT_EQ(specOf(batchJob("")).array, std::nullopt);
  EXPECT_EQ(placesIn(jobOf(batchJob("  parallelism: 3"))), Texts{"f:5: spec.parallelism"});
}

TEST(BatchJob, ReadsLimitsForEachIndexAndFailureRules) {
  const ReadJob job = jobOf(batchJob(R"(  completions: 5
  parallelism: 2
  completionMode: Indexed
  backoffLimitPerIndex: 1
  maxFailedIndexes: 3
  podFailurePolicy:
    rules:
    - {action: Ignore, onExitCodes: {operator: In, values: [75]}}
    - {action: FailIndex, onExitCodes: {operator: In, values: [2, 3]}}
    - {action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}
    - {action: FailJob, onPodConditions: [{type: DisruptionTarget}]})"));
  EXPECT_EQ(placesIn(job), Texts{"f:15: spec.podFailurePolicy.rules.3.onPodConditions.0"});
  EXPECT_EQ(job.spec.array, (ArraySpec{{{0, 4}}, 2, 3, false}));
  EXPECT_EQ(job.spec.retries, 1);
  EXPECT_FALSE(job.spec.retryLost);
  const std::vector<RetryRule>& rules = job.spec.retryRules;
  ASSERT_EQ(rules.size(), 3);
  EXPECT_EQ(rules[0], (RetryRule{{75}, {}, RetryAction::free}));
  EXPECT_EQ(rules[1], (RetryRule{{2, 3}, {}, RetryAction::fail}));
  EXPECT_EQ(rules[2].action, RetryAction::failJob);
  EXPECT_EQ(rules[2].exitCodes.size(), 254);
  EXPECT_EQ(rules[2].exitCodes.front(), 2);
}

TEST(PodTemplate, HasTheQuantitiesOfKubernetes) {
  const auto resources = [](const std::string& text) {
    return *specOf(batchJob("", hostPodOf("resources: " + text))).roles[0].resources;
  };
  EXPECT_EQ(resources("{limits: {cpu: 1.1, memory: 500M, nvidia.com/gpu: '2', rdma/hca: 1}}"),
            (Resources{1100, 500'000'000, 2000, {{"rdma/hca", 1}}}));
  EXPECT_EQ(resources("{requests: {cpu: 100u, memory: 1e9}, limits: {cpu: 2, memory: 1.5Gi}}"),
            (Resources{1, std::int64_t{1536} << 20}));
  EXPECT_EQ(resources("{limits: {memory: 1E9}}"), (Resources{1000, 1'000'000'000}));
}

TEST(PodTemplate, GivesTheJobItsPlaceLimitsAndMounts) {
  const ReadJob job = jobOf(batchJob(
      "",
      hostPodOf(R"(workingDir: /w, volumeMounts: [{name: a, mountPath: '/a $(b)', subPath: s},
                   {name: b, mountPath: /b, readOnly: true}, {name: c, mountPath: /c}])",
                R"(nodeSelector: {kubernetes.io/os: linux, kubernetes.io/hostname: n1, rack: 07},
                   terminationGracePeriodSeconds: 5, activeDeadlineSeconds: 60,
                   volumes: [{name: a, persistentVolumeClaim: {claimName: sets}},
                   {name: b, hostPath: {path: /h}}, {name: c, nfs: {server: s, path: /e}}])")));
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_EQ(job.spec.directory, "/w");
  EXPECT_EQ(job.spec.nodeSelector, (std::vector<Variable>{{"node", "n1"}, {"rack", "07"}}));
  EXPECT_EQ(job.spec.stop.grace, 5 * kSecond);
  EXPECT_EQ(job.spec.timeLimit, 60 * kSecond);
  EXPECT_EQ(job.spec.retryRules, (std::vector<RetryRule>{{{}, {"TimeLimit"}}}));
  EXPECT_EQ(
      mountsIn(job.spec),
      (std::vector<Mount>{{.path = "/a $(b)", .volume = "sets", .subPath = "s", .create = true},
                          {.path = "/b", .hostPath = "/h", .readOnly = true},
                          {.path = "/c", .nfs = "s:/e"}}));
}

TEST(PodTemplate, IsKeptAsJsonWithItsTypes) {
  const JobSpec spec = specOf(batchJob(
      "", podOf("args: [1, no], tty: yes", "a: 0644, b: '7', c: -1.5, d: 1.2.3, e: null")));
  EXPECT_EQ(spec.roles[0].podTemplate,
            R"({"spec":{"containers":[{"image":"i","args":["1","no"],"tty":true}],)"
            R"("a":420,"b":"7","c":-1.5,"d":"1.2.3","e":null}})");
}

TEST(PodTemplate, TakesVariablesFromOtherDocuments) {
  const ReadJob job =
      jobOf(batchJob("", hostPodOf(R"x(envFrom: [{prefix: P_, configMapRef: {name: m}}],
      env: [{name: T, valueFrom: {secretKeyRef: {name: s, key: t}}}, {name: EMPTY},
            {name: U, value: "$(P_A) $$(P_A) $(NONE) $("}, {name: V, value: "x$(T)"},
            {name: W, valueFrom: {secretKeyRef: {name: elsewhere, key: t}}}])x")) +
            R"(---
{apiVersion: v1, kind: Namespace, metadata: {name: n}}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {A: one}}
- {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {t: aHVzaA==}}
- {apiVersion: v1, kind: Secret, metadata: {name: spare}}
)");
  EXPECT_EQ(job.spec.roles[0].env, (std::vector<Variable>{{"EMPTY", ""},
                                                          {"P_A", "one"},
                                                          {"T", "hush"},
                                                          {"U", "one $(P_A) $(NONE) $("},
                                                          {"V", "xhush"}}));
  EXPECT_EQ(job.secretVariables, (Texts{"T", "V"}));
  ASSERT_EQ(job.warnings.size(), 3);
  EXPECT_TRUE(begins(job.warnings[0], "f:7: spec.template.spec.containers.0.env.4.valueFrom"));
  EXPECT_TRUE(begins(job.warnings[1], R"(f:10: the Namespace "n" is ignored)"));
  EXPECT_TRUE(begins(job.warnings[2], R"(f:17: the Secret "spare" is ignored)"));
}

TEST(PodTemplate, RefusesAVariableMadeOfOneThatOnlyAPodKnows) {
  const auto job = [](const std::string& path, const std::string& later) {
    return batchJob("", hostPodOf(concat("command: [c], env: [{name: I, valueFrom: {fieldRef: ",
                                         "{fieldPath: ", path, "}}},\n      ", later, "]")));
  };
  const std::string out = "{name: OUT, value: shard-$(I)}";
  const std::string error = errorOf(job("job-completion-index", out));
  EXPECT_TRUE(begins(error, "f:5"));
  EXPECT_TRUE(error.find(R"(env.1.value: refers to "I", which has no)") != std::string::npos)
      << error;
  EXPECT_TRUE(errorOf(job("metadata.name", out)).find(R"(refers to "I")") != std::string::npos);
  EXPECT_EQ(specOf(job("metadata.name", "{name: I, value: a}, " + out)).roles[0].env,
            (std::vector<Variable>{{"I", "a"}, {"OUT", "shard-a"}}));
  EXPECT_EQ(specOf(job("metadata.name", "{name: OUT, value: $$(I)}")).roles[0].env,
            (std::vector<Variable>{{"OUT", "$(I)"}}));
}

TEST(PodTemplate, VariablesCannotGrowWithoutBound) {
  std::string env = "{name: A, value: aaaa}";
  for (int i = 0; i < 60; ++i) {
    env += ", {name: A, value: $(A)$(A)}";
  }
  EXPECT_TRUE(errorOf(batchJob("", podOf("env: [" + env + "]"))).ends_with("past 4 MiB"));
}

TEST(Manifest, NamesEveryFieldThatItDoesNotHonour) {
  const ReadJob job = jobOf(R"(apiVersion: batch/v1
kind: Job
metadata:
  namespace: team
  labels: {app: a}
  creationTimestamp: null
spec:
  backofLimit: 1
  ttlSecondsAfterFinished: 0
  template:
    spec:
      initContainers: [{name: fetch}]
      tolerations: []
      securityContext: {runAsUser: 0, fsGroup: 1}
      volumes: [{name: shm, emptyDir: {}}, {name: spare, hostPath: {path: /}}]
      containers:
      - command: [c]
        volumeMounts: [{name: shm, mountPath: /dev/shm}]
        resources: {limits: {ephemeral-storage: 1Gi}, claims: [a]}
      - name: sidecar
status: {}
other: 1
)");
  const std::string pod = ": spec.template.spec.";
  EXPECT_EQ(placesIn(job),
            (Texts{"f:4: metadata.namespace", "f:5: metadata.labels.app", "f:8: spec.backofLimit",
                   "f:9: spec.ttlSecondsAfterFinished", "f:12" + pod + "initContainers",
                   "f:13" + pod + "tolerations", "f:14" + pod + "securityContext.fsGroup",
                   "f:14" + pod + "securityContext.runAsUser", "f:15" + pod + "volumes.1",
                   "f:18" + pod + "containers.0.volumeMounts.0",
                   "f:19" + pod + "containers.0.resources.claims",
                   "f:19" + pod + "containers.0.resources.limits.ephemeral-storage",
                   "f:20" + pod + "containers.1", "f:22: other"}));
  EXPECT_TRUE(job.warnings.at(2).ends_with(R"(did you mean "backoffLimit"?)"));
}

TEST(Manifest, ARefusalHasItsLine) {
  const std::string container = "f:4: spec.template.spec.containers.0.";
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {torchJob({"Worker: {replicas: $N, "}),
            R"(f:5: spec.pytorchReplicaSpecs.Worker.replicas: "$N" is not a whole number)"},
           {torchJob({"Master: {replicas: 2, "}),
            "f:5: spec.pytorchReplicaSpecs.Master.replicas: must"},
           {torchJob({"Chief: {"}), "f:5: spec.pytorchReplicaSpecs.Chief: is no role"},
           {tfJob({"Chief: {", "Master: {"}), "f:6: spec.tfReplicaSpecs.Master: is a second chief"},
           {swapped(mpiJob(""), "Launcher", "worker"),
            "f:6: spec.mpiReplicaSpecs.worker: is a second"},
           {swapped(mpiJob(""), "replicas: 2,", ""),
            "f:5: spec.mpiReplicaSpecs.Worker.replicas: is missing"},
           {swapped(mpiJob(""), "v2beta1", "v3"),
            R"(f:1: apiVersion: "kubeflow.org/v3" is not one of)"},
           {mpiJob("  mpiImplementation: LAM"),
            R"(f:7: spec.mpiImplementation: "LAM" is not one of)"},
           {batchJob("  suspend: ${S}"), "f:5: spec.suspend: "},
           {batchJob("  completions: 99999999"), "f:5: array: has 99999999 tasks"},
           {batchJob("", podOf("command: a b")), container + "command: expected a list"},
           {batchJob("", podOf("resources: {limits: {memory: 1K}}")),
            container + "resources.limits.memory"},
           {batchJob("", podOf("resources: {limits: {gpu: 1}}")),
            container + "resources.limits.gpu"},
           {batchJob("", podOf("volumeMounts: [{name: v}]")), container + "volumeMounts.0.name"},
           {batchJob("", "{spec: {}}"), "f:4: spec.template.spec: is empty"},
           {batchJob("---") + mpiJob(""),
            "f:7: kind: a second job begins here, after the Job on line 1"},
           {"apiVersion: apps/v1\nkind: Deployment",
            R"(f:2: kind: "Deployment" is no kind of job)"},
           {swapped(mpiJob(""), "MPIJob", "MpiJob"),
            R"(f:2: kind: "MpiJob" is no kind of job; did you mean "MPIJob"?)"},
           {"kind: Job\nspec: {a: 1}", "f:1: apiVersion: is missing"}}) {
    EXPECT_TRUE(begins(errorOf(text), expected));
  }
}

}  // namespace
}  // namespace rota::reading
