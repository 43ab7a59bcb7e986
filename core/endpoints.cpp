#include "core/endpoints.h"

#include "core/job.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {

bool hasEndpoints(const Job& job) {
  return !isManagedElsewhere(job) &&
         (!specOf(job).endpoints.empty() || (job.access && !job.access->added.empty()));
}

std::vector<EndpointSpec> endpointSpecsOf(const Job& job, Position upTo) {
  std::vector<EndpointSpec> specs = specOf(job).endpoints;
  if (job.access) {
    for (const auto& [spec, position] : job.access->added) {
      if (position <= upTo) {
        specs.push_back(spec);
      }
    }
  }
  return specs;
}

const std::map<std::string, Endpoint>& endpointsOf(const Job& job) {
  static const Shared<JobAccess> kNone{JobAccess()};
  return (job.access ? job.access : kNone)->endpoints;
}

Endpoint endpointFor(const Job& job, const EndpointSpec& spec, TaskId task, const std::string& role,
                     std::uint32_t index) {
  const bool onMany = spec.kind == EndpointKind::ssh || isService(specOf(job));
  return {.id = concat("e-", job.id, "-", specOf(job).array ? concat(task, "-") : "",
                       onMany ? podName(role, index) + "-" : "", spec.name),
          .name = spec.name,
          .kind = spec.kind,
          .task = task,
          .role = role,
          .index = index};
}

const Pod* podOf(const Job& job, const Endpoint& endpoint) {
  const Gang* gang = findGang(job, endpoint.task);
  const auto rank = rankOf(specOf(job), endpoint.role, endpoint.index);
  return gang == nullptr || !rank ? nullptr : &gang->pods.at(*rank);
}

const Endpoint* sshEndpointOf(const Job& job, const Gang& gang, const Pod& pod) {
  static const EndpointSpec kSsh{EndpointKind::ssh, std::string(kSshPort)};
  const auto found =
      endpointsOf(job).find(endpointFor(job, kSsh, gang.task, pod.role, pod.index).id);
  return found == endpointsOf(job).end() ? nullptr : &found->second;
}

const Pod* firstWithoutSsh(const Job& job, const Gang& gang) {
  // From the last, which is likely to be the last to start.
  for (auto pod = gang.pods.rbegin(); pod != gang.pods.rend(); ++pod) {
    const Endpoint* ssh = sshEndpointOf(job, gang, *pod);
    if (isLive(*pod) && !roleNamed(specOf(job), pod->role).waitForSsh &&
        (ssh == nullptr || ssh->state != EndpointState::running)) {
      return &*pod;
    }
  }
  return nullptr;
}

std::string keysReference(JobId job) { return concat("keys-", job); }

}  // namespace rota
