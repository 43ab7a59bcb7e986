#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/preparing.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

const Names kTensorflowRoles{"chief", "master", "worker", "ps", "evaluator"};

void shapeTensorflow(JobSpec& spec) {
  allowSettings(spec, "tensorflow");
  refuseService(spec);
  arrangeRoles(spec, kTensorflowRoles);
  requireLead(spec, {"chief", "master", "worker"});
  const bool hasChief = hasSingle(spec, "chief");
  const bool hasMaster = hasSingle(spec, "master");
  if (hasChief && hasMaster) {
    checking::reject({"roles", "master"}, "is another name for chief, and a job has one at most");
  }
  for (const std::string& name : kTensorflowRoles) {
    if (Role* role = findRole(spec, name)) {
      addPort(*role, kRendezvous);
      if (name == "ps" || name == "evaluator") {
        makeVitalDaemon(*role);
      }
    }
  }
  if (hasChief || hasMaster || !settingsIn(spec.tensorflow).allWorkers) {
    defaultSuccess(spec, SuccessRule::lead);
  }
}

// Neither an address nor one of these roles has a character that JSON escapes.
std::string serverOf(const PlacedPod& pod) {
  return concat("\"", hostAndPort(pod.address, pod.port(kRendezvous)), "\"");
}

std::string membersOf(const PlacedJob& job, const std::string& role) {
  Names servers;
  for (const PlacedPod* pod : podsOf(job, {role})) {
    servers.push_back(serverOf(*pod));
  }
  return concat("\"", role, "\":[", joined(servers, ","), "]");
}

void prepareTensorflow(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  dropInherited(pod, "TF_CONFIG");
  const std::size_t members = podsOf(job, kTensorflowRoles).size();
  if (members == 1 || rank >= members) {
    return;
  }
  const PlacedPod& self = job.pods[rank];
  const bool isDynamic = settingsIn(job.spec.tensorflow).dynamicWorkers;
  Names cluster;
  if (isDynamic && self.role.name == kWorker) {
    cluster = {membersOf(job, "ps"),
               concat(R"("worker":{")", self.index, "\":", serverOf(self), "}")};
  } else if (isDynamic && self.role.name == "ps") {
    cluster = {concat(R"("ps":[)", serverOf(self), "]")};
  } else {
    for (const std::string& role : std::set(kTensorflowRoles.begin(), kTensorflowRoles.end())) {
      if (replicasOf(job.spec, role) != 0) {
        cluster.push_back(membersOf(job, role));
      }
    }
  }
  pod.env["TF_CONFIG"] =
      concat(R"({"cluster":{)", joined(cluster, ","), R"(},"task":{"type":")", self.role.name,
             R"(","index":)", self.index, isDynamic ? "}}" : R"(},"environment":"cloud"})");
}

}  // namespace

Framework tensorflow() { return {"tensorflow", shapeTensorflow, prepareTensorflow}; }

}  // namespace rota::frameworks
