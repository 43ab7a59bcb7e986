#include "test/scenario/views.h"

#include "core/wording.h"

namespace rota::sim {
namespace {

std::string lineOf(const PodStatus& pod) {
  return concat(pod.name, " attempt ", pod.key.attempt, " on ", pod.node, ": ", pod.state,
                pod.reason.empty() ? "" : concat(" (", pod.reason, ")"),
                pod.message.empty() ? "" : ", " + pod.message, "\n");
}

std::string lineOf(const TaskCounts& tasks) {
  std::string text = concat("  tasks: ", tasks.total);
  for (const auto& [count, state] : {std::pair{tasks.queued, "queued"},
                                     {tasks.scheduling, "scheduling"},
                                     {tasks.running, "running"},
                                     {tasks.paused, "paused"},
                                     {tasks.finished, "finished"},
                                     {tasks.killed, "killed"},
                                     {tasks.failed, "failed"}}) {
    text += count == 0 ? "" : concat(", ", count, " ", state);
  }
  return text + (tasks.failedTasks.empty() ? "\n" : concat(" (", tasks.failedTasks, ")\n"));
}

}  // namespace

std::string textOf(const JobStatus& status) {
  const JobSummary& job = status.summary;
  std::string text = concat("job ", job.id, " (", job.name, ") is ", job.state, ": priority ",
                            job.priority, ", retries spent ", status.retriesSpent,
                            job.exitCode ? concat(", exit code ", *job.exitCode) : "", "\n");
  for (const ConditionStatus& condition : status.conditions) {
    if (condition.status) {
      text += concat("  ", condition.type, " (", condition.reason, "): ", condition.message, "\n");
    }
  }
  for (const PodStatus& pod : status.pods) {
    text += "  " + lineOf(pod);
  }
  for (const EndpointStatus& endpoint : status.endpoints) {
    text += concat("  ", endpoint.id, " on ", endpoint.pod, ": ", endpoint.state, "\n");
  }
  return status.tasks ? text + lineOf(*status.tasks) : text;
}

std::string textOf(const Explanation& why, Micros now) {
  std::string text = concat(why.state, " (", why.reason, "): ", why.message, "\n");
  for (const std::string& detail : why.details) {
    text += concat("  ", detail, "\n");
  }
  if (why.position) {
    text += concat(
        "  position ", *why.position,
        why.expectedStart ? ", starts in " + formatDuration(*why.expectedStart - now) : "", "\n");
  }
  if (why.failure) {
    text +=
        concat("  failed first: ", why.failure->name, " attempt ", why.failure->key.attempt, "\n");
  }
  return why.hint.empty() ? text : concat(text, "  ", why.hint, "\n");
}

std::string textOf(const NodeStatus& node) {
  return concat(node.name, " is ", node.state, ", with ", counted(node.pods, "pod"),
                "; free: ", formatResources(node.free), node.message.empty() ? "" : "; ",
                node.message, "\n");
}

std::string textOf(const std::vector<Demand>& demand) {
  std::string text;
  for (const Demand& shape : demand) {
    text += concat(formatResources(shape.resources), ": ", shape.pending, " pending, ",
                   shape.infeasible, " infeasible, ", shape.overQuota, " over quota\n");
  }
  return text;
}

std::string textOf(const std::vector<QueueStatus>& queues, const std::vector<UsageStatus>& usage) {
  std::string text;
  for (const QueueStatus& queue : queues) {
    text +=
        concat(queue.name, queue.closed ? " (closed)" : "", ": uses ", formatResources(queue.used),
               "; borrows ", formatResources(queue.borrowed), "; ", queue.running, " running, ",
               queue.queued, " queued, ", queue.unapproved, " unapproved\n");
  }
  for (const UsageStatus& row : usage) {
    text += concat(row.user, " in ", row.queue, ": ", row.gpuHours, " GPU-hours\n");
  }
  return text;
}

}  // namespace rota::sim
