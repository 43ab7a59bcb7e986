#pragma once

#include <deque>

#include "core/apply.h"

namespace rota {

/// Ended jobs, ended tasks and request keys, as of the last command. The log shows only what is
/// synced, so the rest is kept here until it is.
class Archive {
 public:
  explicit Archive(const Log& log) : log_(log) {}

  void add(Position position, const Departures& departures);
  void add(Position position, const RequestKey& key);
  void remove(Position position, const RequestKey& job);
  void synced(Position position);

  /// As it last ended. Null if it never has.
  Shared<Job> job(JobId id) const;

  /// The next id above `after` that it may have.
  std::optional<JobId> next(JobId after) const;
  std::optional<Gang> task(JobId job, TaskId task) const;
  std::optional<JobId> jobOfRequest(const std::string& owner, const std::string& key) const;

 private:
  template <typename Key, typename Value>
  class Unsynced {
   public:
    void put(Position position, const Key& key, const Value& value);
    void dropThrough(Position position);
    const Value* find(const Key& key) const;
    std::optional<Key> next(const Key& after) const;

   private:
    std::map<Key, std::pair<Position, Value>> entries_;
    std::deque<std::pair<Position, Key>> order_;
  };

  const Log& log_;
  Unsynced<JobId, Shared<Job>> jobs_;
  Unsynced<std::pair<JobId, TaskId>, Gang> tasks_;
  Unsynced<std::pair<std::string, std::string>, JobId> requests_;
};

/// A job from the state or else the archive, or none. Valid until the next event.
class FoundJob {
 public:
  FoundJob(const State& state, const Archive& archive, JobId id);

  explicit operator bool() const { return job_ != nullptr; }
  const Job& operator*() const { return *job_; }
  const Job* operator->() const { return job_; }

 private:
  const Job* job_;
  Shared<Job> archived_;
};

}  // namespace rota
