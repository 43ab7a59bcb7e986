#pragma once

#include <set>

#include "core/schema/events.h"
#include "core/state.h"

namespace rota {

/// An event must meet each condition that is given.
struct EventQuery {
  std::optional<JobId> job{};
  std::optional<TaskId> task{};
  std::optional<std::string> pod{};
  std::optional<std::string> node{};
  std::optional<std::string> endpoint{};  // An id, name or kind.
  std::optional<std::string> user{};
  std::set<std::string_view> types{};
};

/// As in Event::kTypes, whatever the name's case. Throws std::invalid_argument.
std::string_view eventTypeNamed(std::string_view name);

/// Picks from a run of events. Many name no user or node, so it remembers whose each job is, and
/// where each pod runs.
class EventFilter {
 public:
  /// `start` is the state before the first event.
  EventFilter(EventQuery query, const State& start);

  /// Call for every event in order, or for every one of the query's job.
  bool passes(const Event& event);

 private:
  using PodId = std::tuple<JobId, TaskId, std::string, std::uint32_t>;

  bool isOnNode(const Event& event);
  bool isOfUser(const Event& event);
  bool isOfEndpoint(const Event& event) const;

  EventQuery query_;
  std::set<JobId> jobsOfUser_;
  std::set<PodId> podsOnNode_;
};

}  // namespace rota
