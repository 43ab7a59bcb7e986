#include "tools/replay/difference.h"

#include <algorithm>

#include "core/apply.h"
#include "core/describe.h"
#include "core/job.h"
#include "core/replay.h"
#include "plugins/formats/json.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

/// A subject's fields, in the order in which they are shown.
using Facts = std::vector<std::pair<std::string, std::string>>;
using Subjects = std::map<std::string, Facts>;

std::string podFact(const PodStatus& pod) {
  return concat("attempt ", pod.key.attempt, " ", pod.state,
                pod.reason.empty() ? "" : " (" + pod.reason + ")", pod.node.empty() ? "" : " on ",
                pod.node, pod.gpus.empty() ? "" : " gpu ", numbersText(pod.gpus));
}

Facts factsOfJob(const State& state, const Job& job) {
  const JobStatus status = statusOf(state, job);
  const JobSpec& spec = status.spec;
  Facts facts{{"state", concat(status.summary.state, " (", status.reason, ")")},
              {"queue", spec.queue},
              {"priority", concat(job.priority)},
              {"time limit", spec.timeLimit ? formatDuration(*spec.timeLimit) : ""},
              {"retries spent", job.retriesSpent > 0 ? concat(job.retriesSpent) : ""},
              {"exit code", job.exitCode ? concat(*job.exitCode) : ""},
              {"reservations", job.reservations > 0 ? concat(job.reservations) : ""}};
  if (const auto& tasks = status.tasks) {
    facts.emplace_back("tasks", concat(tasks->running + tasks->scheduling, " under way, ",
                                       tasks->finished, " finished, ", tasks->failed, " failed"));
  }
  for (const Role& role : spec.roles) {
    facts.emplace_back("replicas of " + role.name, concat(role.replicas));
  }
  for (const PodStatus& pod : status.pods) {
    facts.emplace_back("pod " + pod.name, podFact(pod));
  }
  for (const EndpointStatus& endpoint : status.endpoints) {
    facts.emplace_back(
        "endpoint " + endpoint.id,
        endpoint.state +
            (endpoint.port ? " at " + hostAndPort(endpoint.host, *endpoint.port) : ""));
  }
  return facts;
}

Subjects factsOfNodes(const State& state) {
  Subjects nodes;
  for (const NodeStatus& node : nodesOf(state)) {
    nodes[node.name] = {{"state", node.state},
                        {"capacity", formatResources(node.capacity)},
                        {"free", formatResources(node.free)},
                        {"pods", concat(node.pods)},
                        {"labels", labelsText(node.labels)}};
  }
  return nodes;
}

Subjects factsOfQueues(const State& state) {
  Subjects queues;
  for (const auto& [name, queue] : state.cluster.queues) {
    queues[name] = {{"state", queue.closed ? "closed" : "open"},
                    {"quota", queue.rules.quota == Quota() ? "" : toJson(queue.rules.quota)},
                    {"rules", rulesText(queue.rules)}};
  }
  return queues;
}

Facts factsOfCluster(const Cluster& cluster) {
  Facts facts{{"epoch", concat(cluster.epoch)},
              {"node timeout", formatDuration(cluster.nodeTimeout)},
              {"scheduler", toJson(cluster.scheduler)},
              {"quarantine", toJson(cluster.quarantine)},
              {"kubernetes", toJson(cluster.kubernetes)},
              {"retention", toJson(cluster.retention)},
              {"kubernetes problem", cluster.kubernetesProblem}};
  for (const auto& [serial, credential] : cluster.credentials) {
    facts.emplace_back("credential " + serial, concat(nameOf(credential.role), " ", credential.name,
                                                      credential.revoked ? ", revoked" : ""));
  }
  for (const auto& [reference, secret] : cluster.secrets) {
    facts.emplace_back(
        concat("secret ", secret.name, secret.owner.empty() ? "" : " of ", secret.owner),
        "stored " + timeText(secret.storedAt));
  }
  return facts;
}

void addChanges(const std::string& kind, const std::string& name, const Facts& before,
                const Facts& after, std::vector<Change>& changes) {
  std::map<std::string, std::string> gone(before.begin(), before.end());
  for (const auto& [field, value] : after) {
    const auto old = gone.extract(field);
    if (const std::string was = old ? old.mapped() : ""; was != value) {
      changes.push_back({kind, name, field, was, value});
    }
  }
  for (const auto& [field, was] : gone) {
    if (!was.empty()) {
      changes.push_back({kind, name, field, was, ""});
    }
  }
}

/// Neither nodes nor queues ever leave the state.
void addChanges(const std::string& kind, Subjects before, const Subjects& after,
                std::vector<Change>& changes) {
  for (const auto& [name, facts] : after) {
    addChanges(kind, name, before[name], facts, changes);
  }
}

}  // namespace

Difference differenceOf(const History& history, Position from, Position to) {
  const State before = replay(history, from).state;
  State after(before.snapshot());
  std::map<JobId, Facts> touched;
  if (from < to) {
    history.scanEvents(from, std::nullopt, [&](const Event& event) {
      Departures departures;
      apply(after, event, departures);
      if (event.job) {
        touched[*event.job];
      }
      for (const Shared<Job>& job : departures.jobs) {
        touched[job->id] = factsOfJob(after, *job);
      }
      return event.position < to;
    });
  }

  Difference difference{{from, before.cluster.time}, {to, after.cluster.time}};
  std::vector<Change>& changes = difference.changes;
  if (from > 0) {
    addChanges("cluster", "", factsOfCluster(before.cluster), factsOfCluster(after.cluster),
               changes);
  }
  addChanges("queue", factsOfQueues(before), factsOfQueues(after), changes);
  addChanges("node", factsOfNodes(before), factsOfNodes(after), changes);
  for (const auto& [id, atItsEnd] : touched) {
    const Job* was = before.jobs.find(id);
    const Job* is = after.jobs.find(id);
    const Facts facts = is != nullptr ? factsOfJob(after, *is) : atItsEnd;
    if (was != nullptr) {
      addChanges("job", concat(id), factsOfJob(before, *was), facts, changes);
    } else if (!facts.empty()) {
      addChanges("job", concat(id), {}, {facts.front()}, changes);
    }
  }
  return difference;
}

std::string differenceText(const Difference& difference, const Palette& palette) {
  const std::string span = concat(pointText(difference.from), " to ", pointText(difference.to));
  if (difference.changes.empty()) {
    return concat("Nothing differs from ", span, "\n");
  }
  Table table({"WHAT", "FIELD", "BEFORE", "AFTER"});
  std::string previous;
  for (const auto& [kind, name, field, before, after] : difference.changes) {
    const std::string subject = name.empty() ? kind : concat(kind, " ", name);
    table.add({subject == previous ? "" : subject, field, orDash(before), orDash(after)});
    previous = subject;
  }
  return concat("From ", span, "\n\n", table.text(palette));
}

}  // namespace rota
