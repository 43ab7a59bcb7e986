#pragma once

#include <set>

#include "core/apply.h"

namespace rota {

/// What a log must show of the promises, beyond what apply() and audit() check. It follows the log
/// from its start, at a cost for each event that does not grow with the state.
class PromiseCheck {
 public:
  /// The jobs up to `lastEarlierJob` were submitted before that.
  explicit PromiseCheck(JobId lastEarlierJob = 0) : lastEarlierJob_(lastEarlierJob) {}

  /// Throw Corruption, which names the promise. Call one on each side of apply().
  void before(const State& state, const Event& event);
  void after(const State& state, const Event& event, const Departures& departures);

 private:
  void check(const State& state, const Event& event, const JobSubmitted& submitted);
  void check(const State& state, const Event& event, const JobRetried& retried);
  void check(const State& state, const Event& event, const JobsPruned& pruned);
  static void check(const State& state, const Event& event, const NodeLost& lost);
  static void check(const State& state, const Event& event, const AttemptEnded& ended);
  static void check(const State& state, const Event& event, const GangRequeued& requeued);
  static void check(const State& state, const Event& event, const GangEnded& ended);
  static void check(const State& /*state*/, const Event& /*event*/, const auto& /*other*/) {}

  using RequestKeys = std::set<std::pair<std::string, std::string>>;

  JobId lastEarlierJob_;
  RequestKeys requestKeys_;
  std::map<JobId, RequestKeys::iterator> keyOfJob_;

  /// A hash of each job that could be retried, as it ended.
  std::map<JobId, std::size_t> ended_;
};

}  // namespace rota
