#include "tools/replay/event_filter.h"

#include <algorithm>

#include "core/events.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

struct NamedPod {
  std::optional<TaskId> task;
  std::string role;
  std::uint32_t index = 0;
  const std::string* node = nullptr;  // If the event says.
};

std::optional<TaskId> taskNamedBy(const Event& event) {
  return std::visit(
      [](const auto& body) -> std::optional<TaskId> {
        if constexpr (requires { body.task; }) {
          return body.task;
        } else if constexpr (requires { body.endpoint->task; }) {
          return body.endpoint->task;
        }
        return std::nullopt;
      },
      event.body);
}

std::vector<NamedPod> podsNamedBy(const Event& event) {
  const auto task = taskNamedBy(event);
  std::vector<NamedPod> pods;
  std::visit(
      [&](const auto& body) {
        if constexpr (requires { body.index; }) {
          pods.push_back({task, body.role, body.index, nodeOf(event)});
        } else if constexpr (requires { body.endpoint->index; }) {
          pods.push_back({task, body.endpoint->role, body.endpoint->index});
        } else if constexpr (requires { body.pods.front(); }) {
          for (const Placement& pod : body.pods) {
            pods.push_back({task, pod.role, pod.index, &pod.booking.node});
          }
        }
      },
      event.body);
  return pods;
}

bool namesUser(const Event& event, const std::string& user) {
  return std::visit(
      [&user](const auto& body) {
        bool names = false;
        if constexpr (requires { body.by; }) {
          names = body.by == user;
        }
        if constexpr (requires { body.owner; }) {
          names = names || body.owner == user;
        }
        if constexpr (requires { body.credential; }) {
          names = names ||
                  (body.credential.role != CredentialRole::node && body.credential.name == user);
        }
        return names;
      },
      event.body);
}

}  // namespace

std::string_view eventTypeNamed(std::string_view name) {
  const std::vector<std::string> types(Event::kTypes.begin() + 1, Event::kTypes.end());
  if (const auto same = nearestName(trimmed(name), types, 0)) {
    return *std::ranges::find(Event::kTypes, *same);
  }
  const auto near = nearestName(name, types);
  throw std::invalid_argument(
      concat(inQuotes(name), " is no type of event; ",
             near ? concat("did you mean ", *near, "?") : "they are " + joined(types)));
}

EventFilter::EventFilter(EventQuery query, const State& start) : query_(std::move(query)) {
  start.jobs.scan(0, [this](const Job& job) {
    if (job.submission->owner == query_.user) {
      jobsOfUser_.insert(job.id);
    }
    for (const auto& [task, gang] : job.gangs) {
      for (const Pod& pod : gang.pods) {
        if (pod.booking.node == query_.node) {
          podsOnNode_.emplace(job.id, task, pod.role, pod.index);
        }
      }
    }
    return true;
  });
}

bool EventFilter::passes(const Event& event) {
  // These two remember, so they see every event.
  const bool onNode = !query_.node || isOnNode(event);
  const bool ofUser = !query_.user || isOfUser(event);
  const auto isThePod = [this](const NamedPod& pod) {
    return podName(pod.role, pod.index) == query_.pod;
  };
  return onNode && ofUser && (!query_.job || event.job == query_.job) &&
         (query_.types.empty() || query_.types.contains(event.type())) &&
         (!query_.task || taskNamedBy(event) == query_.task) &&
         (!query_.pod || std::ranges::any_of(podsNamedBy(event), isThePod)) &&
         (!query_.endpoint || isOfEndpoint(event));
}

bool EventFilter::isOnNode(const Event& event) {
  const JobId job = event.job.value_or(0);
  bool isThere = nodeOf(event) != nullptr && *nodeOf(event) == query_.node;
  for (const NamedPod& pod : podsNamedBy(event)) {
    const PodId id{job, pod.task.value_or(0), pod.role, pod.index};
    const bool there = pod.node != nullptr ? *pod.node == query_.node : podsOnNode_.contains(id);
    if (isA<GangPlaced, AttemptBound>(event) && there) {
      podsOnNode_.insert(id);
    } else if (isA<GangPlaced>(event)) {
      podsOnNode_.erase(id);
    }
    isThere = isThere || there;
  }
  if (isA<JobEnded>(event)) {
    podsOnNode_.erase(podsOnNode_.lower_bound({job, 0, "", 0}),
                      podsOnNode_.lower_bound({job + 1, 0, "", 0}));
  }
  return isThere;
}

bool EventFilter::isOfUser(const Event& event) {
  const Submission* submission = nullptr;
  if (const auto* submitted = std::get_if<JobSubmitted>(&event.body)) {
    submission = &*submitted->submission;
  } else if (const auto* retried = std::get_if<JobRetried>(&event.body)) {
    submission = &*retried->archived->submission;
  }
  const JobId job = event.job.value_or(0);
  if (submission != nullptr && submission->owner == query_.user) {
    jobsOfUser_.insert(job);
  }
  return jobsOfUser_.contains(job) || namesUser(event, *query_.user);
}

bool EventFilter::isOfEndpoint(const Event& event) const {
  const auto isNamed = [this](const auto& endpoint) {
    return endpoint.name == query_.endpoint || nameOf(endpoint.kind) == *query_.endpoint;
  };
  if (const auto* added = std::get_if<EndpointAdded>(&event.body)) {
    return isNamed(added->endpoint);
  }
  const auto* changed = std::get_if<EndpointChanged>(&event.body);
  return changed != nullptr &&
         (isNamed(*changed->endpoint) || changed->endpoint->id == query_.endpoint);
}

}  // namespace rota
