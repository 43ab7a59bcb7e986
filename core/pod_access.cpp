#include "core/pod_access.h"

#include <algorithm>

#include "core/endpoint_spec.h"
#include "core/endpoints.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/wording.h"

namespace rota {
namespace {

std::optional<std::uint16_t> bookedPort(const Pod& pod, std::string_view name) {
  const auto found = std::ranges::find(pod.booking.ports, name, &BookedPort::name);
  return found == pod.booking.ports.end() ? std::nullopt : std::optional(found->number);
}

}  // namespace

AccessBuilder::AccessBuilder(const State& state, const Job& job, JobKeys keys, Position synced)
    : state_(state), job_(job), keys_(std::move(keys)), endpoints_(endpointSpecsOf(job, synced)) {}

std::optional<PodAccess> AccessBuilder::of(const Gang& gang, const Pod& pod) {
  PodAccess access{.key = keyOf(job_.id, gang, pod),
                   .address = addressOf(state_, job_, gang, pod),
                   .keys = keys_,
                   .sshKeys = specOf(job_).sshKeys,
                   .peers = peersOf(gang)};
  for (const EndpointSpec& endpoint : endpoints_) {
    if (isOn(endpoint, specOf(job_), pod.role, pod.index)) {
      access.endpoints.push_back(endpoint);
      access.endpoints.back().port = endpoint.port ? endpoint.port : bookedPort(pod, endpoint.name);
    }
  }
  return access.endpoints.empty() ? std::nullopt : std::optional(std::move(access));
}

const Shared<PeerList>& AccessBuilder::peersOf(const Gang& gang) {
  const bool service = isService(specOf(job_));
  Shared<PeerList>& peers = peers_[service ? 0 : gang.task];
  if (!peers && service) {
    for (const auto& [task, other] : job_.gangs) {
      addPeers(other, peers.edit());
    }
  } else if (!peers) {
    addPeers(gang, peers.edit());
  }
  return peers;
}

void AccessBuilder::addPeers(const Gang& gang, PeerList& list) const {
  for (const Pod& pod : gang.pods) {
    const Endpoint* ssh = sshEndpointOf(job_, gang, pod);
    if (ssh == nullptr || !isLive(pod)) {
      continue;
    }
    if (const auto port = ssh->port ? ssh->port : bookedPort(pod, kSshPort)) {
      list.peers.push_back(
          {podName(pod.role, pod.index), addressOf(state_, job_, gang, pod), *port});
    }
  }
}

}  // namespace rota
