#include "core/dispatcher.h"

#include <algorithm>

#include "core/endpoints.h"
#include "core/gang_launch.h"
#include "core/invariant.h"
#include "core/job.h"
#include "core/needs.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

template <typename Record>
Record readSecret(const Log& log, JobId job, const std::string& reference) {
  if (reference.empty()) {
    return {};
  }
  const auto content = log.secret(reference);
  if (!content) {
    throw Corruption(concat("the store is damaged: the environment of job ", job, " is missing"));
  }
  return Record::unpack(*content);
}

/// For a secret that is erased by emptying it.
template <typename Record>
std::optional<Record> readIfKept(const Log& log, const std::string& reference) {
  const auto content = log.secret(reference);
  return content && !content->empty() ? std::optional(Record::unpack(*content)) : std::nullopt;
}

}  // namespace

Launcher* Dispatcher::launcherOf(const std::string& node) const {
  const auto found = launchers_.find(node);
  return found == launchers_.end() ? nullptr : found->second;
}

std::vector<std::uint32_t> Dispatcher::liveRanks(const Job& job, const Gang& gang,
                                                 const std::string& node) const {
  std::vector<std::uint32_t> ranks;
  if (node.empty()) {
    for (std::uint32_t rank = 0; rank < gang.pods.size(); ++rank) {
      if (isLive(gang.pods[rank])) {
        ranks.push_back(rank);
      }
    }
    return ranks;
  }
  // From the node's side, or each node of a large gang would go through all its pods.
  const std::set<AttemptKey>& booked = state_.index.capacity.room(node).attempts;
  const auto end = booked.lower_bound({gang.epoch, job.id, gang.task + 1});
  for (auto key = booked.lower_bound({gang.epoch, job.id, gang.task}); key != end; ++key) {
    ranks.push_back(rankOf(specOf(job), key->role, key->index).value());
  }
  return ranks;
}

const Gang* Dispatcher::gangIn(const Run& run, GangPhase phase) const {
  const Job* job = state_.jobs.find(run.job);
  // A booking has no process of its own.
  const Gang* gang = job == nullptr || isCalls(*job) ? nullptr : findGang(*job, run.task);
  return gang != nullptr && gang->attempt == run.attempt && gang->phase == phase ? gang : nullptr;
}

void Dispatcher::start(const Run& run, const std::string& node) const {
  const Gang* gang = gangIn(run, GangPhase::placed);
  if (gang == nullptr || gang->unstartedPods == 0) {
    return;
  }
  const Job& job = state_.job(run.job);
  const std::string& ofQueue = state_.queue(specOf(job).queue).environmentSecret;
  const GangLaunch launch(
      state_, job, *gang,
      {queueEnvironments_.contains(ofQueue) ? queueEnvironments_.at(ofQueue)
                                            : readSecret<QueueEnvironment>(log_, job.id, ofQueue),
       readSecret<Inherited>(log_, job.id, job.submission->inheritedSecret),
       readSecret<GivenEnvironment>(log_, job.id, job.submission->givenSecret),
       [this](const std::string& reference) { return readIfKept<StoreSecret>(log_, reference); }},
      findFramework(frameworks_, specOf(job).framework));
  std::optional<AccessBuilder> access;
  if (hasEndpoints(job)) {
    access.emplace(accessTo(job));
  }
  const bool mustWait = std::ranges::any_of(specOf(job).roles, &Role::waitForSsh) &&
                        firstWithoutSsh(job, *gang) != nullptr;
  for (const std::uint32_t rank : liveRanks(job, *gang, node)) {
    const Pod& pod = gang->pods[rank];
    Launcher* launcher = launcherOf(pod.booking.node);
    if (launcher != nullptr && pod.state == PodState::starting &&
        !(mustWait && roleNamed(specOf(job), pod.role).waitForSsh)) {
      Launch ofPod = launch.ofPod(rank);
      ofPod.access = access ? access->of(*gang, pod) : std::nullopt;
      launcher->start(ofPod);
    }
  }
}

std::optional<JobKeys> Dispatcher::keysOf(JobId job) const {
  return readIfKept<JobKeys>(log_, keysReference(job));
}

AccessBuilder Dispatcher::accessTo(const Job& job) const {
  return {state_, job, keysOf(job.id).value_or(JobKeys()), synced_};
}

void Dispatcher::serve(AccessBuilder& builder, const Gang& gang, const Pod& pod) const {
  Launcher* launcher = launcherOf(pod.booking.node);
  if (launcher != nullptr && pod.state == PodState::running) {
    if (const auto access = builder.of(gang, pod)) {
      launcher->serve(*access);
    }
  }
}

void Dispatcher::serve(JobId id) const {
  if (const Job* job = state_.jobs.find(id)) {
    AccessBuilder builder = accessTo(*job);
    for (const auto& [task, gang] : job->gangs) {
      for (const Pod& pod : gang.pods) {
        serve(builder, gang, pod);
      }
    }
  }
}

void Dispatcher::serve(const GangId& id, const std::string& node) const {
  const Job* job = state_.jobs.find(id.first);
  if (const Gang* gang = job == nullptr ? nullptr : findGang(*job, id.second)) {
    AccessBuilder builder = accessTo(*job);
    for (const std::uint32_t rank : liveRanks(*job, *gang, node)) {
      serve(builder, *gang, gang->pods[rank]);
    }
  }
}

void Dispatcher::serve(const AttemptKey& key) const {
  if (const Pod* pod = state_.livePod(key)) {
    const Job& job = state_.job(key.job);
    AccessBuilder builder = accessTo(job);
    serve(builder, gangOf(job, key.task), *pod);
  }
}

void Dispatcher::survey(const std::string& node) const {
  const std::vector<std::string> paths = hostPathsOf(state_.cluster);
  if (paths.empty()) {
    return;
  }
  if (Launcher* launcher = launcherOf(node)) {
    launcher->survey(paths);
  } else if (node.empty()) {
    for (const auto& [name, each] : launchers_) {
      each->survey(paths);
    }
  }
}

void Dispatcher::stop(const Run& run, const std::string& node) const {
  const Gang* gang = gangIn(run, GangPhase::stopping);
  if (gang == nullptr) {
    return;
  }
  for (const std::uint32_t rank : liveRanks(state_.job(run.job), *gang, node)) {
    const Pod& pod = gang->pods[rank];
    if (Launcher* launcher = launcherOf(pod.booking.node)) {
      launcher->stop(keyOf(run.job, *gang, pod), gang->stopReason);
    }
  }
}

}  // namespace rota
