#include "plugins/kubernetes/objects/objects.h"

#include <gtest/gtest.h>
#include <kj/encoding.h>

#include <nlohmann/json.hpp>

#include "core/wording.h"
#include "test/unit/kubernetes/launches.h"

namespace rota::kube {
namespace {

/// A launch's objects, for looking into.
class Made {
 public:
  explicit Made(const Launch& launch, std::optional<Identity> owner = Identity{1000, 100})
      : objects(objectsOf(launch, "space", owner)), pod_(Json::parse(objects.pod.body)) {}
  explicit Made(const std::string& jobFile) : Made(launchOfFile(jobFile)) {}

  /// As JSON without its quotes, or "none".
  std::string pod(const std::string& pointer) const { return shown(pod_, pointer); }
  std::string main(const std::string& pointer) const { return pod("/spec/containers/0" + pointer); }

  /// The item of a list whose `key` is `value`.
  std::string item(const std::string& list, const std::string& value,
                   const char* key = "name") const {
    for (const Json& found : pod_.at(Json::json_pointer(list))) {
      if (found.at(key) == value) {
        return shown(found, "");
      }
    }
    return "none";
  }
  std::string variable(const std::string& name) const {
    return item("/spec/containers/0/env", name);
  }
  std::string mount(const std::string& path) const {
    return item("/spec/containers/0/volumeMounts", path, "mountPath");
  }

  /// Of the first other object of that kind.
  std::string other(const std::string& kind, const std::string& pointer) const {
    for (const Object& object : objects.before) {
      if (const Json body = Json::parse(object.body); body.at("kind") == kind) {
        return shown(body, pointer);
      }
    }
    return "none";
  }
  std::string secret(const std::string& key) const {
    const std::string encoded = other("Secret", "/data/" + key);
    const auto bytes = kj::decodeBase64(kj::arrayPtr(encoded.data(), encoded.size()));
    return {bytes.begin(), bytes.end()};
  }

  const Objects objects;

 private:
  static std::string shown(const Json& object, const std::string& pointer) {
    const Json::json_pointer place(pointer);
    std::string text = object.contains(place) ? object.at(place).dump() : "none";
    std::erase(text, '"');
    return text;
  }

  const Json pod_;
};

std::string whyNotMade(const Launch& launch, std::optional<Identity> owner = Identity()) {
  try {
    return "made " + objectsOf(launch, "space", owner).pod.name;
  } catch (const CannotRun& error) {
    return error.what();
  }
}

const std::string kNodeTerms =
    "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

TEST(Objects, OfAPlainJobAreAServiceAndAPinnedPod) {
  const Made made("image: i\ntimeLimit: 10s\nstop: {grace: 0}");
  ASSERT_EQ(made.objects.before.size(), 1);
  EXPECT_EQ(made.objects.before[0].collection, "/api/v1/namespaces/space/services");
  EXPECT_EQ(
      made.other("Service", "/spec"),
      "{clusterIP:None,publishNotReadyAddresses:true,selector:{rota/member:rota-01234567-7}}");
  EXPECT_EQ(made.objects.pod.name, "rota-01234567-7-t0-a1-worker-0");
  EXPECT_EQ(made.pod("/metadata/labels"),
            "{app.kubernetes.io/managed-by:rota,jobId:7,jobRole:worker,rota/gang:rota-01234567-7-t0"
            "-a1,rota/home:0123456789abcdef,rota/member:rota-01234567-7}");
  EXPECT_EQ(made.pod("/metadata/annotations/rota~1attempt"), "1.7.0.worker.0.1");
  EXPECT_EQ(made.pod(kNodeTerms), "[{matchFields:[{key:metadata.name,operator:In,values:[n1]}]}]");
  EXPECT_EQ(made.pod("/spec/nodeName") + made.pod("/spec/initContainers") + made.main("/command"),
            "nonenonenone");
  EXPECT_EQ(made.pod("/spec/automountServiceAccountToken"), "false");
  EXPECT_EQ(made.pod("/spec/terminationGracePeriodSeconds"), "1");
  EXPECT_EQ(made.pod("/spec/activeDeadlineSeconds"), "370");
}

TEST(Objects, KeepVariablesOutOfThePodAndDollarsAsTheyAre) {
  Launch launch = launchOfFile("image: i\ncommand: [echo, $(A), $$]\nenv: {ROTA_KEY: hush$(B)}");
  const Made made(launch);
  EXPECT_EQ(made.main("/command"), "[echo,$$(A),$$$$]");
  EXPECT_EQ(made.objects.pod.body.find("hush"), std::string::npos);
  EXPECT_EQ(made.secret("env.0"), "hush$(B)");
  EXPECT_EQ(Made("{image: i, command: [$(A)], expand: true, entrypoint: true}").main("/args"),
            "[$(A)]");
  launch.command = {"\xff"};
  EXPECT_EQ(whyNotMade(launch), "Kubernetes takes only UTF-8 in a command, a path or a name");
}

TEST(Objects, OfALargeGangShareOneCopyOfItsHostfile) {
  Launch launch = launchOfFile("image: i");
  launch.hostfile.edit() = std::string(5000, 'h');
  const Made first(launch);
  ++launch.key.index;
  ASSERT_EQ(first.objects.before.size(), 2);
  EXPECT_EQ(first.objects.before[1].body, Made(launch).objects.before.at(1).body);
  EXPECT_EQ(first.secret("hostfile"), *launch.hostfile);
  EXPECT_TRUE(first.item("/spec/volumes", "rota-pod")
                  .ends_with("{secret:{name:rota-01234567-7-t0-a1}}]}}"));
}

TEST(Objects, ShowAPodNoGpusButItsOwn) {
  const std::string job = "image: i\nenv: {NVIDIA_VISIBLE_DEVICES: all}\n";
  const std::string off = "{name:NVIDIA_VISIBLE_DEVICES,value:}";
  EXPECT_EQ(Made(job).variable("NVIDIA_VISIBLE_DEVICES"), off);
  const Made withGpu(job +
                     "resources: {gpu: 2}\npodTemplate: {spec: {containers: [{}, "
                     "{env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]}}");
  EXPECT_EQ(withGpu.variable("NVIDIA_VISIBLE_DEVICES"), "none");
  EXPECT_EQ(withGpu.main("/resources/limits"), "{nvidia.com/gpu:2}");
  EXPECT_EQ(withGpu.pod("/spec/containers/1/env"), "[" + off + "]");

  Launch launch = launchOfFile("image: i\nresources: {amd.com/gpu: 1}");
  launch.container.edit().config.gpuResource = "amd.com/gpu";
  EXPECT_EQ(whyNotMade(launch), "amd.com/gpu is the cluster's GPUs: ask for them as `gpu`");
}

TEST(Objects, RunAsTheOwnerOrAsTheJobSays) {
  const auto idsOf = [](const Launch& launch, std::optional<Identity> owner = Identity{1000, 100}) {
    const Made made(launch, owner);
    return made.main("/securityContext/runAsUser") + ":" + made.main("/securityContext/runAsGroup");
  };
  Launch launch = launchOfFile("image: i");
  EXPECT_TRUE(whyNotMade(launch, std::nullopt).starts_with(R"(the owner "ada" has no uid)"));
  launch.container.edit().config.defaultUid = 5;
  EXPECT_EQ(idsOf(launch, std::nullopt), "5:5");
  EXPECT_EQ(idsOf(launch), "1000:100");
  launch.container.edit().config.accounts = {{"ada", 7, 8}};
  EXPECT_EQ(idsOf(launch), "7:8");
  const std::string job = "image: i\npodTemplate: {spec: {securityContext: {runAsUser: 3}}}\n";
  EXPECT_EQ(idsOf(launchOfFile(job)), "3:3");
  EXPECT_EQ(idsOf(launchOfFile(job + "kubernetes: {runAsUser: 0}")), "0:0");

  const Made withSidecar("image: i\npodTemplate: {spec: {containers: [{}, {name: s}]}}");
  EXPECT_EQ(withSidecar.pod("/spec/securityContext"),
            "{runAsGroup:100,runAsUser:1000,supplementalGroupsPolicy:Strict}");
  EXPECT_EQ(withSidecar.pod("/spec/containers/1/securityContext"),
            "{allowPrivilegeEscalation:false}");
}

TEST(Objects, RequestWhatIsBooked) {
  const auto resourcesOfMain = [](const std::string& containers) {
    return Made("image: i\nresources: {cpu: 2, memory: 2M}\npodTemplate: {spec: {containers: " +
                containers + "}}")
        .main("/resources");
  };
  const std::string booked = "requests:{cpu:2000m,memory:2097152}}";
  EXPECT_EQ(resourcesOfMain("[]"), "{limits:{memory:2097152}," + booked);
  EXPECT_EQ(resourcesOfMain("[{resources: {limits: {cpu: 64, memory: 1Ti, nvidia.com/gpu: 8}}}]"),
            "{limits:{cpu:2000m,memory:2097152}," + booked);
  EXPECT_EQ(resourcesOfMain("[{resources: {requests: {cpu: 1, memory: 1}, limits: {cpu: 4}}}]"),
            "{limits:{cpu:4}," + booked);
  EXPECT_EQ(resourcesOfMain("[{}, {resources: {limits: {cpu: 0.5, memory: 2Mi}}}]"),
            "{limits:{},requests:{cpu:1500m}}");
}

TEST(Objects, CallEachContainersGpusAsTheClusterDoes) {
  Launch launch = launchOfFile(R"({image: i, resources: {gpu: 3},
      podTemplate: {spec: {containers: [{}, {resources: {limits: {nvidia.com/gpu: 1}}}]}}})");
  launch.container.edit().config.gpuResource = "amd.com/gpu";
  const Made made(launch);
  EXPECT_EQ(made.main("/resources/limits"), "{amd.com/gpu:2}");
  EXPECT_EQ(made.pod("/spec/containers/1/resources"), "{limits:{amd.com/gpu:1}}");
}

TEST(Objects, LetATemplateThroughButNotRotasMarks) {
  const Made made(R"(image: i
podTemplate:
  metadata: {labels: {app: a, jobId: 1, gpuType: H100, training.kubeflow.org/job-name: other}}
  spec:
    restartPolicy: Always
    schedulerName: mine
    serviceAccountName: reader
    containers: [{name: c, image: other, command: [x], readinessProbe: {exec: {command: [y]}}}]
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms:
      [{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: []}]}}})");
  for (const auto& [pointer, expected] : std::map<std::string, std::string>{
           {"/metadata/labels/app", "a"},
           {"/metadata/labels/jobId", "7"},
           {"/metadata/labels/gpuType", "none"},
           {"/metadata/labels/training.kubeflow.org~1job-name", "none"},
           {"/metadata/annotations/kubectl.kubernetes.io~1default-container", "c"},
           {"/spec/restartPolicy", "Never"},
           {"/spec/schedulerName", "none"},
           {"/spec/automountServiceAccountToken", "true"},
           {"/spec/containers/0/image", "i"},
           {"/spec/containers/0/command", "none"},
           {"/spec/containers/0/readinessProbe", "{exec:{command:[y]}}"},
           {kNodeTerms + "/0/matchExpressions/0/key", "a"},
           {kNodeTerms + "/0/matchFields/0/values", "[n1]"},
           {kNodeTerms + "/1/matchFields/0/values", "[n1]"}}) {
    EXPECT_EQ(made.pod(pointer), expected) << pointer;
  }
}

TEST(Objects, HaveLabelsThatKubernetesTakes) {
  const Made made(concat("{image: i, framework: pytorch, name: '-my job ", std::string(54, 'x'),
                         "_y', resources: {gpu: 1, gpuType: A100 SXM4}}"));
  EXPECT_EQ(made.pod("/metadata/labels/gpuType"), "A100-SXM4");
  EXPECT_EQ(made.pod("/metadata/labels/training.kubeflow.org~1job-name"),
            "my-job-" + std::string(54, 'x'));
  EXPECT_EQ(made.pod("/metadata/labels/training.kubeflow.org~1job-role"), "master");
}

TEST(Objects, OnTheHostsNetworkHoldTheirPorts) {
  Launch launch = launchOfFile("image: i\nkubernetes: {hostNetwork: true}");
  launch.booking.ports = {{"master", 20001}};
  const Made made(launch);
  EXPECT_EQ(made.main("/ports"), "[{containerPort:20001,hostPort:20001}]");
  EXPECT_EQ(made.pod("/spec/dnsPolicy"), "ClusterFirstWithHostNet");
}

TEST(Objects, MountEachSourceOnce) {
  const Made made(R"(image: i
mounts:
- {path: /a, claim: c, subPath: one, create: true}
- {path: /b, claim: c, readOnly: true}
- {path: /n, nfs: "[::1]:/e"})");
  EXPECT_EQ(made.mount("/a"), "{mountPath:/a,name:rota-mount-0,readOnly:false,subPath:one}");
  EXPECT_EQ(made.mount("/b"), "{mountPath:/b,name:rota-mount-0,readOnly:true}");
  EXPECT_EQ(made.item("/spec/volumes", "rota-mount-1"),
            "{name:rota-mount-1,nfs:{path:/e,server:::1}}");
  EXPECT_EQ(made.pod("/spec/initContainers/0/command"), "[mkdir,-p,/mnt/0/one]");
  EXPECT_EQ(made.pod("/spec/initContainers/0/image"), "tools:1");
}

TEST(Objects, ReachAHostPathThroughTheWidestThatIsAllowed) {
  Launch launch = launchOfFile(R"(image: i
mounts: [{path: /a, hostPath: /srv/x/link, subPath: s}, {path: /b, hostPath: /srv2}]
podTemplate: {spec: {volumes: [{name: v, hostPath: {path: /srv/link}}],
                     containers: [{}, {volumeMounts: [{name: v, subPathExpr: $(A)}]}]}})");
  launch.container.edit().rules.allow = {"hostPath:/srv", "hostPath:/srv/x"};
  const Made made(launch);
  EXPECT_EQ(made.item("/spec/volumes", "rota-mount-0"), "{hostPath:{path:/srv},name:rota-mount-0}");
  EXPECT_EQ(made.mount("/a"), "{mountPath:/a,name:rota-mount-0,readOnly:false,subPath:x/link/s}");
  EXPECT_EQ(made.mount("/b"), "{mountPath:/b,name:rota-mount-1,readOnly:false}");
  EXPECT_EQ(made.pod("/spec/containers/1/volumeMounts/0/subPathExpr"), "link/$(A)");
}

TEST(Objects, GiveTheStoresDriverOnlyRemotesThatStayOffTheNode) {
  const auto launchWith = [](const std::string& settings) {
    return launchOfFile("image: i\nmounts: [{path: /s, store: 'b:sets', subPath: x}]\n" +
                        concat("secrets: {b: {", settings, "}}"));
  };
  const Made made(launchWith("type: s3, secret_access_key: hush"));
  EXPECT_EQ(made.secret("configData"),
            "[rota-01234567-7-t0-a1-worker-0-store-0]\nsecret_access_key = `hush`\ntype = `s3`\n");
  EXPECT_EQ(made.pod("/spec/volumes/1/csi/volumeAttributes/remotePath"), "sets/x");
  EXPECT_EQ(made.objects.pod.body.find("hush"), std::string::npos);
  for (
      const char* settings :
      {"type: local", "type: sftp", "type: s3, env_auth: true",
       "type: webdav, bearer_token_command: id", "type: gcs",
       "type: gcs, service_account_credentials: ''",
       R"(type: gcs, anonymous: true, service_account_credentials: '{"type": "external_account"}')",
       R"(type: gcs, service_account_credentials: '{"type": "service_account", "TYPE": "a"}')"}) {
    Launch launch = launchWith(settings);
    EXPECT_NE(whyNotMade(launch).find("only if it is shared"), std::string::npos) << settings;
    launch.secrets[0].name = "shared.b";
    launch.mounts[0].store = "shared.b:sets";
    EXPECT_TRUE(whyNotMade(launch).starts_with("made")) << settings;
  }
  for (const char* settings :
       {"type: gcs, anonymous: true",
        R"(type: gcs, service_account_credentials: '{"type": "service_account"}')"}) {
    EXPECT_TRUE(whyNotMade(launchWith(settings)).starts_with("made")) << settings;
  }
  EXPECT_TRUE(whyNotMade(launchWith(R"(type: s3, key: "a\ntype = local")")).ends_with("break"));
}

const std::string kGangFile = R"(image: i
replicas: 3
resources: {gpu: 1, gpuType: A100}
kubernetes: {minMember: 2, schedulerQueue: q, priorityClass: high, scheduleTimeout: 5s}
)";

TEST(Objects, TellAnotherSchedulerWhichNodesFit) {
  Launch launch = delegated(
      launchOfFile(kGangFile + "nodeSelector: {rack: a}\nexcludeNodes: [n2]\nwithin: zone"),
      "kube-scheduler");
  launch.container.edit().gpuProducts = {"NVIDIA-A100"};
  launch.container.edit().config.nodeSelector = {{"pool", "rota"}};
  const Made made(launch);
  EXPECT_EQ(made.pod(kNodeTerms),
            "[{matchExpressions:[{key:rack,operator:In,values:[a]},{key:pool,operator:In,values:["
            "rota]},{key:nvidia.com/gpu.product,operator:In,values:[NVIDIA-A100]}],matchFields:[{"
            "key:metadata.name,operator:NotIn,values:[n2]}]}]");
  EXPECT_EQ(made.pod("/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/0"),
            "{labelSelector:{matchLabels:{rota/gang:rota-01234567-7-t0-a1}},topologyKey:zone}");
  EXPECT_EQ(made.variable("ROTA_NODE"),
            "{name:ROTA_NODE,valueFrom:{fieldRef:{fieldPath:spec.nodeName}}}");
  EXPECT_EQ(made.other("PodGroup", ""), "none");
}

TEST(Objects, JoinEachSchedulersGroupUnlessTheyAreLate) {
  const std::string least = "{minMember:2,minResources:{cpu:3000m,nvidia.com/gpu:3},";
  for (const auto& [placement, scheduler, mark, group] : std::vector<std::array<std::string, 4>>{
           {"volcano", "volcano", "annotations/scheduling.k8s.io~1group-name",
            least + "priorityClassName:high,queue:q}"},
           {"scheduler-plugins", "scheduler-plugins-scheduler",
            "labels/scheduling.x-k8s.io~1pod-group", least + "scheduleTimeoutSeconds:5}"},
           {"kueue", "none", "labels/kueue.x-k8s.io~1pod-group-name", "none"}}) {
    Launch launch = delegated(launchOfFile(kGangFile), placement);
    const Made made(launch);
    EXPECT_EQ(made.pod("/spec/schedulerName"), scheduler);
    EXPECT_EQ(made.pod("/metadata/" + mark), "rota-01234567-7-t0-a1");
    EXPECT_EQ(made.other("PodGroup", "/spec"), group);
    EXPECT_EQ(made.pod("/metadata/annotations/kueue.x-k8s.io~1pod-group-total-count"),
              placement == "kueue" ? "3" : "none");
    launch.container.edit().group->late = true;
    const Made late(launch);
    EXPECT_EQ(late.pod("/metadata/" + mark) + late.other("PodGroup", ""), "nonenone");
  }
}

}  // namespace
}  // namespace rota::kube
