#include "tools/common/job_text.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "tools/common/status_text.h"

namespace rota {
namespace {

std::string codeText(const std::optional<int>& code) { return code ? concat(*code) : "-"; }

std::string elapsedText(Micros start, Micros end) {
  const Micros elapsed = std::max<Micros>(end - start, 0);
  return formatDuration(elapsed - elapsed % (elapsed < kSecond ? 1000 : kSecond));
}

std::string taskCountsText(const TaskCounts& tasks) {
  std::vector<std::string> parts;
  for (const auto& [count, state] : {std::pair{tasks.queued, " queued"},
                                     {tasks.scheduling, " scheduling"},
                                     {tasks.running, " running"},
                                     {tasks.paused, " paused"},
                                     {tasks.finished, " finished"},
                                     {tasks.failed, " failed"},
                                     {tasks.killed, " killed"}}) {
    if (count > 0) {
      parts.push_back(concat(count, state));
    }
  }
  return concat(tasks.total, ": ", joined(parts, ", "));
}

std::string retryRulesText(const std::vector<RetryRule>& rules) {
  std::vector<std::string> parts;
  for (const RetryRule& rule : rules) {
    std::vector<std::string> causes = rule.reasons;
    if (!rule.exitCodes.empty()) {
      causes.insert(causes.begin(), numbersText(rule.exitCodes));
    }
    parts.push_back(concat(joined(causes, ","), "=", nameOf(rule.action)));
  }
  return joined(parts, " ");
}

std::string copyText(const Copy& copy) { return concat(copy.from, " to ", copy.to); }

std::string kubernetesText(const KubernetesOptions& options) {
  return phrasesText(
      {{"", options.hostNetwork ? "host network" : ""},
       {"", options.account ? "account" : ""},
       {"", options.sudo ? "sudo" : ""},
       {"uid ", options.runAsUser ? concat(*options.runAsUser) : ""},
       {"pull secrets ", joined(options.pullSecrets)},
       {"tolerates ", listText(options.tolerations, taintText)},
       {"minMember ", options.minMember ? concat(*options.minMember) : ""},
       {"minResources ", options.minResources ? formatResources(*options.minResources) : ""},
       {"scheduler's queue ", options.schedulerQueue},
       {"priority class ", options.priorityClass},
       {"its templates need ", joined(options.leave)}});
}

std::string retriesText(const JobStatus& job) {
  const JobSpec& spec = job.spec;
  if (isService(spec)) {
    return "";
  }
  const bool shared = spec.array && spec.array->sharedRetries;
  const char* scope = shared ? " for all tasks together" : " for each task";
  return concat(job.retriesSpent, " spent, ", spec.retries, " allowed", job.tasks ? scope : "");
}

std::string kindText(const JobStatus& job) {
  if (job.pool) {
    const auto& nodes = job.pool->prestarted;
    return concat("pool of workers", nodes.empty() ? "" : ", prestarted on ", joined(nodes));
  }
  if (job.calls) {
    return concat(job.calls->actor ? "actor" : "calls", ", in workers of job ", job.calls->pool);
  }
  return isService(job.spec) ? "service" : "";
}

Table factsOf(const JobStatus& job) {
  const JobSummary& summary = job.summary;
  const JobSpec& spec = job.spec;
  Table facts;
  const auto add = [&facts](const char* label, const std::string& value) {
    if (!value.empty()) {
      facts.add({label, value});
    }
  };
  add("Job", concat(summary.id, job.attached ? " (attached)" : ""));
  add("Name", summary.name);
  facts.add({"State", stateCell(summary.state)});
  add("Reason", job.message.empty() ? job.reason : job.reason + ": " + job.message);
  add("Exit code", summary.exitCode ? concat(*summary.exitCode) : "");
  add("Kind", kindText(job));
  add("Framework", spec.framework);
  add("Managed by", spec.managedBy);
  add("Owner", summary.owner);
  add("Queue", summary.queue);
  add("Priority", concat(summary.priority, spec.preemptible ? " (preemptible)" : ""));
  add("Node selector", labelsText(spec.nodeSelector));
  add("Excluded nodes", joined(spec.excludeNodes, ", "));
  add("Within", spec.within);
  add("Kubernetes", kubernetesText(kubernetesOf(spec)));
  add("Directory", hasImage(spec) ? spec.directory : job.directory);
  for (const Mount& mount : spec.mounts) {
    add("Mount", mountText(mount));
  }
  add("Stage in", listText(spec.stageIn, copyText));
  add("Stage out", listText(spec.stageOut, copyText));
  // Until its pods are placed, an endpoint has no row of its own.
  add("Endpoints", job.endpoints.empty() ? listText(spec.endpoints, endpointText) : "");
  add("Ssh keys", spec.sshKeys.empty() ? "" : concat(spec.sshKeys.size()));
  add("Success", spec.success == SuccessRule::all ? "" : concat(nameOf(spec.success), " pod"));
  add("After", numbersText(spec.after));
  add("Tasks", job.tasks ? taskCountsText(*job.tasks) : "");
  add("Failed tasks", job.tasks ? job.tasks->failedTasks : "");
  add("Retries", retriesText(job));
  if (spec.array && spec.array->maxFailed) {
    add("Max failed", counted(*spec.array->maxFailed, "task"));
  }
  add("Retry rules", retryRulesText(spec.retryRules));
  add("Time limit", spec.timeLimit ? formatDuration(*spec.timeLimit) : "");
  add("Deadline", spec.deadline ? formatDuration(*spec.deadline) : "");
  if (const auto& warning = spec.timeWarning) {
    add("Time warning",
        concat("SIG", warning->signal, ", ", formatDuration(warning->before), " before"));
  }
  if (spec.stallLimit) {
    add("Stall limit", concat(formatDuration(*spec.stallLimit), ", then ", nameOf(spec.onStall)));
  }
  add("On end", commandText(spec.onEnd));
  add("Submitted", timeText(summary.submittedAt));
  add("Started", summary.startedAt ? timeText(*summary.startedAt) : "");
  add("Ended", summary.endedAt ? timeText(*summary.endedAt) : "");
  std::vector<std::string> conditions;
  for (const ConditionStatus& condition : job.conditions) {
    if (condition.status) {
      conditions.push_back(condition.type);
    }
  }
  add("Conditions", joined(conditions, ", "));
  return facts;
}

Table rolesOf(const JobStatus& job) {
  const JobSpec& spec = job.spec;
  const bool hasImages =
      std::ranges::any_of(spec.roles, [](const Role& role) { return !role.image.empty(); });
  std::vector<std::string> headings{"ROLE", "PODS", "EACH", "COMMAND"};
  if (hasImages) {
    headings.insert(headings.end() - 1, "IMAGE");
  }
  Table roles(headings);
  for (const Role& role : spec.roles) {
    std::vector<Cell> row{
        role.name + (role.daemon ? " (daemon)" : ""),
        concat(job.pool || job.calls ? "up to " : "", role.replicas),
        shapeText(role.resources.value_or(Resources{.cpu = kWhole}), role.gpuType)};
    if (hasImages) {
      row.emplace_back(orDash(role.image));
    }
    row.emplace_back(orDash(commandText(role.command)));
    roles.add(std::move(row));
  }
  return roles;
}

Table endpointsOf(const std::vector<EndpointStatus>& endpoints) {
  Table table({"ENDPOINT", "KIND", "POD", "STATE", "ADDRESS"});
  for (const EndpointStatus& endpoint : endpoints) {
    table.add({endpoint.id, endpoint.kind, endpoint.pod, stateCell(endpoint.state),
               concat(endpoint.port ? hostAndPort(endpoint.host, *endpoint.port) : "-",
                      endpoint.message.empty() ? "" : " (" + endpoint.message + ")")});
  }
  return table;
}

Table podsOf(const std::vector<PodStatus>& pods) {
  Table table({"POD", "ATTEMPT", "NODE", "GPUS", "STATE", "EXIT", "REASON"});
  for (const PodStatus& pod : pods) {
    table.add({pod.name, concat(pod.key.attempt), orDash(pod.node), orDash(numbersText(pod.gpus)),
               stateCell(pod.state), codeText(pod.exitCode),
               concat(orDash(pod.reason), pod.message.empty() ? "" : ": " + pod.message,
                      pod.outputCut ? " (output cut)" : "")});
  }
  return table;
}

}  // namespace

Table jobTable() {
  return Table({"ID", "NAME", "OWNER", "QUEUE", "PRIORITY", "STATE", "EXIT", "SUBMITTED", "TIME"});
}

std::vector<Cell> jobRow(const JobSummary& job, Micros now) {
  return {concat(job.id),
          job.name,
          job.owner,
          job.queue,
          concat(job.priority),
          stateCell(job.state),
          codeText(job.exitCode),
          timeText(job.submittedAt),
          job.startedAt ? elapsedText(*job.startedAt, job.endedAt.value_or(now)) : "-"};
}

std::string jobText(const JobStatus& job, const Palette& palette) {
  return factsOf(job).text(palette) + "\n" + rolesOf(job).text(palette) +
         (job.pods.empty() ? "" : "\n" + podsOf(job.pods).text(palette)) +
         (job.endpoints.empty() ? "" : "\n" + endpointsOf(job.endpoints).text(palette));
}

std::string explanationText(const Explanation& why, const Palette& palette,
                            std::optional<TaskId> task) {
  std::string text = concat(task ? concat("task ", *task, " of ") : "", "job ", why.id, " ",
                            palette.paint(printable(why.state), colourOf(why.state)),
                            why.reason.empty() ? "" : " (" + printable(why.reason) + ")",
                            why.message.empty() ? "" : ": " + printable(why.message), "\n");
  for (const std::string& detail : why.details) {
    text += "  " + printable(detail) + "\n";
  }
  if (why.position) {
    text += concat("  Position in its queue: ", *why.position, "\n");
  }
  if (why.expectedStart) {
    text += concat("  Expected start: ", timeText(*why.expectedStart),
                   ", if the jobs before it run to their time limits\n");
  }
  // A job that has gone on since has a message about the present, and a service a line for each
  // pod.
  const auto tellsOfFailure = [&why](const std::string& detail) {
    return detail.starts_with(concat("pod ", why.failure->name, " ", why.failure->message));
  };
  if (why.failure && why.message.find(why.failure->message) == std::string::npos &&
      std::ranges::none_of(why.details, tellsOfFailure)) {
    const AttemptKey& key = why.failure->key;
    text += printable(concat("  In attempt ", key.attempt,
                             key.task != 0 && !task ? concat(" of task ", key.task) : "", ", pod ",
                             why.failure->name, " ", why.failure->message)) +
            "\n";
  }
  if (why.failure && !why.lastLines.empty()) {
    text += concat("  Last lines of ", printable(why.failure->name), ", attempt ",
                   why.failure->key.attempt, ":\n");
    for (const std::string& line : why.lastLines) {
      text += "  | " + printable(line) + "\n";
    }
  }
  return why.hint.empty() ? text : text + "  " + printable(why.hint) + "\n";
}

}  // namespace rota
