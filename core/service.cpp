#include "core/service.h"

#include <tuple>

#include "core/checking.h"
#include "core/endpoint_spec.h"
#include "core/job.h"

namespace rota {

JobSpec specOfOnePod(const JobSpec& spec, const Role& role) {
  JobSpec pod = spec;
  pod.kind = JobKind::batch;
  pod.roles = {role};
  pod.roles.front().replicas = 1;
  std::erase_if(pod.endpoints,
                [&](const EndpointSpec& endpoint) { return !isOn(endpoint, spec, role.name, 0); });
  return pod;
}

void checkService(const JobSpec& spec) {
  const auto refuse = [](bool given, checking::Path field) {
    if (given) {
      checking::reject(
          std::move(field),
          "is not for a service, whose pods start again one by one until it is killed");
    }
  };
  refuse(spec.array.has_value(), {"array"});
  refuse(spec.retries > 0, {"retries"});
  refuse(!spec.retryRules.empty(), {"retryRules"});
  refuse(!spec.retryLost, {"retryLost"});
  refuse(spec.success != SuccessRule::all, {"success"});
  refuse(spec.input != InputKind::none, {"input"});
  refuse(!spec.within.empty(), {"within"});
  for (const Role& role : spec.roles) {
    refuse(role.daemon, {"roles", role.name, "daemon"});
    refuse(role.waitForSsh, {"roles", role.name, "waitForSsh"});
  }
}

const Role* nextRoleOf(const Job& job) {
  const auto sizeOf = [](const Role& role) {
    const Resources& need = resourcesOf(role);
    return std::tuple(need.gpu, need.custom.size(), need.cpu, need.memory);
  };
  const Role* next = nullptr;
  for (const TaskRange& range : job.waitingTasks) {
    const Role& role = roleOfTask(specOf(job), range.first);
    if (next == nullptr || sizeOf(role) < sizeOf(*next)) {
      next = &role;
    }
  }
  return next;
}

void refreshNextPod(Job& job) {
  if (!isService(specOf(job)) || job.reservations > 0) {
    return;
  }
  const Role* role = hasEnded(job.state) ? nullptr : nextRoleOf(job);
  if (role == nullptr) {
    job.nextPod = {};
  } else if (!job.nextPod || job.nextPod->roles.front().name != role->name) {
    job.nextPod = Shared(specOfOnePod(specOf(job), *role));
  }
}

}  // namespace rota
