#pragma once

#include <functional>

#include "core/apply.h"

namespace rota {

/// The events of one command. Each is applied as it is emitted, so that the next decision sees its
/// result. There is no undo: a command refuses before it emits anything.
class Transaction {
 public:
  /// Told of each event once it is applied, and of what it sent to the archive.
  using Listener = std::function<void(const Event&, const Departures&)>;

  Transaction(State& state, Micros time, Micros clock, Listener listener = {})
      : state_(state), time_(time), clock_(clock), listener_(std::move(listener)) {}

  const State& state() const { return state_; }
  Micros time() const { return time_; }
  Micros clock() const { return clock_; }

  /// References into a job, and into events(), do not survive it.
  void emit(std::optional<JobId> job, Event::Body body);
  const std::vector<Event>& events() const { return batch_.events; }

  void store(RequestKey key) { batch_.requestKeys.push_back(std::move(key)); }
  void store(Secret secret) { batch_.secrets.push_back(std::move(secret)); }
  void prune(PrunedJob job) { batch_.prunedJobs.push_back(std::move(job)); }
  void pruneSecret(std::string reference) { batch_.prunedSecrets.push_back(std::move(reference)); }
  void pruneEvents(Position through) { batch_.start = through; }

  /// Ends a command that has emitted something.
  Batch finish() &&;

 private:
  State& state_;
  Micros time_;
  Micros clock_;
  Listener listener_;
  Batch batch_;
};

}  // namespace rota
