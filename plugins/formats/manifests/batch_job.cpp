// batch/v1 Job.

#include <algorithm>

#include "plugins/formats/manifests/pod_template.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

constexpr std::int64_t kJobBackoffLimit = 6;

// Returns whether the job is an array. A single pod is a plain job, whose output is its own.
bool translateTasks(const SourceField& spec, bool isIndexed, Draft& job) {
  const SourceField parallelism = spec["parallelism"];
  const SourceField completions = spec["completions"];
  if (parallelism.count(1) == 0) {
    parallelism.refuse("must be at least 1", "For a job that waits, write suspend: true.");
  }
  const std::int64_t tasks = completions.count(parallelism.count(1));
  if (tasks == 0) {
    completions.refuse("must be at least 1");
  }
  if (tasks == 1) {
    return false;
  }
  if (!completions) {
    if (isIndexed) {
      completions.refuse("is missing, and an Indexed job needs it");
    }
    parallelism.warn("has no completions beside it; each of its pods must finish, not just one");
  }
  job.set({"array", "tasks"}, concat("0-", tasks - 1), completions ? completions : parallelism)
      .set({"array", "parallel"}, parallelism.count(1), parallelism);
  return true;
}

void translateBackoff(const SourceField& spec, bool isIndexed, bool isArray, Draft& job) {
  const SourceField perIndex = spec["backoffLimitPerIndex"];
  const SourceField maxFailed = spec["maxFailedIndexes"];
  if (!perIndex) {
    if (maxFailed) {
      maxFailed.refuse("needs backoffLimitPerIndex");
    }
    translateRetries(spec["backoffLimit"], kJobBackoffLimit, job);
    if (isArray) {
      job.set({"array", "sharedRetries"}, "true", spec).set({"array", "maxFailed"}, "0", spec);
    }
    return;
  }
  if (!isIndexed) {
    perIndex.refuse("needs completionMode: Indexed");
  }
  translateRetries(perIndex, 0, job);
  if (spec["backoffLimit"].count(INT32_MAX) != INT32_MAX) {
    spec["backoffLimit"].warn("is ignored beside backoffLimitPerIndex");
  }
  maxFailed.count();
  if (isArray) {
    job.copyCount({"array", "maxFailed"}, maxFailed);
  }
}

std::vector<std::string> codesMatching(const SourceField& test) {
  const bool isIn = test["operator"].required().choice({"In", "NotIn"}, "") == "In";
  std::set<std::string> named;
  for (const SourceField& value : test["values"].required().items()) {
    named.insert(concat(value.required().count()));
  }
  std::vector<std::string> codes = exitCodes(1, 255);
  std::erase_if(codes, [&](const std::string& code) { return named.contains(code) != isIn; });
  return codes;
}

// Rota knows one condition, the node's fault, and retries it for free or not at all.
void translateConditions(const SourceField& conditions, const std::string& action,
                         Translation& to) {
  for (const SourceField& condition : conditions.items()) {
    if (condition["type"].text() != "DisruptionTarget" || !condition["status"].isTrue(true)) {
      condition.warn("is ignored: of a pod's conditions, Rota knows only DisruptionTarget");
    } else if (action == "Count") {
      condition.warn("is ignored: a node's fault spends no retry");
    } else if (action != "Ignore") {
      to.job.set({"retryLost"}, "false", condition);
      if (to.onKubernetes) {
        condition.warn("holds only for a lost node: a pod that is evicted runs again, for free");
      }
    }
  }
}

void translateFailurePolicy(const SourceField& policy, const std::string& container, bool isArray,
                            Translation& to) {
  const std::map<std::string, std::string> actions{{"FailJob", isArray ? "failJob" : "fail"},
                                                   {"FailIndex", "fail"},
                                                   {"Ignore", "free"},
                                                   {"Count", "retry"}};
  constexpr std::size_t kMostRules = 20;  // As in Kubernetes.
  const std::vector<SourceField> rules = policy["rules"].items();
  if (rules.size() > kMostRules) {
    policy["rules"].refuse(concat("has more than ", kMostRules, " rules"));
  }
  for (const SourceField& rule : rules) {
    const std::string action =
        rule["action"].required().choice({"FailJob", "FailIndex", "Ignore", "Count"}, "");
    const SourceField test = rule["onExitCodes"];
    translateConditions(rule["onPodConditions"], action, to);
    if (!test) {
      if (!rule["onPodConditions"]) {
        rule.refuse("needs onExitCodes or onPodConditions");
      }
      continue;
    }
    const std::vector<std::string> codes = codesMatching(test);
    if (test["containerName"].text(container) != container) {
      test.warn("is ignored: it is not about the main container");
    } else if (codes.empty()) {
      test.warn("is ignored: it matches no exit code from 1 to 255");
    } else {
      to.retryRules.push_back(Draft(rule)
                                  .set({"exitCodes"}, listItem(codes, test.origin()))
                                  .set({"action"}, actions.at(action), rule)
                                  .item());
    }
  }
}

}  // namespace

void translateBatchJob(const SourceField& document, Translation& to) {
  const SourceField spec = document["spec"].required();
  const SourceField mode = spec["completionMode"];
  const bool isIndexed = mode.choice({"NonIndexed", "Indexed"}, "") == "Indexed";
  if (isIndexed) {
    to.job.set({"framework"}, "indexed", mode);
  }
  const bool isArray = translateTasks(spec, isIndexed, to.job);
  translateBackoff(spec, isIndexed, isArray, to.job);
  translateDeadline(spec["activeDeadlineSeconds"], to.job);
  translateManager(spec["managedBy"], {"kubernetes.io/job-controller"}, to.job);
  to.job.copySwitch({"suspend"}, spec["suspend"]);
  warnOfTimeToLive(spec["ttlSecondsAfterFinished"]);
  spec["successPolicy"].warn("is ignored: every task must finish");
  for (const char* field : {"selector", "manualSelector"}) {
    spec[field].warn("is ignored: Rota finds a job's pods without labels");
  }
  if (const SourceField policy = spec["podReplacementPolicy"];
      policy.choice({"Failed", "TerminatingOrFailed"}, "Failed") != "Failed") {
    policy.warn("is ignored: a pod is replaced only once it has ended");
  }

  PodTemplates templates(to, "");
  const SourceField podTemplate = spec["template"];
  const std::string container = templates.mainOf(podTemplate)["name"].text();
  translateFailurePolicy(spec["podFailurePolicy"], container, isArray, to);
  // Either way, a failure runs the pod again and counts against the limit.
  podTemplate["spec"]["restartPolicy"].choice({"Never", "OnFailure"}, "");
  const Draft role = templates.read("worker", podTemplate);
  to.job.set({"roles", "worker"}, role.item());
  templates.finish();
}

}  // namespace rota::manifests
