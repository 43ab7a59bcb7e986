// The guard on pod templates.

#include "core/leave.h"

#include <gtest/gtest.h>

#include "core/checking.h"
#include "core/wording.h"
#include "plugins/kubernetes/objects/objects.h"

namespace rota::kube {
namespace {

JobSpec jobWithTemplate(const std::string& podTemplate) {
  return {.roles = {{.resources = Resources{.cpu = 2 * kWhole, .memory = 1 << 30},
                     .image = "i",
                     .podTemplate = podTemplate}}};
}

/// The words, or "refused: FIELD: WHY". In `podTemplate`, ' stands for ".
std::string leaveFor(std::string podTemplate) {
  std::ranges::replace(podTemplate, '\'', '"');
  std::string words;
  auto problem =
      checking::firstProblem([&] { words = joined(leaveNeededBy(jobWithTemplate(podTemplate))); });
  if (!problem) {
    return words.substr(0, words.find(" for "));
  }
  problem->field.erase(problem->field.begin(), problem->field.begin() + 3);
  return "refused: " + textOf(*problem);
}

std::string ofPod(const std::string& fields) { return leaveFor("{'spec': {" + fields + "}}"); }

std::string ofVolume(const std::string& source) {
  return ofPod("'volumes': [{'name': 'v', " + source + "}]");
}

/// It must be the same for the main container, a sidecar and an init container.
std::string ofContainer(const std::string& fields) {
  const std::string volumes = "'volumes': [{'name': 'v'}], ";
  const std::string container = "{'name': 'c', " + fields + "}";
  std::string words = ofPod(volumes + "'containers': [" + container + "]");
  for (const std::string& other : {ofPod(volumes + "'containers': [{}, " + container + "]"),
                                   ofPod(volumes + "'initContainers': [" + container + "]")}) {
    EXPECT_EQ(other.substr(other.rfind(':') + 1), words.substr(words.rfind(':') + 1)) << fields;
  }
  return words;
}

using LeaveCases = std::vector<std::pair<std::string, std::string>>;

void expectEach(std::string (*find)(const std::string&), const LeaveCases& cases) {
  for (const auto& [text, expected] : cases) {
    const std::string found = find(text);
    EXPECT_EQ(expected.starts_with("refused") ? found.substr(0, expected.size()) : found, expected)
        << text;
  }
}

TEST(Leave, IsNotNeededForWhatStaysInThePod) {
  EXPECT_EQ(leaveFor(""), "");
  EXPECT_EQ(leaveFor(R"({'metadata': {'creationTimestamp': null, 'name': 'n',
      'labels': {'app': 'a', 'gpuType': 'x', 'app.kubernetes.io/name': 'train'},
      'annotations': {'sidecar.istio.io/inject': 'false', 'prometheus.io/port': '1'}},
    'spec': {'hostPID': false, 'hostNetwork': false, 'automountServiceAccountToken': false,
      'nodeName': null, 'serviceAccountName': '', 'tolerations': [],
      'securityContext': {'runAsNonRoot': true, 'seccompProfile': {'type': 'RuntimeDefault'}},
      'affinity': {'podAntiAffinity': {'preferredDuringSchedulingIgnoredDuringExecution': []}},
      'volumes': [{'name': 'rotated', 'emptyDir': {'medium': 'Memory'}},
                  {'name': 'p', 'projected': {'sources': [{'downwardAPI': {}}]}}],
      'initContainers': [{'name': 'i', 'resources': {'limits': {'cpu': 2}}}],
      'containers': [{'name': 'c', 'command': null, 'ports': [{'containerPort': 1, 'hostPort': 0}],
        'env': [{'name': 'A', 'valueFrom': {'fieldRef': {'fieldPath': 'status.podIP'}}}],
        'readinessProbe': {'httpGet': {'port': 1, 'path': '/'}, 'periodSeconds': 1},
        'volumeMounts': [{'name': 'rotated', 'mountPath': '/r'}],
        'securityContext': {'privileged': false, 'allowPrivilegeEscalation': false,
                            'capabilities': {'drop': ['ALL']}}}]}})"),
            "");
}

TEST(Leave, IsNeededForAPodsReach) {
  expectEach(
      ofPod,
      {{"'hostPID': true", "privileged"},
       {"'hostIPC': true", "privileged"},
       {"'runtimeClassName': 'r'", "privileged"},
       {"'priority': 2000000000", "privileged"},
       {"'schedulingGates': [{'name': 'g'}]", "privileged"},
       {"'resourceClaims': [{'name': 'g'}]", "privileged"},
       {"'aFieldOfNextYear': false", "privileged"},
       {"'priorityClassName': 'system-node-critical'", "priorityClass:system-node-critical"},
       {"'serviceAccountName': 'a'", "serviceAccount:a"},
       {"'serviceAccount': 'b', 'serviceAccountName': 'a'", "serviceAccount:a, serviceAccount:b"},
       {"'automountServiceAccountToken': true", "serviceAccount:default"},
       {"'imagePullSecrets': [{'name': 's'}]", "secret:s"},
       {"'securityContext': {'runAsUser': 0}", "anyUser"},
       {"'securityContext': {'runAsGroup': 0}", "anyUser"},
       {"'securityContext': {'fsGroup': 0}", "anyUser"},
       {"'securityContext': {'supplementalGroupsPolicy': 'Merge'}", "anyUser"},
       {"'tolerations': [{'operator': 'Exists'}]", "refused: spec.tolerations.0: needs the same"},
       {"'securityContext': {'supplementalGroups': [6]}", "anyUser"},
       {"'securityContext': {'sysctls': [{}]}", "privileged"},
       {"'securityContext': {'seLinuxOptions': {'type': 'spc_t'}}", "privileged"},
       {"'securityContext': {'seccompProfile': {'type': 'Unconfined'}}", "privileged"},
       {"'affinity': {'podAntiAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': [{}]}}",
        "privileged"},
       {"'hostNetwork': true", "refused: spec.hostNetwork: needs `kubernetes.hostNetwork`"},
       {"'nodeName': 'n'", "refused: spec.nodeName"},
       {"'ephemeralContainers': [{}]", "refused: spec.ephemeralContainers"},
       {"'resources': {}", "refused: spec.resources"},
       {"'overhead': {}", "refused: spec.overhead"}});
}

TEST(Leave, IsNeededForAVolumesSource) {
  const auto projected = [](const std::string& source) {
    return "'projected': {'sources': [{" + source + "}]}";
  };
  expectEach(ofVolume,
             {{"'hostPath': {'path': '/'}", "hostPath:/"},
              {"'hostPath': {}", "hostPath:"},
              {"'nfs': {'server': 's', 'path': '/e'}", "nfs:s:/e"},
              {"'nfs': {'server': 's:/e/a', 'path': '/b'}", "refused: spec.volumes.0.nfs"},
              {"'persistentVolumeClaim': {'claimName': 'c'}", "claim:c"},
              {"'secret': {'secretName': 's'}", "secret:s"},
              {"'configMap': {'name': 'm'}", "configMap:m"},
              {"'emptyDir': {}, 'secret': {'secretName': 's'}", "secret:s"},
              {projected("'secret': {'name': 's'}"), "secret:s"},
              {projected("'configMap': {'name': 'm'}"), "configMap:m"},
              {projected("'serviceAccountToken': {}"), "serviceAccount:default"},
              {projected("'podCertificate': {}"), "privileged"},
              {"'csi': {'driver': 'd'}", "privileged"},
              {"'ephemeral': {}", "privileged"},
              {"'gitRepo': {}", "privileged"},
              {"'iscsi': {}", "privileged"}});
}

TEST(Leave, IsNeededAlikeInEachKindOfContainer) {
  const std::string refused = "refused: spec.containers.0.";
  expectEach(
      ofContainer,
      {{"'securityContext': {'privileged': true}", "privileged"},
       {"'securityContext': {'capabilities': {'add': ['SYS_ADMIN']}}", "privileged"},
       {"'securityContext': {'procMount': 'Unmasked'}", "privileged"},
       {"'securityContext': {'appArmorProfile': {'type': 'Unconfined'}}", "privileged"},
       {"'securityContext': {'windowsOptions': {'hostProcess': true}}", "privileged"},
       {"'securityContext': {'allowPrivilegeEscalation': true}", "sudo"},
       {"'securityContext': {'runAsUser': 0}", "anyUser"},
       {"'ports': [{'containerPort': 22, 'hostPort': 22}]", "hostNetwork"},
       {"'livenessProbe': {'httpGet': {'host': 'h', 'port': 1}}", "hostNetwork"},
       {"'startupProbe': {'tcpSocket': {'host': 'h', 'port': 1}}", "hostNetwork"},
       {"'lifecycle': {'postStart': {'httpGet': {'host': 'h', 'port': 1}}}", "hostNetwork"},
       {"'envFrom': [{'secretRef': {'name': 's'}}]", "secret:s"},
       {"'envFrom': [{'configMapRef': {'name': 'm'}}]", "configMap:m"},
       {"'env': [{'valueFrom': {'secretKeyRef': {'name': 's'}}}]", "secret:s"},
       {"'env': [{'valueFrom': {'configMapKeyRef': {'name': 'm'}}}]", "configMap:m"},
       {"'env': [{'valueFrom': {'fileKeyRef': {}}}]", "privileged"},
       {"'resources': {'claims': [{'name': 'g'}]}", "privileged"},
       {"'volumeMounts': [{'name': 'v', 'mountPropagation': 'Bidirectional'}]", "privileged"},
       {"'volumeMounts': [{'name': 'rota-mount-0'}]", refused + "volumeMounts.0.name: names no"},
       {"'volumeDevices': [{'name': 'rota-mount-0'}]", refused + "volumeDevices.0.name: names no"},
       {"'volumeMounts': [{'name': 'v', 'mountPath': '//.rota/tools'}]",
        refused + "volumeMounts.0.mountPath"}});
}

TEST(Leave, IsNeededForMarksThatOthersActOn) {
  for (const std::string marks : {"labels", "annotations"}) {
    const auto of = [&marks](const std::string& key, const std::string& value = "true") {
      return leaveFor(concat("{'metadata': {'", marks, "': {'", key, "': '", value, "'}}}"));
    };
    for (const char* key :
         {"scheduling.k8s.io/group-name", "scheduling.x-k8s.io/pod-group",
          "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/queue-name", "sidecar.istio.io/inject",
          "container.apparmor.security.beta.kubernetes.io/c", "io.kubernetes.cri-o.Devices",
          "k8s.v1.cni.cncf.io/networks", "azure.workload.identity/use", "pod-template-hash"}) {
      EXPECT_EQ(of(key), "privileged") << key;
    }
    EXPECT_EQ(of("app.kubernetes.io/name", "rota"), "privileged");
    for (const std::string key : {"rota/member", "rota/stop", "Rota/attempt"}) {
      EXPECT_EQ(of(key), concat("refused: metadata.", marks, ".", key, ": is Rota's own"));
    }
  }
}

TEST(Leave, IsNotEvadedBySpelling) {
  expectEach(ofPod, {{"'HostPID': true", "privileged"},
                     {R"('host\u0050ID': true)", "privileged"},
                     {"'hostPID': false, 'hostPID': true", "privileged"},
                     {"'hostPID': 'true'", "refused: spec.hostPID: must be true or false"},
                     {"'hostPID': 1", "refused: spec.hostPID"},
                     {"'containers': {'a': {}}", "refused: spec.containers: must be a list"},
                     {"'volumes': [[{'hostPath': {}}]]", "refused: spec.volumes.0: must be a map"},
                     {"'securityContext': {'runAsUser': 4294967296}", "refused: spec.security"},
                     {"'securityContext': {'runAsUser': -1}", "refused: spec.security"},
                     {"'containers': [{'SecurityContext': {}}]", "privileged"},
                     {"'containers': [{'name': 'rota-tools'}]", "refused: spec.containers.0.name"},
                     {"'volumes': [{'name': 'rota-pod'}]", "refused: spec.volumes.0.name"}});
  EXPECT_TRUE(leaveFor("{'Spec': {}}").starts_with("refused: Spec: cannot be set"));
  for (const std::string field : {"ownerReferences", "finalizers"}) {
    EXPECT_TRUE(leaveFor("{'metadata': {'" + field + "': []}}").starts_with("refused: metadata."));
  }
}

TEST(Leave, RefusesWhatIsNoTemplate) {
  for (const std::string text : {"[]", "{", "{} {}", "null"}) {
    EXPECT_EQ(leaveFor(text), "refused: : is not a JSON object");
  }
  EXPECT_EQ(leaveFor("{'spec': 1}"), "refused: : has a value of the wrong type");
  EXPECT_EQ(ofPod("'os': " + std::string(400'000, '[') + std::string(400'000, ']')),
            "refused: : is nested more than 32 deep");
}

TEST(Leave, RefusesContainersThatAskForMoreThanIsBooked) {
  const auto beside = [](const std::string& resources) {
    return ofPod("'containers': [{}, {'name': 's', 'resources': " + resources + "}]");
  };
  EXPECT_EQ(beside("{'requests': {'cpu': 2}, 'limits': {'cpu': 8, 'memory': '1Gi'}}"), "");
  for (const std::string more : {"{'requests': {'cpu': '2001m'}}", "{'limits': {'memory': '2Gi'}}",
                                 "{'limits': {'nvidia.com/gpu': 1}}", "{'limits': {'a/b': 1}}"}) {
    EXPECT_TRUE(beside(more).starts_with(R"(refused: : the container "s" asks for)")) << more;
  }
  const std::string two = "'resources': {'limits': {'cpu': 2}}";
  EXPECT_EQ(ofPod("'initContainers': [{" + two + "}, {" + two + "}]"), "");
  EXPECT_TRUE(ofPod("'initContainers': [{'restartPolicy': 'Always', " + two + "}, {" + two + "}]")
                  .starts_with("refused"));
}

TEST(Leave, ARefusalNamesTheFieldThatIsPrivileged) {
  Queue queue{.name = "q"};
  JobSpec job = jobWithTemplate(R"({"spec": {"containers": [{"imagePullPolcy": "Never"}]}})");
  job.kubernetes.edit().leave = leaveNeededBy(job);
  EXPECT_EQ(refuseWithoutLeave(job, queue, false)->message,
            R"(queue "q" does not allow "privileged" on Kubernetes, which its pod template needs )"
            "for spec.containers.0.imagePullPolcy");
  queue.rules.kubernetes.allow = {"privileged"};
  EXPECT_FALSE(refuseWithoutLeave(job, queue, false));
}

TEST(Leave, IsNeededForATaintThatKeepsOthersOut) {
  Queue queue{.name = "q"};
  queue.rules.kubernetes = {.allow = {"toleration:spot*", "toleration:team=b"},
                            .tolerations = {{"team", "a", "NoSchedule"}}};
  const auto refusalOf = [&queue](const Taint& toleration) {
    JobSpec job = jobWithTemplate("");
    job.roles[0].resources->custom = {{"rdma/hca", 1}};
    job.kubernetes.edit().tolerations = {toleration};
    return refuseWithoutLeave(job, queue, false).value_or(Refusal()).message;
  };
  for (const Taint& free :
       std::vector<Taint>{{"team", "a", "NoSchedule"},
                          {"team", "b"},
                          {"spot", "yes"},
                          {"nvidia.com/gpu"},
                          {"rdma/hca"},
                          {"node.kubernetes.io/unreachable", "", "NoExecute"}}) {
    EXPECT_EQ(refusalOf(free), "");
  }
  EXPECT_EQ(refusalOf({"team"}), R"(queue "q" does not allow "toleration:team" on Kubernetes)");
  EXPECT_NE(refusalOf({"team", "c"}).find("toleration:team=c"), std::string::npos);
  EXPECT_NE(refusalOf({"", "", "NoSchedule"}).find("toleration:*"), std::string::npos);
  queue.rules.kubernetes.allow = {"toleration:*"};
  EXPECT_EQ(refusalOf({}), "");
}

TEST(Leave, ByPatternNeverCoversRotasOwnObjects) {
  Queue queue{.name = "q"};
  queue.rules.kubernetes.allow = {"secret:*", "serviceAccount:*", "claim:*"};
  queue.rules.storage.allowMounts.hostPaths = {"/srv"};
  const auto refused = [&queue](const std::string& spec) {
    JobSpec job = jobWithTemplate(R"({"spec": {)" + spec + "}}");
    job.kubernetes.edit().leave = leaveNeededBy(job);
    return refuseWithoutLeave(job, queue, false).has_value();
  };
  const auto volume = [](const std::string& source) { return R"("volumes": [{)" + source + "}]"; };
  EXPECT_FALSE(refused(volume(R"("secret": {"secretName": "mine"})")));
  EXPECT_FALSE(refused(volume(R"("hostPath": {"path": "/srv/a"})")));
  EXPECT_TRUE(refused(volume(R"("secret": {"secretName": "rota-0123abcd-7"})")));
  EXPECT_TRUE(refused(volume(R"("persistentVolumeClaim": {"claimName": "rota-home"})")));
  EXPECT_TRUE(refused(R"("serviceAccountName": "rota")"));
  for (const std::string path : {"/srv/../etc", "/srv/..", "/srv2", "srv", ""}) {
    EXPECT_TRUE(refused(volume(R"("hostPath": {"path": ")" + path + "\"}"))) << path;
  }
}

}  // namespace
}  // namespace rota::kube
