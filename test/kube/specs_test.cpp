// What a job asks for, as the API server takes it and as its pods see it.

#include <sys/stat.h>

#include "plugins/kubernetes/objects/objects.h"
#include "test/kube/launcher_fixture.h"
#include "test/kube/tools_image.h"
#include "test/paths.h"
#include "test/unit/kubernetes/launches.h"

namespace rota::e2e {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kUidOfAda = 4321;
constexpr const char* kAbsentTools = "toolsImage: tools.test/absent:1";  // Where no pod runs.

/// The jobs are ada's, who is no admin.
template <typename Tier>
class SpecsTest : public LauncherTest<Tier> {
 protected:
  void begin(const std::string& yaml, const Words& kubernetes = {}) {
    this->config = yaml;
    this->kubernetesConfig = kubernetes + Words{concat("accounts: {ada: ", kUidOfAda, "}")};
    this->startController();
    this->connectWith(this->credential("ada", {"--user", "ada"}));
  }

  Json podObjectOf(const std::string& job) const { return this->get("pods/" + this->podOf(job)); }

  std::string submitDlts(const std::string& fields) const {
    return this->submitFile(concat(R"({"userName": "ada@example.com", "vcName": "default",
      "jobName": "a job", "cpurequest": "10m", "image": ")",
                                   kImage, "\", ", fields, "}"));
  }
};

class SpecsInTheApi : public SpecsTest<ApiTierTest> {
 protected:
  /// The volume that the pod's main container has at `path`, and that mount. Throws without one.
  static std::pair<Json, Json> mountedAt(const Json& pod, const std::string& path) {
    const Json use = pod["spec.containers.0.volumeMounts"].where("mountPath", path)["0"];
    return {pod["spec.volumes"].where("name", use.fields("name"))["0"], use};
  }

  /// Returns how many of the job's pods do not wait for others' ssh. None can log in here, so the
  /// API only checks those that do.
  std::size_t checkLatePodsOf(const std::string& text) const {
    const JobSpec spec = readJob({.text = text});
    std::size_t early = 0;
    for (std::size_t i = 0; i < spec.roles.size(); ++i) {
      if (spec.roles[i].waitForSsh) {
        const kube::Object pod =
            kube::objectsOf(kube::launchOfFile(text, i), space, kube::Identity{}).pod;
        api("POST", pod.collection + "?dryRun=All&fieldValidation=Strict", pod.body);
      } else {
        early += spec.roles[i].replicas;
      }
    }
    return early * (spec.array ? spec.array->parallel.value_or(1) : 1);
  }
};

class SpecsInPods : public SpecsTest<NodeTierTest> {
 protected:
  /// A job file for kImage, without a command.
  static std::string smallJob(const std::string& fields) {
    return concat("image: ", kImage, "\nresources: {cpu: 10m}\n", fields, "\n");
  }

  std::string outputOf(const std::string& job) const {
    await(job, "finished");
    return ok({"logs", job});
  }

  /// Empty, and open to all. The lab's nodes share this machine's files.
  Path folderOnNodes(const std::string& name) const {
    if (lab->isForeign()) {
      skipTest("the nodes of another cluster do not have this machine's files");
    }
    local::makeDirectory(work / name, 0777);
    return work / name;
  }

  /// An API server without --allow-privileged does not, whatever Rota allows.
  bool takesPrivilegedPods() const {
    return request("POST", "pods?dryRun=All", R"({metadata: {name: a}, spec: {containers: [
        {name: a, image: any, securityContext: {privileged: true}}]}})")
               .code == 201;
  }

  /// The queue `default` must refuse the job for want of `leave`. Returns its id in `trusted`.
  std::string submitOnlyWithLeave(const std::string& leave, const std::string& fields) const {
    write("job.yaml", smallJob(fields));
    EXPECT_TRUE(fails(rota({"submit", "job.yaml"}), 1, {"does not allow", leave}));
    return linesOf(ok({"submit", "--queue", "trusted", "job.yaml"})).at(0);
  }
};

TEST_F(SpecsInTheApi, TheGpuTypeIsTheQueuesWhateverTheJobAsksFor) {
  const auto nodeWith = [this](const std::string& product) {
    return addNode(R"({"metadata":{"labels":{"nvidia.com/gpu.product":")" + product + "\"}}}");
  };
  const std::string ofQueue = nodeWith("NVIDIA-A100-SXM4-80GB");
  const std::string ofJob = nodeWith("Tesla-V100");
  begin("queues: {default: {gpuType: A100}, any: {}}", {kAbsentTools});
  const auto expectPod = [this](const std::string& job, const std::string& typeAndNode) {
    awaitObject("pods/" + podOf(job), "spec.nodeName", "");
    EXPECT_EQ(podObjectOf(job).fields("metadata.labels.gpuType spec.nodeName"), typeAndNode);
  };
  const std::string job = submitFile(R"({image: any, resources: {gpu: 1, gpuType: V100},
      podTemplate: {metadata: {labels: {gpuType: V100}}}})");
  expectPod(job, "A100 " + ofQueue);
  expectPod(submitDlts(R"("cmd": "work", "resourcegpu": 1, "gpuType": "V100")"), "A100 " + ofQueue);
  expectPod(submitInImage("work", {"--queue", "any", "--gpus", "1", "--gpu-type", "V100"}),
            "V100 " + ofJob);

  const Json labels = podObjectOf(job)["metadata.labels"];
  EXPECT_EQ(labels.fields("jobId jobRole"), job + " worker");
  EXPECT_EQ(labels.member("app.kubernetes.io/managed-by").text(), "rota");
}

TEST_F(SpecsInTheApi, AFractionOfAGpuIsRefused) {
  addNode();
  begin("");
  EXPECT_TRUE(fails(rota({"submit", "--image", kImage, "--gpus", "0.5", "--", "work"}), 2,
                    {"whole number", "Kubernetes shares no GPU"}));
  EXPECT_EQ(json({"list", "--all"}).items().size(), 0);
  const Json resources = podObjectOf(submitInImage("work", {"--gpus", "2"}))["spec.containers.0"];
  for (const char* side : {"requests", "limits"}) {
    EXPECT_EQ(resources["resources"][side].member("nvidia.com/gpu").text(), "2");
  }
}

TEST_F(SpecsInTheApi, OnlyADistributedJobHasTheInfinibandMounts) {
  addNode();
  begin(R"(
mounts:
  - {path: /dev/infiniband, hostPath: /dev/infiniband, multiPod: true}
  - {path: /etc/libibverbs.d, hostPath: /etc/libibverbs.d, multiPod: true, readOnly: true}
)",
        {kAbsentTools});
  const std::string distributed =
      submitDlts(R"("cmd": "work", "jobtrainingtype": "PSDistJob", "numps": 1, "numpsworker": 2)");
  for (const std::string& name : awaitPods(distributed, 2)) {
    const Json pod = get("pods/" + name);
    EXPECT_EQ(mountedAt(pod, "/dev/infiniband").first.fields("hostPath.path"), "/dev/infiniband");
    EXPECT_EQ(mountedAt(pod, "/etc/libibverbs.d").second.fields("readOnly"), "true");
  }
  const std::string regular = submitDlts(R"("cmd": "work", "jobtrainingtype": "RegularJob")");
  EXPECT_FALSE(mentions(podObjectOf(regular).fields("spec.volumes"), {"hostPath"}));
}

TEST_F(SpecsInTheApi, NfsClaimsAndStoresBecomeVolumes) {
  addNode();
  begin(R"(
volumes: {sets: {claim: of-the-admin, readOnly: true}}
allowMounts: {nfs: ["files.test:/export"], stores: true}
queues: {default: {kubernetes: {allow: ["claim:ada-*"]}}}
)",
        {"storeDriver: rclone.test"});
  EXPECT_TRUE(fails(rota({"submit", "--image", kImage, "--mount", "other.test:/export:/a"}), 1,
                    {"does not allow", "other.test:/export"}));
  write("job.yaml", "{image: any, mounts: [{path: /a, claim: of-the-admin}]}");
  EXPECT_TRUE(fails(rota({"submit", "job.yaml"}), 1, {"does not allow", "claim:of-the-admin"}));

  const std::string job = submitFile(R"(
image: any
secrets: {blob: {type: s3, secret_access_key: hunter2}}
mounts:
  - files.test:/export/ada:/project
  - sets/digits:/data
  - {path: /runs, claim: ada-runs}
  - {path: /last, claim: ada-runs, subPath: "{job}"}
  - blob:models/latest:/model:ro
)");
  const Json pod = podObjectOf(job);
  EXPECT_EQ(mountedAt(pod, "/project").first.fields("nfs.server nfs.path"),
            "files.test /export/ada");
  const auto [sets, data] = mountedAt(pod, "/data");
  EXPECT_EQ(sets.fields("persistentVolumeClaim.claimName"), "of-the-admin");
  EXPECT_EQ(data.fields("subPath readOnly"), "digits true");
  const auto [runs, last] = mountedAt(pod, "/last");
  EXPECT_EQ(runs.fields("persistentVolumeClaim.claimName"), "ada-runs");
  EXPECT_EQ(last.fields("subPath"), job);
  EXPECT_EQ(mountedAt(pod, "/runs").first.fields("name"), runs.fields("name"));

  const Json store = mountedAt(pod, "/model").first["csi"];
  EXPECT_EQ(store.fields("driver readOnly volumeAttributes.remotePath"),
            "rclone.test true models/latest");
  EXPECT_TRUE(mentions(kubectl({"get", "secret", store.fields("nodePublishSecretRef.name"),
                                "-ogo-template={{.data.configData | base64decode}}"}),
                       {"secret_access_key = `hunter2`"}));
  EXPECT_FALSE(mentions(pod.text() + ok({"events", "--json"}), {"hunter2"}));
  awaitWhy(job, {"persistentvolumeclaim", "not found"});

  ok({"kill", job});
  confirmDeletion(pod.fields("metadata.name"));
  awaitEmptyNamespace();
}

TEST_F(SpecsInTheApi, PullSecretsAreTheQueuesAndThoseThatItAllows) {
  addNode();
  begin("queues: {default: {kubernetes: {pullSecrets: [common], allow: ['secret:ada-*']}}}");
  const auto secretsOf = [this](const std::string& job) {
    return podObjectOf(job)["spec.imagePullSecrets"].each("name");
  };
  EXPECT_EQ(secretsOf(submitInImage("work")), Words{"common"});
  EXPECT_EQ(secretsOf(submitInImage("work", {"--pull-secrets", "ada-hub,common"})),
            (Words{"ada-hub", "common"}));
  EXPECT_EQ(secretsOf(submitFile(R"({apiVersion: batch/v1, kind: Job, spec: {template: {spec: {
      imagePullSecrets: [{name: ada-lab}], containers: [{name: a, image: any}]}}}})")),
            (Words{"ada-lab", "common"}));
  EXPECT_TRUE(fails(rota({"submit", "--image", kImage, "--pull-secrets", "bob-hub"}), 1,
                    {"does not allow", "secret:bob-hub"}));
}

TEST_F(SpecsInTheApi, AnImagesGroupsAreLeftOutWhereTheNodeCanDoThat) {
  const std::string newer = addNode(R"({"status":{"features":{"supplementalGroupsPolicy":true}}})");
  const std::string older = addNode();
  begin(R"(queues: {default: {}, trusted: {kubernetes: {allow: [anyUser]}},
                    anywhere: {kubernetes: {placement: kube-scheduler}}})");
  const auto isStrict = [this](const std::string& queue, const std::string& node) {
    const auto job = submitInImage("work", {"--queue", queue, "--node-selector", "node=" + node});
    return mentions(podObjectOf(job).fields("spec.securityContext"), {"Strict"});
  };
  EXPECT_TRUE(isStrict("default", newer));
  EXPECT_FALSE(isStrict("default", older));
  EXPECT_FALSE(isStrict("trusted", newer));
  EXPECT_FALSE(isStrict("anywhere", newer));
  api("PATCH", concat("/api/v1/nodes/", older, "/status"),
      R"({"status":{"features":{"supplementalGroupsPolicy":true}}})");
  until("its feature", [&] { return bool(mentions(node(older).fields("features"), {"strict"})); });
  EXPECT_TRUE(isStrict("anywhere", older));
}

TEST_F(SpecsInTheApi, ATaintedNodeTakesOnlyJobsWithLeaveToTolerateIt) {
  const std::string node =
      addNode(R"({"spec":{"taints":[{"key":"team","value":"a","effect":"NoSchedule"}]}})");
  begin("queues: {default: {}, a: {kubernetes: {allow: ['toleration:team=a']}}}");
  write("job.yaml", R"({apiVersion: batch/v1, kind: Job, spec: {template: {spec: {
      tolerations: [{key: team, value: a}], containers: [{name: a, image: any}]}}}})");
  EXPECT_TRUE(fails(rota({"submit", "job.yaml"}), 1, {"does not allow", "toleration:team=a"}));
  const std::string job = linesOf(ok({"submit", "--queue", "a", "job.yaml"})).at(0);
  awaitObject("pods/" + podOf(job), "spec.nodeName", node);
  EXPECT_TRUE(mentions(ok({"nodes"}), {node + ": tainted team=a:NoSchedule"}));
}

TEST_F(SpecsInTheApi, ATemplatesMisspeltFieldIsNotDropped) {
  addNode();
  begin("queues: {default: {kubernetes: {allow: [privileged]}}}");
  const std::string job =
      submitFile("{image: any, podTemplate: {spec: {containers: [{imagePullPolcy: Never}]}}}");
  awaitWhy(job, {"StartFailed", "unknown field", "imagePullPolcy"});
}

TEST_F(SpecsInTheApi, EverySampleIsAccepted) {
  const Path samples = Path(sourceDir()).parent_path() / "shared/samples";
  if (!fs::exists(samples)) {
    skipTest(samples.string() + " is absent");
  }
  addNode(R"({"status":{"allocatable":{"cpu":"200","memory":"200Gi","nvidia.com/gpu":"20"}}})");
  begin("queues: {default: {kubernetes: {allow: [anyUser, 'claim:*']}}}", {kAbsentTools});
  std::map<std::string, std::size_t> pods;
  for (const auto& entry : fs::directory_iterator(samples)) {
    if (entry.path().extension() == ".yaml") {
      write("job.yaml", *local::readFile(entry.path()));
      pods[linesOf(ok({"submit", "--queue", "default", "job.yaml"})).at(0)] =
          checkLatePodsOf(read("job.yaml"));
    }
  }
  EXPECT_GE(pods.size(), 14);
  for (const auto& [job, count] : pods) {
    awaitPods(job, count);
    EXPECT_EQ(show(job).fields("state"), "scheduling") << ok({"why", job});
  }
}

TEST_F(SpecsInPods, DollarsArriveUntouchedUnlessAManifestExpandsThem) {
  begin("");
  const std::string plain = submitFile(smallJob(R"yaml(
env: {TEXT: "$(ROTA_JOB_ID) $$(A) $$"}
command: [sh, -c, 'printf "%s\n" "$TEXT" "$@"', sh, "$(TEXT)", "$$(TEXT)", "$$", "$(", "é$"]
)yaml"));
  const std::string manifest =
      submitFile(concat(R"yaml(
apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      containers:
        - {name: a, image: ")yaml",
                        kImage, R"yaml(", resources: {requests: {cpu: 10m}},
           env: [{name: A, value: "1$$"}, {name: B, value: "$(A)2"},
                 {name: SPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}},
                 {name: C, value: "$(B) $(SPACE)"}],
           command: [echo], args: ["$(C)", "$$(A)", "$(UNKNOWN)", "$(ROTA_ROLE)"]}
)yaml"));
  EXPECT_EQ(outputOf(plain), "$(ROTA_JOB_ID) $$(A) $$\n$(TEXT)\n$$(TEXT)\n$$\n$(\né$\n");
  EXPECT_EQ(outputOf(manifest), concat("1$2 ", space, " $(A) $(UNKNOWN) worker\n"));
}

TEST_F(SpecsInPods, HostPathsAreMountedWithTheOwnersRights) {
  const Path share = folderOnNodes("share");
  const Path fabric = folderOnNodes("fabric");
  folderOnNodes("share/sets");
  write("share/sets/digits", "0 1 2\n");
  write("fabric/device", "");
  fs::create_directory_symlink(fabric, share / "link");
  begin(concat("allowMounts: {hostPaths: [", share.string(), "]}\nmounts: [{path: /fabric, ",
               "hostPath: ", fabric.string(), ", multiPod: true}]"));
  const std::string job = submitInImage(
      "cat /data/digits; touch /data/new 2>&1; echo done >/out/result; test ! -e /fabric",
      {"--mount", (share / "sets:/data:ro").string(), "--mount", share.string() + ":/out"});
  const std::string gang = submitInImage("test -e /fabric/device", {"--replicas", "2"});
  const std::string linked = submitInImage("ls /out", {"--mount", (share / "link:/out").string()});

  EXPECT_TRUE(mentions(outputOf(job), {"0 1 2\n", "Read-only file system"}));
  EXPECT_EQ(read("share/result"), "done\n");
  struct stat result{};
  ASSERT_EQ(stat((share / "result").c_str(), &result), 0);
  EXPECT_EQ(result.st_uid, kUidOfAda);
  await(gang, "finished");
  // A link does not lead out of the allowed path.
  awaitWhy(linked, {"subPath"});
  EXPECT_EQ(rota({"logs", linked}).out, "");
}

using SlowSpecsInPods = SpecsInPods;

TEST_F(SlowSpecsInPods, AFolderThatAMountCreatesIsTheOwners) {
  const Path share = folderOnNodes("share");
  begin(concat("volumes: {work: ", share.string(), "}"), {"toolsImage: " + toolsImageIn(*lab)});
  EXPECT_EQ(outputOf(submitFile(smallJob(R"(
mounts: [{path: /own, volume: work, subPath: "{user}/runs", create: true}]
command: echo done >/own/result; stat -c %u /own)"))),
            concat(kUidOfAda, "\n"));
  EXPECT_EQ(read("share/ada/runs/result"), "done\n");
}

TEST_F(SpecsInPods, AManifestsTemplatePassesThrough) {
  api("POST", "configmaps", "{metadata: {name: settings}, data: {rate: '0.1'}}");
  begin("queues: {default: {kubernetes: {allow: ['configMap:settings']}}}");
  const std::string job = submitFile(concat("x-image: &image ", kImage, R"yaml(
apiVersion: batch/v1
kind: Job
spec:
  template:
    metadata: {labels: {team: vision}}
    spec:
      terminationGracePeriodSeconds: 1
      hostAliases: [{ip: 127.0.0.1, hostnames: [cache]}]
      volumes: [{name: work, emptyDir: {}}, {name: settings, configMap: {name: settings}}]
      initContainers:
        - name: fetch
          image: *image
          command: [sh, -c, id -u >/work/fetched]
          volumeMounts: [{name: work, mountPath: /work}]
        - name: cache
          image: *image
          restartPolicy: Always
          command: [sh, -c, "echo cached | nc -Nl 127.0.0.1 7000; exec sleep 600"]
          resources: {requests: {cpu: 5m}}
      containers:
        - name: train
          image: *image
          workingDir: /work
          resources: {requests: {cpu: 10m}}
          env: [{name: TEAM, valueFrom: {fieldRef: {fieldPath: "metadata.labels['team']"}}}]
          volumeMounts: [{name: work, mountPath: /work}, {name: settings, mountPath: /settings}]
          command:
            - sh
            - -c
            - echo $TEAM `cat fetched /settings/rate`; until nc -d cache 7000; do sleep 0.1; done
)yaml"));
  EXPECT_EQ(outputOf(job), concat("vision ", kUidOfAda, " 0.1\ncached\n"));
  EXPECT_EQ(show(job).fields("spec.roles.worker.resources.cpu"), "0.015");
}

TEST_F(SpecsInPods, WhatReachesBeyondAPodRunsOnlyWithLeave) {
  const Path share = folderOnNodes("share");
  write("share/note", "of the host\n");
  api("POST", "serviceaccounts", "metadata: {name: trainer}");
  begin(concat(R"(
queues:
  default: {}
  trusted:
    kubernetes: {allow: [privileged, hostNetwork, "serviceAccount:trainer"]}
    allowMounts: {hostPaths: [)",
               share.string(), "]}"));
  // Bit 14 is CAP_IPC_LOCK, which RDMA needs and no container has by default.
  const std::string look = R"(
command: |
  echo lock=$((0x$(awk '/CapBnd/ {print $2}' /proc/self/status) >> 14 & 1))
  cat /host/note /var/run/secrets/kubernetes.io/serviceaccount/namespace 2>/dev/null || true
)";
  const std::string plain = submitFile(smallJob(look));
  const std::string privileged = submitOnlyWithLeave(
      "spec.containers.0.securityContext.privileged",
      look + "podTemplate: {spec: {containers: [{securityContext: {privileged: true}}]}}");
  const std::string capable = submitOnlyWithLeave(
      "securityContext.capabilities.add", look +
                                              "podTemplate: {spec: {containers: [{securityContext: "
                                              "{capabilities: {add: [IPC_LOCK]}}}]}}");
  const std::string mounting = submitOnlyWithLeave(
      "hostPath:" + share.string(),
      concat(look, "podTemplate: {spec: {volumes: [{name: h, hostPath: {path: ", share.string(),
             "}}], containers: [{volumeMounts: [{name: h, mountPath: /host}]}]}}"));
  const std::string acting = submitOnlyWithLeave(
      "serviceAccount:trainer", look + "podTemplate: {spec: {serviceAccountName: trainer}}");
  const std::string onHost = submitOnlyWithLeave("hostNetwork", R"(
kubernetes: {hostNetwork: true}
command: test "$OWN" = "$NODES"
podTemplate: {spec: {containers: [{env: [
  {name: OWN, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
  {name: NODES, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]}]}})");

  EXPECT_EQ(outputOf(plain), "lock=0\n");
  EXPECT_EQ(outputOf(capable), "lock=1\n");
  if (takesPrivilegedPods()) {
    EXPECT_EQ(outputOf(privileged), "lock=1\n");
  } else {
    awaitWhy(privileged, {"privileged: Forbidden: disallowed by cluster policy"});
  }
  EXPECT_EQ(outputOf(mounting), "lock=0\nof the host\n");
  EXPECT_EQ(outputOf(acting), "lock=0\n" + space);
  await(onHost, "finished");

  const std::string held =
      submitInImage("true", {"--queue=trusted", "--host-network", "--suspend"});
  EXPECT_TRUE(fails(rota({"update", held, "queue=default"}), 1, {"does not allow", "hostNetwork"}));
  EXPECT_EQ(json({"list", "--all", "--queue", "default"}).each("id"), Words{plain});
}

TEST_F(SpecsInPods, AnInferenceJobScalesUpAndDown) {
  // Under a name that no other test counts as GPUs.
  const std::string gpus = R"({"rota.test/gpu":"1000"})";
  for (const std::string& name : names("/api/v1/nodes")) {
    api("PATCH", concat("/api/v1/nodes/", name, "/status"),
        concat(R"({"status":{"capacity":)", gpus, R"(,"allocatable":)", gpus, "}}"));
  }
  begin("", {"gpuResource: rota.test/gpu"});
  const std::string job = submitDlts(R"("jobtrainingtype": "InferenceJob", "resourcegpu": 1,
      "cmd": "echo $DLTS_ROLE_NAME of $DLTS_USER_NAME as $UID; exec sleep 600")");
  const auto awaitRunning = [&](const Words& pods) {
    until("the pods " + joined(pods),
          [&] { return show(job)["pods"].where("state", "running").each("name") == pods; });
    awaitPods(job, pods.size());
    return get("pods")["items"].each("metadata.uid");
  };
  const Words first = awaitRunning({"master-0", "worker-0"});

  ok({"scale", job, "worker=2"});
  awaitRunning({"master-0", "worker-0", "worker-1"});
  until("the new worker's output", [&] {
    return rota({"logs", job, "--pod", "worker-1"}).out ==
           concat("worker of ada as ", kUidOfAda, "\n");
  });
  for (const Json& pod : get("pods?labelSelector=jobRole%3Dworker")["items"].items()) {
    EXPECT_EQ(pod["spec.containers.0.resources.limits"].member("rota.test/gpu").text(), "1");
  }

  ok({"scale", job, "worker=1"});
  EXPECT_EQ(awaitRunning({"master-0", "worker-0"}), first);
  EXPECT_EQ(show(job).fields("state retriesSpent"), "running 0");
}

}  // namespace
}  // namespace rota::e2e
