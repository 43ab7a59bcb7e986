// The jobs of Microsoft's DLWorkspace: regular, distributed and inference.

#include <algorithm>

#include "core/kubernetes.h"
#include "core/wording.h"
#include "plugins/frameworks/dlts_mounts.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/preparing.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

void shapeRegular(JobSpec& spec) {
  if (spec.roles.front().name == kWorker) {
    spec.roles.front().name = "master";
    for (EndpointSpec& endpoint : spec.endpoints) {
      endpoint.role = endpoint.role == kWorker ? "master" : endpoint.role;
    }
    for (Mount& mount : spec.mounts) {
      std::ranges::replace(mount.roles, kWorker, "master");
    }
  }
  if (findRole(spec, kWorker) != nullptr) {
    checking::reject({"roles", kWorker},
                     "needs the role ps; beside a master, it needs `kind: service`");
  }
  arrangeRoles(spec, {"master"});
  requireLead(spec, {"master"});
  hasSingle(spec, "master");
}

void shapeDistributed(JobSpec& spec) {
  if (spec.roles.size() == 1 && spec.roles.front().name == kWorker) {
    addLead(spec, "ps");
    spec.roles.front().resources.reset();
    spec.roles.back().command.clear();
  }
  arrangeRoles(spec, {"ps", kWorker});
  requireLead(spec, {"ps"});
  if (replicasOf(spec, kWorker) == 0) {
    checking::reject({"roles"}, "a distributed dlts job needs at least one worker beside its ps");
  }
  spec.roles.front().waitForSsh = true;
  makeIdle(*findRole(spec, kWorker));
  if (spec.roles.front().replicas > 1) {
    defaultSuccess(spec, SuccessRule::any);
  }
  for (EndpointSpec& endpoint : spec.endpoints) {
    if (endpoint.kind != EndpointKind::ssh && endpoint.role.empty()) {
      endpoint.role = kWorker;
    }
  }
}

void shapeInference(JobSpec& spec) {
  if (spec.roles.size() == 1 && spec.roles.front().name == kWorker) {
    addLead(spec, "master");
    spec.roles.front().resources.reset();
  }
  arrangeRoles(spec, {"master", kWorker});
  Role* worker = findRole(spec, kWorker);
  if (worker == nullptr || !hasSingle(spec, "master")) {
    checking::reject({"roles"}, "a dlts service has one master, and the role worker");
  }
  if (gpusOf(spec.roles.front()) != 0) {
    checking::reject({"roles", "master", "resources", "gpu"}, "must be 0 in a dlts service");
  }
  if (gpusOf(*worker) > 1) {
    checking::reject({"roles", kWorker, "resources", "gpu"},
                     "is one for each worker of a dlts service; ask for more replicas instead");
  }
  if (gpusOf(*worker) == 0) {
    worker->resources = worker->resources.value_or(Resources{.cpu = kWhole});
    worker->resources->gpu = kWhole;
  }
}

void shapeDlts(JobSpec& spec) {
  allowSettings(spec, "dlts");
  checking::checkText(settingsIn(spec.dlts).email, checking::kMaxName, {"dlts", "email"});
  if (isService(spec)) {
    shapeInference(spec);
  } else {
    const bool isOnlyWorkers = spec.roles.size() == 1 && replicasOf(spec, kWorker) > 1;
    (isOnlyWorkers || findRole(spec, "ps") != nullptr ? shapeDistributed : shapeRegular)(spec);
    addSsh(spec);
  }
  shapeDltsMounts(spec);
  if (hasImage(spec) && settingsIn(spec.dlts).hostNetwork) {
    spec.kubernetes.edit().hostNetwork = true;
  }
}

/// The command as a line of shell.
std::string launchLine(const Names& command) {
  if (command.size() == 3 && command[0].ends_with("sh") && command[1] == "-c") {
    return command[2];
  }
  Names words(command.size());
  std::ranges::transform(command, words.begin(), shellWord);
  return joined(words, " ");
}

/// A UUID that all pods of a job share. It protects nothing.
std::string familyToken(const PlacedJob& job) {
  std::string token;
  for (const std::uint64_t number : {static_cast<std::uint64_t>(job.submittedAt), job.id}) {
    for (int shift = 60; shift >= 0; shift -= 4) {
      token += "0123456789abcdef"[number >> shift & 15];
    }
  }
  return concat(token.substr(2, 8), "-", token.substr(10, 4), "-8", token.substr(14, 3), "-8",
                token.substr(17, 3), "-", token.substr(20));
}

void setBoth(PodSetup& pod, const std::string& suffix, const std::string& value) {
  pod.env["DLTS_" + suffix] = value;
  pod.env["DLWS_" + suffix] = value;
}

void describeJob(const PlacedJob& job, PodSetup& pod) {
  const std::string email = settingsIn(job.spec.dlts).email;
  setBoth(pod, "JOB_ID", concat(job.id));
  setBoth(pod, "VC_NAME", job.spec.queue);
  setBoth(pod, "USER_NAME", job.owner);
  setBoth(pod, "USER_EMAIL", email.empty() ? job.owner : email);
  for (const std::string prefix : {"DLTS_", "DLWS_"}) {
    pod.nodeEnv.push_back({prefix + "UID", NodeFact::uid, ""});
    pod.nodeEnv.push_back({prefix + "GID", NodeFact::gid, ""});
  }
  setBoth(pod, "LAUNCH_CMD", launchLine(job.spec.roles.front().command));
  pod.env["DLTS_PREEMPTIBLE"] = job.spec.preemptible ? "true" : "false";
  pod.env["FAMILY_TOKEN"] = familyToken(job);
  for (std::size_t i = 0; i < job.spec.sshKeys.size(); ++i) {
    pod.env[concat("DLTS_PUBLIC_SSH_KEY_", i + 1)] = job.spec.sshKeys[i];
  }
}

void describePeers(const PlacedJob& job, const PlacedPod& self, PodSetup& pod) {
  const auto describe = [&pod](const std::string& name, const PlacedPod& peer) {
    pod.env[concat("DLTS_SD_", name, "_IP")] = peer.address;
    if (std::ranges::count(peer.role.ports, kSshPort) != 0) {
      pod.env[concat("DLTS_SD_", name, "_SSH_PORT")] = concat(peer.port(kSshPort));
    }
  };
  describe("SELF", self);
  for (const PlacedPod& peer : job.pods) {
    describe(concat(peer.role.name, peer.index), peer);
  }
}

void prepareDlts(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  const PlacedPod& self = job.pods.at(rank);
  const std::uint32_t servers = replicasOf(job.spec, "ps");
  const std::uint32_t workers = replicasOf(job.spec, kWorker);
  const bool isReplica = isService(job.spec) && self.role.name == kWorker;
  const std::uint32_t gpus = isReplica             ? 1
                             : isService(job.spec) ? workers
                             : servers != 0        ? gpusOf(roleNamed(job.spec, kWorker))
                                                   : gpusOf(job.spec.roles.front());
  dropInherited(pod, "DLTS_");
  dropInherited(pod, "DLWS_");
  describeJob(job, pod);
  describePeers(job, self, pod);
  setBoth(pod, "ROLE_NAME", self.role.name);
  setBoth(pod, "NUM_GPU_PER_WORKER", concat(gpus));
  if (!isReplica) {
    setBoth(pod, "ROLE_IDX", concat(self.index));
    setBoth(pod, "NUM_PS", concat(servers));
    setBoth(pod, "NUM_WORKER", concat(servers != 0 ? workers : 1));
    if (settingsIn(job.spec.dlts).hostNetwork || kubernetesOf(job.spec).hostNetwork) {
      setBoth(pod, "HOST_NETWORK", "enable");
    }
  }
  pod.env["POD_IP"] = self.address;
  pod.env["POD_NAME"] = self.role.name == "master" ? concat(job.id)
                        : isReplica                ? concat(job.id, "-deployment-", self.index)
                                    : concat(job.id, "-", self.role.name, self.index);
  if (gpusOf(self.role) == 0) {
    pod.env["NVIDIA_VISIBLE_DEVICES"] = "";
  }

  std::string hostfile = concat("master slots=", isService(job.spec) ? 0 : gpus, "\n");
  if (servers != 0) {
    pod.env["DLWS_WORKER_NUM"] = concat(workers);
    hostfile.clear();
    for (const PlacedPod* worker : podsOf(job, {kWorker})) {
      hostfile += concat(worker->name, " slots=", gpus, "\n");
    }
    shieldIfIdle(job, pod);
  }
  pod.files.push_back({"dlts/hostfile", std::move(hostfile)});
  prepareDltsMounts(job, pod.files.back().name, pod);
}

}  // namespace

Framework dlts() { return {"dlts", shapeDlts, prepareDlts}; }

}  // namespace rota::frameworks
