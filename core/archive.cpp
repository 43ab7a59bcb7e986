#include "core/archive.h"

namespace rota {

template <typename Key, typename Value>
void Archive::Unsynced<Key, Value>::put(Position position, const Key& key, const Value& value) {
  entries_[key] = {position, value};
  order_.emplace_back(position, key);
}

template <typename Key, typename Value>
void Archive::Unsynced<Key, Value>::dropThrough(Position position) {
  for (; !order_.empty() && order_.front().first <= position; order_.pop_front()) {
    const auto entry = entries_.find(order_.front().second);
    if (entry != entries_.end() && entry->second.first <= position) {
      entries_.erase(entry);
    }
  }
}

template <typename Key, typename Value>
const Value* Archive::Unsynced<Key, Value>::find(const Key& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second.second;
}

template <typename Key, typename Value>
std::optional<Key> Archive::Unsynced<Key, Value>::next(const Key& after) const {
  const auto entry = entries_.upper_bound(after);
  return entry == entries_.end() ? std::nullopt : std::optional(entry->first);
}

void Archive::add(Position position, const Departures& departures) {
  for (const Shared<Job>& job : departures.jobs) {
    jobs_.put(position, job->id, job);
  }
  for (const auto& [job, gang] : departures.tasks) {
    tasks_.put(position, {job, gang.task}, gang);
  }
}

void Archive::add(Position position, const RequestKey& key) {
  requests_.put(position, {key.owner, key.key}, key.job);
}

void Archive::remove(Position position, const RequestKey& job) {
  jobs_.put(position, job.job, {});
  requests_.put(position, {job.owner, job.key}, 0);
}

void Archive::synced(Position position) {
  jobs_.dropThrough(position);
  tasks_.dropThrough(position);
  requests_.dropThrough(position);
}

Shared<Job> Archive::job(JobId id) const {
  if (const auto* recent = jobs_.find(id)) {
    return *recent;
  }
  auto stored = log_.archivedJob(id);
  return stored ? Shared(std::move(*stored)) : Shared<Job>();
}

std::optional<JobId> Archive::next(JobId after) const {
  std::optional<JobId> next = jobs_.next(after);
  log_.scanArchive(after, [&next](const Job& job) {
    next = std::min(next.value_or(job.id), job.id);
    return false;
  });
  return next;
}

std::optional<Gang> Archive::task(JobId job, TaskId task) const {
  const Gang* recent = tasks_.find({job, task});
  return recent == nullptr ? log_.archivedTask(job, task) : *recent;
}

std::optional<JobId> Archive::jobOfRequest(const std::string& owner, const std::string& key) const {
  const JobId* recent = requests_.find({owner, key});
  if (recent == nullptr) {
    return log_.jobOfRequest(owner, key);
  }
  return *recent == 0 ? std::nullopt : std::optional(*recent);
}

FoundJob::FoundJob(const State& state, const Archive& archive, JobId id)
    : job_(state.jobs.find(id)) {
  if (job_ == nullptr && id <= state.cluster.lastJob) {
    archived_ = archive.job(id);
    job_ = archived_ ? &*archived_ : nullptr;
  }
}

}  // namespace rota
