#include "tools/common/status_text.h"

#include <algorithm>
#include <cctype>
#include <ctime>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

Colour colourOf(const std::string& state) {
  if (state == "finished" || state == "ready") {
    return Colour::green;
  }
  if (state == "failed" || state == "killed" || state == "lost" || state == "quarantined") {
    return Colour::red;
  }
  return state == "running" ? Colour::cyan : Colour::yellow;
}

Cell stateCell(const std::string& state) { return {state, colourOf(state)}; }
std::string codeText(const std::optional<int>& code) { return code ? concat(*code) : "-"; }

std::string elapsedText(Micros start, Micros end) {
  const Micros elapsed = std::max<Micros>(end - start, 0);
  return formatDuration(elapsed - elapsed % (elapsed < kSecond ? 1000 : kSecond));
}

std::string shellWord(const std::string& word) {
  const auto isPlain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c > 0x7f ||
           std::string_view("_-+=/.,:@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain)) {
    return word;
  }
  std::string text = "'";
  for (const char c : word) {
    text += c == '\'' ? "'\\''" : std::string(1, c);
  }
  return text + "'";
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

template <typename Source>
std::string sourceText(const Source& source) {
  return source.hostPath + source.nfs + source.store +
         (source.claim.empty() ? "" : "claim " + source.claim);
}

std::string mountText(const Mount& mount) {
  return concat(
      mount.path, " from ", mount.volume.empty() ? sourceText(mount) : "volume " + mount.volume,
      mount.subPath.empty() ? "" : "/" + mount.subPath, mount.readOnly ? " (read-only)" : "",
      mount.optional ? " (optional)" : "", mount.multiPod ? " (multi-pod)" : "",
      mount.roles.empty() ? "" : " for " + joined(mount.roles, ", "));
}

std::string copyText(const Copy& copy) { return concat(copy.from, " to ", copy.to); }

template <typename Record>
std::string listText(const std::vector<Record>& records, std::string (*textOf)(const Record&)) {
  std::vector<std::string> parts(records.size());
  std::ranges::transform(records, parts.begin(), textOf);
  return joined(parts, ", ");
}

std::string volumeText(const Volume& volume) {
  return concat(volume.name, " from ", sourceText(volume), volume.readOnly ? " (read-only)" : "");
}

std::string allowanceText(const AllowedMounts& allowed) {
  std::vector<std::string> sources = allowed.hostPaths;
  sources.insert(sources.end(), allowed.nfs.begin(), allowed.nfs.end());
  if (allowed.stores) {
    sources.emplace_back("object stores");
  }
  return joined(sources, ", ");
}

std::string taintText(const Taint& taint) {
  return concat(taint.key.empty() ? "any" : taint.key, taint.value.empty() ? "" : "=", taint.value,
                taint.effect.empty() ? "" : ":", taint.effect);
}

// Each value after its label, without those that are empty.
std::string phrasesText(std::initializer_list<std::pair<const char*, std::string>> phrases) {
  std::vector<std::string> parts;
  for (const auto& [label, value] : phrases) {
    if (!value.empty()) {
      parts.push_back(label + value);
    }
  }
  return joined(parts, "; ");
}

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
               concat(endpoint.port ? addressText(endpoint.host, *endpoint.port) : "-",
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

std::string customText(const NodeStatus& node) {
  std::vector<std::string> parts;
  for (const Amount& amount : node.capacity.custom) {
    const auto free = std::ranges::find(node.free.custom, amount.name, &Amount::name);
    const auto text = [&amount](std::int64_t count) {
      const bool isSize =
          amount.name == "ephemeral-storage" || amount.name.starts_with("hugepages-");
      return isSize ? formatBytes(count) : concat(count);
    };
    parts.push_back(concat(amount.name, " ", text(free == node.free.custom.end() ? 0 : free->count),
                           "/", text(amount.count)));
  }
  return orDash(joined(parts, ", "));
}

std::string gpuTypesText(const NodeStatus& node) {
  std::vector<std::string> types;
  for (const Gpu& gpu : node.gpus) {
    if (!gpu.type.empty() && std::ranges::find(types, gpu.type) == types.end()) {
      types.push_back(gpu.type);
    }
  }
  return types.empty() ? "" : " " + joined(types, ", ");
}

// Kubernetes and its add-ons give a node dozens, all with a domain.
std::string nodeLabelsText(const NodeStatus& node) {
  std::vector<Variable> labels = node.labels;
  const std::size_t hidden = std::erase_if(labels, [&node](const Variable& label) {
    return node.kubernetes && label.name.find('/') != std::string::npos;
  });
  return phrasesText(
      {{"", labelsText(labels)}, {"", hidden == 0 ? "" : concat(hidden, " more in --json")}});
}

std::string kubernetesNodeText(const KubernetesNode& node) {
  const Resources& held = node.heldByOthers;
  return phrasesText({{"tainted ", listText(node.taints, taintText)},
                      {"others' pods hold ", held == Resources() ? "" : formatResources(held)}});
}

}  // namespace

std::string timeText(Micros time) {
  const std::time_t seconds = time / kSecond;
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string commandText(const std::vector<std::string>& command) {
  std::vector<std::string> words(command.size());
  std::ranges::transform(command, words.begin(), shellWord);
  return printable(joined(words, " "));
}

std::string labelsText(const std::vector<Variable>& labels) {
  std::vector<std::string> parts;
  parts.reserve(labels.size());
  for (const auto& [name, value] : labels) {
    parts.push_back(concat(name, "=", value));
  }
  return joined(parts, ", ");
}

std::string shapeText(const Resources& resources, const std::string& gpuType) {
  return formatResources(resources) + (gpuType.empty() ? "" : " (" + gpuType + ")");
}

std::string addressText(const std::string& host, std::uint16_t port) {
  return concat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
}

std::string endpointText(const EndpointSpec& endpoint) {
  return concat(endpoint.name.empty() ? nameOf(endpoint.kind) : endpoint.name,
                endpoint.port ? concat(":", *endpoint.port) : "",
                endpoint.role.empty() ? "" : " on " + endpoint.role);
}

std::string rulesText(const QueueRules& rules) {
  const KubernetesRules& kubernetes = rules.kubernetes;
  return phrasesText(
      {{"members ", joined(rules.members, ", ")},
       {"admins ", joined(rules.admins, ", ")},
       {"GPUs per user ", rules.gpusPerUser ? formatThousandths(*rules.gpusPerUser) : ""},
       {"GPU type ", rules.gpuType},
       {"on end ", commandText(rules.onEnd)},
       {"mounts ", listText(rules.storage.mounts, mountText)},
       {"volumes ", listText(rules.storage.volumes, volumeText)},
       {"jobs may mount ", allowanceText(rules.storage.allowMounts)},
       {"placed by ", kubernetes.placement == placement::kRota ? "" : kubernetes.placement},
       {"scheduler's queue ", kubernetes.schedulerQueue},
       {"priority class ", kubernetes.priorityClass},
       {"pull secrets ", joined(kubernetes.pullSecrets)},
       {"tolerates ", listText(kubernetes.tolerations, taintText)},
       {"leave for ", joined(kubernetes.allow)}});
}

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

std::string attemptText(const AttemptKey& key) {
  return concat(podName(key.role, key.index), " of job ", key.job,
                key.task == 0 ? "" : concat(", task ", key.task), ", attempt ", key.attempt);
}

std::string nodesText(const std::vector<NodeStatus>& nodes, const Palette& palette) {
  Table table({"NAME", "STATE", "PODS", "FREE CPU", "FREE MEMORY", "FREE GPU", "OTHER", "LIMITS",
               "FEATURES", "LABELS"});
  std::string problems;
  for (const NodeStatus& node : nodes) {
    table.add({node.name, stateCell(node.state), concat(node.pods),
               formatThousandths(node.free.cpu) + "/" + formatThousandths(node.capacity.cpu),
               formatBytes(node.free.memory) + "/" + formatBytes(node.capacity.memory),
               concat(formatThousandths(node.free.gpu), "/", formatThousandths(node.capacity.gpu),
                      gpuTypesText(node)),
               customText(node), node.limits.empty() ? "none" : node.limits,
               orDash(joined(node.features, ",")), orDash(nodeLabelsText(node))});
    for (const std::string& problem :
         {node.message, node.limitsProblem,
          kubernetesNodeText(node.kubernetes.value_or(KubernetesNode()))}) {
      if (!problem.empty()) {
        problems += printable(concat(node.name, ": ", problem)) + "\n";
      }
    }
    for (const AttemptKey& pod : node.unknownPods) {
      problems += printable(concat(node.name, ": ", attemptText(pod),
                                   " began after the backup; `rota kill ", pod.job, "` stops it")) +
                  "\n";
    }
  }
  return table.text(palette) + (problems.empty() ? "" : "\n" + problems);
}

std::string stateText(const StateStatus& state, const Palette& palette) {
  Table facts;
  facts.add({"Position", concat(state.position)});
  facts.add({"Time", timeText(state.time)});
  facts.add({"Digest", state.digest});
  Table jobs = jobTable();
  for (const JobStatus& job : state.jobs) {
    jobs.add(jobRow(job.summary, state.time));
  }
  return facts.text(palette) + "\n" + nodesText(state.nodes, palette) + "\n" + jobs.text(palette);
}

}  // namespace rota
