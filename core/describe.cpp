#include "core/describe.h"

#include "core/endpoints.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/node.h"
#include "core/pod_status.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

TaskCounts countTasks(const Job& job) {
  const auto count = [](const TaskRanges& tasks) {
    return static_cast<std::uint32_t>(countOf(tasks));
  };
  TaskCounts counts{.total = count(tasksOf(specOf(job))),
                    .scheduling = job.placedGangs - job.runningGangs,
                    .running = job.runningGangs,
                    .finished = count(job.finishedTasks),
                    .failed = count(job.failedTasks),
                    .failedTasks = formatTasks(job.failedTasks)};
  const std::uint32_t rest = counts.total - job.placedGangs - counts.finished - counts.failed;
  if (job.state == JobState::killing || job.state == JobState::killed || isFailure(job.reason)) {
    counts.killed = rest;
  } else if (job.state == JobState::failed) {
    counts.failed += rest;
  } else if (isHeld(job.state)) {
    counts.paused = rest;
  } else {
    counts.queued = rest;
  }
  return counts;
}

ConditionStatus statusOf(const Condition& condition) {
  std::string what = whatHappened(condition.reason, {});
  if (condition.type == ConditionType::suspended && condition.reason == Reason::submitted) {
    what += " suspended";
  }
  return {std::string(nameOf(condition.type)), condition.status, reasonName(condition.reason),
          what.empty() ? "" : "the job " + what, condition.time};
}

/// Those of `gang`, or all of a service's, with their endpoints.
void addPods(const Job& job, const Gang* gang, JobStatus& status) {
  const JobSpec& spec = specOf(job);
  if (isService(spec)) {
    for (const auto& [task, each] : job.gangs) {
      if ((isWanted(spec, task) && !isOnDemand(job)) || holdsBookings(each)) {
        const Pod& pod = each.pods.at(0);
        PodStatus& shown = status.pods.emplace_back(statusOf(job.id, each, pod));
        if (isPool(job) && each.phase == GangPhase::placed) {
          const char* use = pod.partner ? "Booked" : "Idle";
          shown.reason = pod.ready ? use : "SettingUp";
        }
      }
    }
  } else if (gang != nullptr) {
    for (const Pod& pod : gang->pods) {
      status.pods.push_back(statusOf(job.id, *gang, pod));
    }
  }
  for (const auto& [id, endpoint] : endpointsOf(job)) {
    if (!spec.array || (gang != nullptr && gang->task == endpoint.task)) {
      status.endpoints.push_back({id, std::string(nameOf(endpoint.kind)), endpoint.name,
                                  podName(endpoint.role, endpoint.index),
                                  std::string(nameOf(endpoint.state)), endpoint.host, endpoint.port,
                                  endpoint.message});
    }
  }
}

}  // namespace

JobSummary summaryOf(const Job& job) {
  return {.id = job.id,
          .name = specOf(job).name,
          .owner = job.submission->owner,
          .queue = specOf(job).queue,
          .state = std::string(nameOf(job.state)),
          .priority = job.priority,
          .exitCode = job.exitCode,
          .submittedAt = job.submittedAt,
          .startedAt = job.startedAt,
          .endedAt = job.endedAt,
          .pausedByRestore = isPausedByRestore(job)};
}

JobStatus statusOf(const State& state, const Job& job, const Gang* gang) {
  Explanation verdict = explainBriefly(state, job);
  JobStatus status{.summary = summaryOf(job),
                   .reason = std::move(verdict.reason),
                   .message = std::move(verdict.message),
                   .retriesSpent = job.retriesSpent,
                   .attached = !job.client.empty(),
                   .directory = job.submission->directory,
                   .spec = specOf(job)};
  const std::string& gpuType = state.queue(status.spec.queue).rules.gpuType;
  for (Role& role : status.spec.roles) {
    if (!gpuType.empty() && resourcesOf(role).gpu > 0) {
      role.gpuType = gpuType;
    }
  }
  for (const ConditionType type : kAllConditionTypes) {
    if (isManagedElsewhere(job) && !hasEnded(job.state)) {
      break;
    }
    ConditionStatus& condition = status.conditions.emplace_back(statusOf(conditionOf(job, type)));
    if (condition.status && (type == ConditionType::failed || type == ConditionType::succeeded)) {
      condition.message = status.message;
    }
  }
  addPods(job, gang, status);
  if (isPool(job)) {
    status.pool = *job.submission->pool;
  } else if (isCalls(job)) {
    status.calls = *job.submission->calls;
  }
  if (specOf(job).array) {
    status.tasks = countTasks(job);
  }
  return status;
}

JobStatus statusOf(const State& state, const Job& job) {
  return statusOf(state, job, onlyGangOf(job));
}

std::vector<NodeStatus> nodesOf(const State& state) {
  std::vector<NodeStatus> nodes;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (name == kUnbound) {
      continue;
    }
    const Room& room = state.index.capacity.room(name);
    Resources free = room.free;
    free.custom = node.info.capacity.custom;
    for (Amount& amount : free.custom) {
      amount.count = customCount(room.free, amount.name);
    }
    const auto pods = std::ranges::count_if(
        room.attempts, [&state](const AttemptKey& key) { return !isCalls(state.job(key.job)); });
    nodes.push_back({name, stateNameOf(node), node.info.capacity, free, node.info.gpus,
                     static_cast<std::uint32_t>(pods), node.info.limits, node.info.limitsProblem,
                     std::string(nameOf(node.mode)), whyClosed(node), node.info.labels,
                     node.info.address, node.info.features, node.info.kubernetes});
    for (const UnknownPod& pod : state.cluster.unknownPods) {
      if (pod.node == name) {
        nodes.back().unknownPods.push_back(pod.key);
      }
    }
  }
  return nodes;
}

StateStatus statusOf(const State& state) {
  StateStatus status{.position = state.cluster.position,
                     .time = state.cluster.time,
                     .digest = digestOf(state.snapshot()),
                     .nodes = nodesOf(state)};
  for (const auto& [name, queue] : state.cluster.queues) {
    status.queues.push_back(queue);
  }
  state.jobs.scan(0, [&](const Job& job) {
    status.jobs.push_back(statusOf(state, job));
    return true;
  });
  return status;
}

}  // namespace rota
