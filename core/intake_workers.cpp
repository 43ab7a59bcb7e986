// The part of the intake that makes pools, and the jobs that book their workers.

#include <algorithm>

#include "core/config.h"
#include "core/decide_workers.h"
#include "core/intake.h"
#include "core/job.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

constexpr Micros kLongestWait = kSecond * 3600 * 24;
constexpr Micros kWorkerGrace = 10 * kSecond;

std::optional<std::string> problemWith(const CallsRequest& request) {
  if (request.pool.setupTimeout <= 0 || request.pool.setupTimeout > kLongestWait) {
    return "the set-up's timeout must be over 0, and at most a day";
  }
  if (request.keepIdle < 0 || request.keepIdle > kLongestWait) {
    return "the idle timeout must be from 0 to a day";
  }
  if (request.name.empty()) {
    return request.detached ? std::optional("a detached actor needs a name") : std::nullopt;
  }
  return request.actor.empty() ? "only an actor has a name" : problemWithName(request.name);
}

JobSpec bookingSpecOf(const JobSpec& asked, bool isActor) {
  const Role& role = asked.roles.at(0);
  return {.name = asked.name,
          .queue = asked.queue,
          .priority = asked.priority,
          .stop = {.grace = kWorkerGrace},
          .roles = {{.name = std::string(kBookingRole),
                     .replicas = isActor ? 1 : role.replicas,
                     .command = {"python"},
                     .resources = role.resources,
                     .gpuType = role.gpuType}},
          .preemptible = asked.preemptible,
          .nodeSelector = asked.nodeSelector,
          .excludeNodes = asked.excludeNodes,
          .kind = JobKind::service};
}

/// Or an executor without a limit of its own would always need an approval.
void keepWithinAllowance(const State& state, const std::string& owner, JobSpec& spec) {
  Role& role = spec.roles.front();
  const auto queue = state.cluster.queues.find(spec.queue);
  const auto allowance =
      queue == state.cluster.queues.end() ? std::nullopt : queue->second.rules.gpusPerUser;
  if (allowance && claimOf(spec) > 0) {
    const auto claimed = state.index.claimedGpus.find({spec.queue, owner});
    const std::int64_t left =
        *allowance - (claimed == state.index.claimedGpus.end() ? 0 : claimed->second);
    role.replicas = static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(left / resourcesOf(role).gpu, 1, role.replicas));
  }
}

JobResult invalidCalls(std::string problem) {
  return {0, Refusal{RefusalKind::invalid, std::move(problem)}};
}

}  // namespace

JobResult Intake::openPool(const std::string& queue, const PoolRequest& request,
                           const Secret& inherited, const PoolCredential& credential) {
  const std::string key = log_.secretReference(caller_.user, concat(queue, "\n", request.pack()));
  if (const auto pool = findPool(txn_.state(), key)) {
    return {*pool};
  }
  JobSpec spec{
      .name = "workers",
      .queue = queue,
      .stop = {.grace = kWorkerGrace},
      .env = {{std::string(kWorkerCredential), credential.bundle}},
      .roles = {{.replicas = kMaxPods, .command = request.command, .resources = Resources()}},
      .kind = JobKind::service};
  if (const auto problem = resolve(spec)) {
    return invalidCalls(textOf(*problem));
  }
  JobResult pool = submitOne({std::move(spec)}, request.directory, inherited, "",
                             Shared(Pool{key, credential.serial, request.setupTimeout}));
  if (!pool.refusal) {
    txn_.store(Secret{payloadReference(pool.id), request.setup, true});
  }
  return pool;
}

JobResult Intake::openCalls(const JobSpec& asked, const CallsRequest& request,
                            const std::string& client, const PoolCredential& credential) {
  if (!request.requestKey.empty()) {
    if (const auto earlier = archive_.jobOfRequest(caller_.user, request.requestKey)) {
      return {*earlier};
    }
  }
  const bool isActor = !request.actor.empty();
  JobSpec spec = bookingSpecOf(asked, isActor);
  if (const auto problem = resolve(spec)) {
    return invalidCalls(textOf(*problem));
  }
  if (spec.roles.front().replicas == 0) {
    return invalidCalls("an executor needs at least one worker");
  }
  if (auto problem = problemWith(request)) {
    return invalidCalls(std::move(*problem));
  }
  const auto inheritance = Inheritance::of(log_, caller_.user, request.pool.inherited);
  if (auto refusal = refuseOrigin(request.pool.directory, inheritance)) {
    return {0, std::move(refusal)};
  }
  if (const auto other = findActor(txn_.state(), caller_.user, request.name)) {
    return {0,
            Refusal{RefusalKind::wrongState,
                    concat("you have an actor named \"", request.name, "\" already, job ", *other),
                    concat("Look it up, or end it with `rota kill ", *other, "`.")}};
  }
  // So that no pool is made for a job that is refused.
  if (auto refusal = refuseAdmission(txn_.state().cluster, caller_, spec)) {
    return {0, std::move(refusal)};
  }
  keepWithinAllowance(txn_.state(), caller_.user, spec);
  JobResult pool = openPool(spec.queue, request.pool, inheritance.secret, credential);
  if (pool.refusal) {
    return pool;
  }
  // Its queue's onEnd command needs the environment.
  JobResult job = submitOne({std::move(spec), request.requestKey}, request.pool.directory,
                            inheritance.secret, request.detached ? "" : client, {},
                            Shared(Calls{pool.id, isActor, request.name, request.keepIdle}));
  if (job.refusal) {
    endPoolIfUnused(txn_, pool.id);
  } else if (isActor) {
    txn_.store(Secret{payloadReference(job.id), request.actor, true});
    decideBookingsWanted(txn_, job.id, 1);
  }
  return job;
}

}  // namespace rota
