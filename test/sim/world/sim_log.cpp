#include "test/sim/world/sim_log.h"

#include "core/wording.h"

namespace rota::sim {
namespace {

template <typename Map>
std::optional<typename Map::mapped_type> lookUp(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::vector<Inventory::Cut> SimLog::cuts() const {
  std::vector<Cut> cuts;
  const auto add = [&](Position position) {
    std::int64_t bytes = 0;
    for (Position index = position; index < events.size(); ++index) {
      bytes += std::ssize(events[index]);
    }
    cuts.push_back(
        {position, Event::unpack(events.at(std::max<Position>(position, 1) - 1)).time, bytes});
  };
  add(start_);
  for (auto later = snapshots_.upper_bound(start_); later != snapshots_.end(); ++later) {
    add(later->first);
  }
  return cuts;
}

std::int64_t SimLog::bytesOfTasks(JobId job) const {
  std::int64_t bytes = 0;
  for (auto task = tasks_.lower_bound({job, 0}); task != tasks_.lower_bound({job + 1, 0}); ++task) {
    bytes += std::ssize(task->second);
  }
  return bytes;
}

void SimLog::beginAt(Position start) {
  if (!snapshots_.contains(start)) {
    throw Violation(concat("the log is to begin at position ", start, ", which has no snapshot"));
  }
  start_ = start;
  snapshots_.erase(snapshots_.begin(), snapshots_.find(start));
}

std::optional<Snapshot> SimLog::snapshotAtOrBefore(Position position) const {
  const auto later = snapshots_.upper_bound(position);
  if (later == snapshots_.begin()) {
    return std::nullopt;
  }
  const PackedSnapshot& packed = std::prev(later)->second;
  Snapshot snapshot{Cluster::unpack(packed.cluster), {}};
  for (const std::string& job : packed.jobs) {
    snapshot.jobs.insert(Job::unpack(job));
  }
  return snapshot;
}

void SimLog::scanEvents(Position after, std::optional<JobId> job,
                        const std::function<bool(Event&&)>& visit) const {
  for (Position index = std::max(after, start_); index < events.size(); ++index) {
    Event event = Event::unpack(events[index]);
    if ((!job || event.job == job) && !visit(std::move(event))) {
      return;
    }
  }
}

std::optional<Job> SimLog::archivedJob(JobId id) const {
  const auto packed = lookUp(jobs_, id);
  return packed ? std::optional(Job::unpack(*packed)) : std::nullopt;
}

void SimLog::scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const {
  auto job = jobs_.upper_bound(after);
  while (job != jobs_.end() && visit(Job::unpack(job->second))) {
    ++job;
  }
}

std::optional<Gang> SimLog::archivedTask(JobId job, TaskId task) const {
  const auto packed = lookUp(tasks_, {job, task});
  return packed ? std::optional(Gang::unpack(*packed)) : std::nullopt;
}

void SimLog::append(Batch batch) {
  const Position last =
      unsynced_.empty() ? syncedPosition() : unsynced_.back().events.back().position;
  if (batch.events.empty() || batch.events.front().position != last + 1) {
    throw Violation(concat("a batch does not follow position ", last));
  }
  unsynced_.push_back(std::move(batch));
}

void SimLog::saveSnapshot(Snapshot snapshot) {
  const Position position = snapshot.cluster.position;
  if (position > syncedPosition()) {
    throw Violation(concat("promise 1: a snapshot is saved before position ", position, " is"));
  }
  if (dropsSnapshots) {
    return;
  }
  PackedSnapshot packed{snapshot.cluster.pack(), {}};
  snapshot.jobs.scan(0, [&packed](const Job& job) {
    packed.jobs.push_back(job.pack());
    return true;
  });
  snapshots_[position] = std::move(packed);
}

std::optional<JobId> SimLog::jobOfRequest(const std::string& owner, const std::string& key) const {
  return lookUp(requests_, {owner, key});
}

std::string SimLog::secretReference(const std::string& owner, std::string_view content) const {
  const auto entry = references_.try_emplace({owner, std::string(content)}, references_.size());
  return concat("secret-", entry.first->second);
}

std::optional<std::string> SimLog::secret(const std::string& reference) const {
  return lookUp(secrets_, reference);
}

void SimLog::sync(std::size_t batches) {
  for (; batches > 0; --batches) {
    store(unsynced_.front());
    unsynced_.pop_front();
  }
}

Position SimLog::dropUnsynced() {
  Position lost = 0;
  for (const Batch& batch : std::exchange(unsynced_, {})) {
    lost += batch.events.size();
  }
  return lost;
}

void SimLog::store(const Batch& batch) {
  if (batch.start > 0) {
    beginAt(batch.start);
  }
  for (const auto& [request, isArray] : batch.prunedJobs) {
    jobs_.erase(request.job);
    requests_.erase({request.owner, request.key});
    tasks_.erase(tasks_.lower_bound({request.job, 0}), tasks_.lower_bound({request.job + 1, 0}));
  }
  for (const std::string& reference : batch.prunedSecrets) {
    secrets_.erase(reference);
  }
  for (const Shared<Job>& job : batch.endedJobs) {
    jobs_[job->id] = job->pack();
  }
  for (const auto& [job, gang] : batch.endedTasks) {
    tasks_[{job, gang.task}] = gang.pack();
  }
  for (const auto& [owner, key, job] : batch.requestKeys) {
    requests_[{owner, key}] = job;
  }
  for (const auto& [reference, content, replaces] : batch.secrets) {
    secrets_[reference] = content;
  }
  for (const Event& event : batch.events) {
    events.push_back(event.pack());
    if (!witnesses_.get().empty()) {
      tell(witnesses_, &Witness::stored, Event::unpack(events.back()));
    }
  }
  tell(witnesses_, &Witness::committed);
}

}  // namespace rota::sim
