#pragma once

#include <set>

#include "core/apply.h"

namespace rota {

/// What a log must show of the promises, beyond what apply() and audit() check. It follows the log
/// from its first event, at a cost for each that does not grow with the state.
class PromiseCheck {
 public:
  /// Throw Corruption, which names the promise. Call one on each side of apply().
  void before(const State& state, const Event& event);
  void after(const State& state, const Event& event, const Departures& departures);

 private:
  void check(const State& state, const Event& event, const JobSubmitted& submitted);
  void check(const State& state, const Event& event, const JobRetried& retried);
  static void check(const State& state, const Event& event, const NodeLost& lost);
  static void check(const State& state, const Event& event, const AttemptEnded& ended);
  static void check(const State& state, const Event& event, const GangRequeued& requeued);
  static void check(const State& state, const Event& event, const GangEnded& ended);
  static void check(const State& /*state*/, const Event& /*event*/, const auto& /*other*/) {}

  std::set<std::pair<std::string, std::string>> requestKeys_;

  /// A hash of each job that could be retried, as it ended.
  std::map<JobId, std::size_t> ended_;
};

}  // namespace rota
