// Job files, manifests and config files for Kubernetes.

#include "plugins/formats/config_file.h"
#include "test/unit/formats/reading.h"

namespace rota::reading {
namespace {

// `pod` begins at line 4.
std::string jobOfPod(const std::string& pod, const std::string& metadata = "{}") {
  return concat("apiVersion: batch/v1\nkind: Job\nspec: {template: {metadata: ", metadata,
                ", spec: {\n", pod, "}}}\n");
}

std::string keptIn(const JobSpec& spec) {
  std::string text = spec.roles.at(0).podTemplate;
  std::erase(text, '"');
  return text;
}

TEST(KubernetesBlock, IsRead) {
  const JobSpec spec = specOf(R"(image: i
replicas: 2
mounts: [{path: /d, claim: sets}]
kubernetes:
  sudo: true
  runAsUser: 0
  pullSecrets: b, a
  tolerations: ["team=a:NoSchedule", spot, {effect: NoExecute}]
  minMember: 1
  minResources: {memory: 1Gi, gpu: 1}
podTemplate: {spec: {containers: [{tty: yes}]}}
)");
  EXPECT_EQ(
      *spec.kubernetes,
      (KubernetesOptions{
          .sudo = true,
          .runAsUser = 0,
          .pullSecrets = {"a", "b"},
          .tolerations = {{"", "", "NoExecute"}, {"spot", "", ""}, {"team", "a", "NoSchedule"}},
          .minMember = 1,
          .minResources = Resources{.memory = 1 << 30, .gpu = kWhole}}));
  EXPECT_EQ(spec.mounts.at(0).claim, "sets");
  EXPECT_EQ(keptIn(spec), "{spec:{containers:[{tty:true}]}}");
}

TEST(KubernetesBlock, ARefusalHasItsLine) {
  for (const auto& [lines, expected] : std::vector<std::pair<std::string, std::string>>{
           {"kubernetes: {leave: [sudo]}", "f:2: kubernetes.leave: is rotad's to set"},
           {"kubernetes: {imagePullSecrets: a}",
            R"(f:2: kubernetes.imagePullSecrets: unknown field; did you mean "pullSecrets"?)"},
           {"kubernetes: {tolerations: 'a:Never'}", "f:2: kubernetes.tolerations: an effect is"},
           {"kubernetes: {tolerations: 'ｔｅａｍ'}",
            "f:2: kubernetes.tolerations: a key or a value"},
           {"kubernetes: {tolerations: '=a'}", R"(f:2: kubernetes.tolerations: "=a" is not KEY)"},
           {"kubernetes: {minMember: 2}", "f:2: kubernetes.minMember: must be from 1 to"},
           {"resources: {gpu: 0.5}", "f:2: resources.gpu: must be a whole number"},
           {"directory: src", "f:2: directory: must be an absolute path"}}) {
    EXPECT_TRUE(begins(errorOf("image: i\n" + lines), expected));
  }
  EXPECT_EQ(errorOf("command: c\nkubernetes: {sudo: true}"),
            "f:2: kubernetes: needs a job with an image");
  EXPECT_FALSE(jobOf("command: c\nimage: i\nkubernetes: {sudo: true}", true).spec.kubernetes);
}

TEST(KubernetesConfig, IsReadForTheClusterAndForAQueue) {
  const Config config = readConfig("c", R"(
kubernetes: {accounts: {ada: 1000, bob: "1001:100", eve: {uid: 7}}}
volumes: {sets: {claim: data}}
queues:
  q: {kubernetes: {placement: volcano, allow: "sudo, secret:team-*", tolerations: gpu}}
)");
  EXPECT_EQ(config.kubernetes.accounts,
            (std::vector<PodAccount>{{"ada", 1000}, {"bob", 1001, 100}, {"eve", 7}}));
  EXPECT_EQ(config.queues.at(0).rules.kubernetes,
            (KubernetesRules{.placement = "volcano",
                             .allow = {"secret:team-*", "sudo"},
                             .tolerations = {{"gpu", "", ""}}}));
}

TEST(KubernetesConfig, ARefusalHasItsLine) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"queues:\n  q: {kubernetes: {placement: slurm}}", "c:2: queues.q.kubernetes.placement"},
           {"queues:\n  q: {kubernetes: {allow: root}}", "c:2: queues.q.kubernetes.allow: must be"},
           {"kubernetes:\n  placement: kueue", "c:2: kubernetes.placement: unknown field"},
           {"kubernetes:\n  accounts: {ada: x}", "c:2: kubernetes.accounts.ada.uid"}}) {
    try {
      readConfig("c", text);
      ADD_FAILURE() << text;
    } catch (const FileError& error) {
      EXPECT_TRUE(begins(error.what(), expected));
    }
  }
}

TEST(KeptTemplate, LosesWhatTheJobTakesOver) {
  const ReadJob job = jobOf(jobOfPod(R"(
    containers: [{image: i, args: [a], workingDir: /w, env: [{name: A, value: b}],
                  volumeMounts: [{name: sets, mountPath: /s, subPath: x}, {name: e, mountPath: /e}]}],
    volumes: [{name: sets, persistentVolumeClaim: {claimName: c}}, {name: e, emptyDir: {}}],
    nodeSelector: {pool: a}, nodeName: n, imagePullSecrets: [{name: s}], hostNetwork: true,
    tolerations: [{key: k, operator: Exists}])"));
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_EQ(
      keptIn(job.spec),
      "{spec:{containers:[{image:i,args:[a],workingDir:/w,volumeMounts:[{name:e,mountPath:/e}]"
      "}],volumes:[{name:e,emptyDir:{}}],hostNetwork:true,tolerations:[{key:k,operator:Exists"
      "}]}}");
  EXPECT_TRUE(job.spec.roles[0].entrypoint);
  EXPECT_EQ(job.spec.mounts, (std::vector<Mount>{{.path = "/s", .subPath = "x", .claim = "c"}}));
  EXPECT_EQ(job.spec.nodeSelector, (std::vector<Variable>{{"node", "n"}, {"pool", "a"}}));
  EXPECT_EQ(*job.spec.kubernetes,
            (KubernetesOptions{
                .hostNetwork = true, .pullSecrets = {"s"}, .tolerations = {{"k", "", ""}}}));
}

TEST(KeptTemplate, KeepsAVolumeThatAnotherContainerMounts) {
  const JobSpec spec = specOf(jobOfPod(R"(
    initContainers: [{name: fetch, volumeMounts: [{name: v, mountPath: /v}]}],
    containers: [{image: i, volumeMounts: [{name: v, mountPath: /v}]}],
    volumes: [{name: v, persistentVolumeClaim: {claimName: c}}])"));
  EXPECT_EQ(spec.mounts, std::vector<Mount>());
  EXPECT_NE(keptIn(spec).find("claimName:c"), std::string::npos);
}

TEST(KeptTemplate, KeepsTheVariablesThatOnlyTheClusterKnows) {
  const ReadJob job = jobOf(jobOfPod(R"x(containers: [{image: i, env: [
      {name: A, value: first}, {name: A, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
      {name: B, value: "$(A):1"}, {name: C, value: "$(B)"}, {name: D, value: "$(NONE)"},
      {name: E, valueFrom: {secretKeyRef: {name: here, key: k}}},
      {name: F, valueFrom: {secretKeyRef: {name: there, key: k}}}]}])x") +
                            "---\n{apiVersion: v1, kind: Secret, metadata: {name: here}, "
                            "stringData: {k: hush}}");
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_EQ(job.spec.roles[0].env, (std::vector<Variable>{{"D", "$(NONE)"}, {"E", "hush"}}));
  EXPECT_EQ(keptIn(job.spec),
            "{spec:{containers:[{image:i,env:[{name:A,valueFrom:{fieldRef:{fieldPath:status.podIP}}"
            "},{name:B,value:$(A):1},{name:C,value:$(B)},{name:F,valueFrom:{secretKeyRef:{name:"
            "there,key:k}}}]}]}}");
}

TEST(KeptTemplate, BooksTheWholePodsRequests) {
  const auto booked = [](const std::string& pod) { return rolesIn(specOf(jobOfPod(pod))); };
  const std::string main =
      "{name: m, image: i, resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 8Gi}}}";
  const std::string half = "resources: {limits: {cpu: 500m, memory: 1Gi}}}";
  EXPECT_EQ(booked("containers: [" + main + "]"), "1 worker (cpu 1, memory 1Gi)");
  EXPECT_EQ(booked("containers: [" + main + ", {" + half + "]"), "1 worker (cpu 1.5, memory 2Gi)");
  EXPECT_EQ(booked(concat("initContainers: [{restartPolicy: Always, ", half,
                          ", {resources: {requests: {cpu: 4}}}], containers: [", main, "]")),
            "1 worker (cpu 4.5, memory 2Gi)");
}

TEST(KeptTemplate, WarnsOnlyOfWhatKubernetesWillNotGet) {
  const ReadJob job = jobOf(jobOfPod(R"(schedulerName: volcano,
    initContainers: [{name: fetch}], securityContext: {runAsUser: 0}, dnsPolicy: Default,
    volumes: [{name: m, configMap: {name: settings}}],
    containers: [{name: m, image: i, ports: [{containerPort: 1}]}, {name: sidecar}])",
                                     "{name: n, labels: {app: a, gpuType: V100}}") +
                            "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
  ASSERT_EQ(job.warnings.size(), 4) << joined(job.warnings, "\n");
  EXPECT_TRUE(begins(job.warnings[0], "f:3: spec.template.metadata.labels.gpuType: is ignored"));
  EXPECT_TRUE(begins(job.warnings[1], "f:3: spec.template.metadata.name: is ignored"));
  EXPECT_TRUE(begins(job.warnings[2], "f:4: spec.template.spec.schedulerName: is ignored"));
  EXPECT_TRUE(begins(job.warnings[3], R"(f:9: the ConfigMap "settings" is not created)"));
}

TEST(KeptTemplate, ARefusalOfWhatTheJobTakesOverHasItsLine) {
  const std::string pod = "containers: [{image: i}],\n";
  EXPECT_TRUE(begins(errorOf(jobOfPod(pod + "imagePullSecrets: [{name: 'my hub'}]")),
                     "f:5: kubernetes.pullSecrets"));
  EXPECT_TRUE(begins(errorOf(jobOfPod(pod + "tolerations: [{key: 'a b'}]")),
                     "f:5: kubernetes.tolerations"));
}

TEST(KeptTemplate, WarnsThatAnEvictionFailsNoJob) {
  const std::string text = R"({apiVersion: batch/v1, kind: Job, spec: {
    podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: DisruptionTarget}]}]},
    template: {spec: {containers: [{image: i, command: [c]}]}}}})";
  EXPECT_EQ(placesIn(jobOf(text)), Texts{"f:2: spec.podFailurePolicy.rules.0.onPodConditions.0"});
  EXPECT_EQ(jobOf(text, true).warnings, Texts());
}

TEST(KeptTemplate, NamesItsMainContainerAndGivesTheGroupItsPolicy) {
  const std::string text = R"(apiVersion: kubeflow.org/v1
kind: PyTorchJob
spec:
  runPolicy:
    schedulingPolicy: {minAvailable: 2, queue: q, priorityClass: high, scheduleTimeoutSeconds: 0,
                       minResources: {cpu: 500m, memory: 1G, nvidia.com/gpu: 2}}
  pytorchReplicaSpecs:
    Worker: {replicas: 3, template: {spec: {containers: [{name: s}, {name: pytorch, image: i, args: [a]}]}}}
)";
  const ReadJob job = jobOf(text);
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_NE(keptIn(job.spec).find("default-container:pytorch"), std::string::npos);
  EXPECT_EQ(*job.spec.kubernetes,
            (KubernetesOptions{.minMember = 2,
                               .minResources = Resources{500, 1'000'000'000, 2000},
                               .schedulerQueue = "q",
                               .priorityClass = "high",
                               .scheduleTimeout = 0}));
  EXPECT_EQ(jobOf(text, true).warnings.size(), 6);
  EXPECT_FALSE(readJob({.text = text, .command = {"sh"}}).roles[0].entrypoint);
}

}  // namespace
}  // namespace rota::reading
