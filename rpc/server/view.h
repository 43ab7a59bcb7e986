#pragma once

#include "core/engine.h"

namespace rota {

/// The cluster as a read sees it: now, or at a position of the log.
class View {
 public:
  virtual ~View() = default;

  virtual const State& state() const = 0;
  virtual Micros logClock() const = 0;

  /// For a job that is not in the state. Null if it is unknown, or no longer kept.
  virtual Shared<Job> endedJob(JobId id) const = 0;

  /// The next id above `after` that an ended job may have.
  virtual std::optional<JobId> nextEnded(JobId after) const = 0;

  /// For a task that is not among the job's gangs, and does not wait.
  virtual std::optional<Gang> endedTask(const Job& job, TaskId task) const = 0;
};

class Present final : public View {
 public:
  explicit Present(const Engine& engine) : engine_(engine) {}

  const State& state() const override { return engine_.state(); }
  Micros logClock() const override { return engine_.logClock(); }
  Shared<Job> endedJob(JobId id) const override { return engine_.archive().job(id); }
  std::optional<JobId> nextEnded(JobId after) const override {
    return engine_.archive().next(after);
  }
  std::optional<Gang> endedTask(const Job& job, TaskId task) const override {
    return engine_.archive().task(job.id, task);
  }

 private:
  const Engine& engine_;
};

}  // namespace rota
