#include "core/state.h"

#include "core/invariant.h"
#include "core/job.h"

namespace rota {

State::State(Snapshot snapshot)
    : cluster(std::move(snapshot.cluster)), jobs(std::move(snapshot.jobs)) {
  for (const auto& [name, node] : cluster.nodes) {
    index.capacity.open(name, {}, node.info.capacity);
    if (node.state != NodeState::ready) {
      index.capacity.close(name);
    }
    if (node.state == NodeState::unreachable) {
      index.unreachable.emplace(node.sinceClock, name);
    }
  }
  jobs.scan(0, [this](const Job& job) {
    indexJob(job);
    return true;
  });
}

const Job& State::job(JobId id) const {
  const Job* found = jobs.find(id);
  if (found == nullptr) {
    throw Corruption("the job has ended, or was never submitted");
  }
  return *found;
}

const Node& State::node(const std::string& name) const {
  const auto found = cluster.nodes.find(name);
  invariant(found != cluster.nodes.end(), "the node never joined");
  return found->second;
}

const Pod* State::livePod(const AttemptKey& key) const {
  const Job* found = jobs.find(key.job);
  return found == nullptr ? nullptr : findLivePod(*found, key);
}

void State::indexJob(const Job& job) {
  ++index.jobsByState.at(static_cast<std::size_t>(job.state));
  if (const auto turn = turnOf(job)) {
    index.waiting.add(specOf(job), *turn);
  }
  for (const JobId dependency : job.waitingFor) {
    index.dependents.emplace(dependency, job.id);
  }
  if (!job.client.empty()) {
    index.attached[{job.submission->owner, job.client}].insert(job.id);
  }
  for (const auto& [task, gang] : job.gangs) {
    if (gang.phase == GangPhase::backoff) {
      index.backoffs.emplace(gang.readyClock, job.id, task);
    }
    for (const Pod& pod : gang.pods) {
      if (isLive(pod)) {
        index.capacity.book(keyOf(job.id, gang, pod), pod.booking);
      }
    }
  }
}

void State::unindexJob(const Job& job) {
  invariant(job.placedGangs == 0, "the job still has pods");
  --index.jobsByState.at(static_cast<std::size_t>(job.state));
  if (const auto turn = turnOf(job)) {
    index.waiting.remove(specOf(job), *turn);
  }
  for (const JobId dependency : job.waitingFor) {
    index.dependents.erase({dependency, job.id});
  }
  if (!job.client.empty()) {
    const auto attached = index.attached.find({job.submission->owner, job.client});
    attached->second.erase(job.id);
    if (attached->second.empty()) {
      index.attached.erase(attached);
    }
  }
  for (const auto& [task, gang] : job.gangs) {
    if (gang.phase == GangPhase::backoff) {
      index.backoffs.erase({gang.readyClock, job.id, task});
    }
  }
}

}  // namespace rota
