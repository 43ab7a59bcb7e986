#include <algorithm>

#include "core/decide.h"
#include "core/endpoint_spec.h"
#include "core/endpoints.h"
#include "core/job.h"
#include "core/permissions.h"
#include "core/service.h"
#include "core/shortage.h"
#include "core/wording.h"

namespace rota {
namespace {

std::optional<Refusal> setReplicas(JobSpec& spec, const ScaleRequest& request) {
  std::set<std::string_view> named;
  for (const auto& [name, replicas] : request.roles) {
    const auto role = std::ranges::find(spec.roles, name, &Role::name);
    if (role == spec.roles.end()) {
      std::vector<std::string> names;
      std::ranges::transform(spec.roles, std::back_inserter(names), &Role::name);
      return Refusal{RefusalKind::notFound,
                     concat("job ", request.job, " has no role \"", name, "\""),
                     concat("Its roles are: ", joined(names), ".")};
    }
    if (replicas < 0 || replicas > kMaxPods || !named.insert(name).second) {
      return Refusal{RefusalKind::invalid,
                     concat("give role ", name, " once, with 0 to ", kMaxPods, " replicas")};
    }
    role->replicas = static_cast<std::uint32_t>(replicas);
  }
  if (podCount(spec) > kMaxPods) {
    return Refusal{RefusalKind::invalid, concat("a job has at most ", kMaxPods, " pods")};
  }
  return std::nullopt;
}

/// A service may have only the sizes with which it could have been submitted.
std::optional<Refusal> refuseShape(const Job& job, JobSpec scaled, const Frameworks& frameworks) {
  auto problem = problemWithCount(endpointSpecsOf(job), scaled);
  if (const auto ofSpec = resolve(scaled, frameworks)) {
    problem = textOf(*ofSpec);
  }
  return problem ? std::optional(Refusal{RefusalKind::invalid, *problem}) : std::nullopt;
}

/// Only what grows counts, so that a service past a limit that was lowered can still shrink.
std::optional<Refusal> refuseGrowth(const State& state, const Caller& caller, const Job& job,
                                    const JobSpec& scaled) {
  const Queue& queue = state.queue(scaled.queue);
  const Resources need = gangResources(scaled);
  Resources most = withinQuota(need, queue.rules.quota, {});
  raiseTo(most, gangResources(specOf(job)));
  if (const auto kind = scaled.preemptible ? std::nullopt : shortage(most, need)) {
    return Refusal{
        RefusalKind::forbidden,
        concat(kind->lackOf(need), " at that size, the whole quota of queue ", queue.name, " is ",
               kind->amountIn(withinQuota(need, queue.rules.quota, {})))};
  }
  const std::string& owner = job.submission->owner;
  const auto claimed = state.index.claimedGpus.find({queue.name, owner});
  const std::int64_t total = (claimed == state.index.claimedGpus.end() ? 0 : claimed->second) -
                             job.claimedGpus + claimOf(scaled);
  if (job.approval != Approval::pending && claimOf(scaled) > claimOf(specOf(job)) &&
      total > queue.rules.gpusPerUser.value_or(total) &&
      (caller.user == owner || !administers(caller, queue))) {
    return Refusal{RefusalKind::forbidden,
                   concat("at that size the jobs of ", owner, " ask for gpu ",
                          formatThousandths(total), ", and queue ", queue.name, " allows a user ",
                          formatThousandths(queue.rules.gpusPerUser.value_or(0))),
                   "An admin of the queue can scale it past that."};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> decideScale(Transaction& txn, const Caller& caller, const Job& job,
                                   const ScaleRequest& request, const Frameworks& frameworks) {
  const JobSpec before = specOf(job);
  if (auto refusal = refuseScaling(caller, txn.state().queue(before.queue), job)) {
    return refusal;
  }
  JobSpec spec = before;
  auto refusal = setReplicas(spec, request);
  refusal = refusal ? refusal : refuseShape(job, spec, frameworks);
  refusal = refusal ? refusal : refuseGrowth(txn.state(), caller, job, spec);
  if (refusal) {
    return refusal;
  }
  const JobId id = job.id;
  for (std::size_t role = 0; role < spec.roles.size(); ++role) {
    const std::uint32_t replicas = spec.roles[role].replicas;
    if (replicas != before.roles[role].replicas) {
      txn.emit(id, JobScaled{spec.roles[role].name, replicas, caller.user});
    }
    for (std::uint32_t index = replicas; index < before.roles[role].replicas; ++index) {
      const Gang* gang = findGang(txn.state().job(id), taskOfPod(role, index));
      if (gang != nullptr && gang->phase == GangPhase::placed) {
        txn.emit(id, GangStopping{gang->task, Reason::scaledDown});
      }
    }
  }
  return std::nullopt;
}

}  // namespace rota
