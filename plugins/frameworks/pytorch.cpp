#include <algorithm>

#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/frameworks/preparing.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

const Names kTorchRoles{"master", "worker"};

/// 0 unless it is a number from 1 to 9999.
std::uint64_t processesIn(const std::string& text) {
  const bool isNumber = !text.empty() && text.size() <= 4 &&
                        text.find_first_not_of("0123456789") == std::string::npos;
  return isNumber ? std::stoull(text) : 0;
}

std::pair<std::uint32_t, std::uint32_t> boundsOf(const ElasticOptions& elastic,
                                                 std::uint32_t pods) {
  const std::uint32_t least = elastic.minReplicas.value_or(elastic.maxReplicas.value_or(pods));
  return {least, elastic.maxReplicas.value_or(least)};
}

void checkElastic(const ElasticOptions& elastic, std::uint32_t pods) {
  using namespace checking;
  constexpr std::size_t kMaxSetting = 4096;
  const Path field{"pytorch", "elastic"};
  const auto [least, most] = boundsOf(elastic, pods);
  if (least > most) {
    reject(field / "minReplicas", "is more than maxReplicas");
  }
  if (least > pods && pods != 0) {
    reject(field / (elastic.minReplicas ? "minReplicas" : "maxReplicas"),
           concat("makes torchrun wait for ", least, " pods, and the job has ", pods));
  }
  if (!isWord(elastic.backend, "-_")) {
    reject(field / "backend", "must name a rendezvous backend, such as c10d, etcd or etcd-v2");
  }
  if (elastic.backend.starts_with("etcd") && elastic.host.empty()) {
    reject(field / "host", "must name the etcd server");
  }
  if (elastic.standalone && least > 1) {
    reject(field / "standalone",
           concat("has each pod train alone, yet torchrun would wait for ", least, " of them"));
  }
  checkText(elastic.backend, kMaxName, field / "backend");
  checkText(elastic.host, kMaxName, field / "host");
  checkText(elastic.id, kMaxSetting, field / "id");
  checkText(elastic.conf, kMaxSetting, field / "conf");
}

void shapePytorch(JobSpec& spec) {
  allowSettings(spec, "pytorch");
  refuseService(spec);
  arrangeRoles(spec, kTorchRoles);
  requireLead(spec, kTorchRoles);
  const PytorchOptions settings = settingsIn(spec.pytorch);
  const std::string& procs = settings.procsPerNode;
  if (processesIn(procs) == 0 && procs != "auto" && procs != "cpu" && procs != "gpu") {
    checking::reject({"pytorch", "procsPerNode"}, "must be from 1 to 9999, or auto, cpu or gpu");
  }
  const bool hasMaster = hasSingle(spec, "master");
  if (settings.elastic) {
    checkElastic(*settings.elastic, replicasOf(spec, "master") + replicasOf(spec, kWorker));
  }
  if (hasMaster || settings.elastic) {
    defaultSuccess(spec, hasMaster ? SuccessRule::lead : SuccessRule::any);
  }
  addPort(spec.roles.front(), kRendezvous);
}

void prepareElastic(const ElasticOptions& elastic, const Pods& pods, std::uint32_t rank,
                    PodSetup& pod) {
  const auto [least, most] = boundsOf(elastic, pods.size());
  pod.env["PET_NNODES"] = concat(least, ":", most);
  pod.env["PET_RDZV_BACKEND"] = elastic.backend;

  constexpr std::uint16_t kEtcdPort = 2379;
  const PlacedPod& first = *pods.front();
  const bool isOnFirst = elastic.host.empty() || elastic.host == first.name;
  const std::uint16_t port = elastic.port.value_or(
      elastic.backend.starts_with("etcd") ? kEtcdPort : first.port(kRendezvous));
  pod.env["PET_RDZV_ENDPOINT"] = hostAndPort(isOnFirst ? first.address : elastic.host, port);

  std::string conf = elastic.conf;
  // torchrun would compare the address with its host's name, which fits all pods there, or none.
  if (isOnFirst && elastic.backend == "c10d" && !elastic.standalone &&
      conf.find("is_host") == std::string::npos) {
    conf += concat(conf.empty() ? "" : ",", "is_host=", rank == 0 ? 1 : 0);
  }
  if (!conf.empty()) {
    pod.env["PET_RDZV_CONF"] = conf;
  }
  if (!elastic.id.empty()) {
    pod.env["PET_RDZV_ID"] = elastic.id;
  }
  if (elastic.maxRestarts) {
    pod.env["PET_MAX_RESTARTS"] = concat(*elastic.maxRestarts);
  }
  if (elastic.standalone) {
    pod.env["PET_STANDALONE"] = "1";
  }
}

void preparePytorch(const PlacedJob& job, std::uint32_t rank, PodSetup& pod) {
  const Pods pods = podsOf(job, kTorchRoles);
  if (rank >= pods.size()) {
    return;
  }
  const PytorchOptions settings = settingsIn(job.spec.pytorch);
  const PlacedPod& first = *pods.front();
  dropInherited(pod, "PET_");
  pod.setUnlessGiven("PYTHONUNBUFFERED", "1");
  pod.setUnlessGiven("PET_NPROC_PER_NODE", settings.procsPerNode);
  pod.setUnlessGiven("PET_LOCAL_ADDR", pods[rank]->address);
  if (isOnLoopback(job)) {
    pod.setUnlessGiven("GLOO_SOCKET_IFNAME", "lo");
  }
  pod.env["PET_NNODES"] = concat(pods.size());
  if (!settings.elastic || first.role.name == "master") {
    pod.env["MASTER_ADDR"] = first.address;
    pod.env["PET_MASTER_ADDR"] = first.address;
    pod.env["PET_MASTER_PORT"] = pod.env["MASTER_PORT"] = concat(first.port(kRendezvous));
    pod.env["PET_NODE_RANK"] = pod.env["RANK"] = concat(rank);
    pod.env["WORLD_SIZE"] =
        concat(pods.size() * std::max<std::uint64_t>(processesIn(settings.procsPerNode), 1));
  }
  if (settings.elastic) {
    prepareElastic(*settings.elastic, pods, rank, pod);
  }
}

}  // namespace

Framework pytorch() { return {"pytorch", shapePytorch, preparePytorch}; }

}  // namespace rota::frameworks
