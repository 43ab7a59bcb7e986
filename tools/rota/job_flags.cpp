#include "tools/rota/job_flags.h"

#include <algorithm>

#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"

namespace rota {
namespace {

// Of NAME=VALUE.
std::pair<std::string, std::string> sidesOf(const std::string& pair, const std::string& form) {
  const std::size_t equals = pair.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw std::invalid_argument(inQuotes(pair) + " is not " + form);
  }
  return {pair.substr(0, equals), pair.substr(equals + 1)};
}

std::vector<ItemPtr> commaSeparated(const std::string& text, Origin origin) {
  std::vector<ItemPtr> items;
  for (const std::string_view part : split(text, ',')) {
    items.push_back(scalarItem(std::string(trimmed(part)), origin));
  }
  return items;
}

ItemPtr listOf(std::vector<ItemPtr> items, Origin origin) {
  return std::make_shared<Item>(
      Item{.kind = Item::Kind::list, .origin = origin, .items = std::move(items)});
}

Flag withChoices(Flag flag, std::vector<std::string> choices) {
  flag.choices = std::move(choices);
  return flag;
}

// 42,OutOfMemory=fail
std::vector<ItemPtr> retryRule(const std::string& text, Origin origin) {
  const auto [causes, action] = sidesOf(text, "CAUSE,...=ACTION, such as 42,Stalled=fail");
  std::vector<ItemPtr> codes;
  std::vector<ItemPtr> reasons;
  for (const ItemPtr& cause : commaSeparated(causes, origin)) {
    (cause->text.find_first_of("0123456789") == std::string::npos ? reasons : codes)
        .push_back(cause);
  }
  ItemPtr rule = withValue(nullptr, {"action"}, scalarItem(action, origin));
  rule = withValue(rule, {"exitCodes"}, listOf(codes, origin));
  return {withValue(rule, {"reasons"}, listOf(reasons, origin))};
}

}  // namespace

std::vector<Flag> jobFlags(JobSource& source) {
  auto& overrides = source.overrides;
  const auto sets = [&overrides](const char* flag, const char* placeholder, const FieldPath& field,
                                 const char* help) {
    return Flag{flag, placeholder, help, [&overrides, flag, field](const std::string& value) {
                  overrides.push_back({field, scalarItem(value, {.flag = flag})});
                }};
  };
  const auto adds = [&overrides](const char* flag, const char* placeholder, const char* field,
                                 const char* help) {
    return Flag{flag, placeholder, help, [=, &overrides](const std::string& pair) {
                  const auto [name, value] = sidesOf(pair, placeholder);
                  overrides.push_back({{field, name}, scalarItem(value, {.flag = flag})});
                }};
  };
  // All uses of the flag together replace the file's list.
  const auto lists = [&overrides](const char* flag, const char* placeholder, const char* field,
                                  const char* help, decltype(&retryRule) itemsOf = commaSeparated) {
    return Flag{
        flag, placeholder, help, [=, &overrides](const std::string& value) {
          std::vector<ItemPtr> items = itemsOf(value, {.flag = flag});
          const auto earlier = std::ranges::find(overrides, FieldPath{field}, &Override::field);
          if (earlier != overrides.end()) {
            items.insert(items.begin(), earlier->value->items.begin(), earlier->value->items.end());
            overrides.erase(earlier);
          }
          overrides.push_back({{field}, listOf(std::move(items), {.flag = flag})});
        }};
  };
  return {
      sets("--name", "NAME", {"name"}, "A name to show (default: the program's)"),
      sets("--queue", "QUEUE", {"queue"}, "The queue to wait in"),
      sets("--priority", "N", {"priority"},
           "Higher goes first: up to 200, admins 1000 (default 100)"),
      sets("--preemptible", "", {"preemptible"},
           "Run beyond any quota, and give way to other jobs"),
      sets("--replicas", "N", {"replicas"}, "Pods, which start together (default 1)"),
      sets("--cpus", "N", {"resources", "cpu"}, "CPUs for each pod; may be a fraction (default 1)"),
      sets("--memory", "SIZE", {"resources", "memory"}, "Memory limit of each pod, such as 16Gi"),
      sets("--gpus", "N", {"resources", "gpu"}, "GPUs for each pod: whole ones, or a part of one"),
      sets("--gpu-type", "TYPE", {"resources", "gpuType"}, "Words of the GPU's name, such as A100"),
      adds("--resource", "NAME=N", "resources", "A custom resource for each pod; may be repeated"),
      adds("--node-selector", "LABEL=VALUE", "nodeSelector",
           "Only nodes with this label; may be repeated"),
      lists("--exclude-nodes", "NODE,...", "excludeNodes", "Never these nodes; may be repeated"),
      sets("--within", "LABEL", {"within"},
           "Keep the pods within one value of a label, such as rack"),
      adds("--env", "NAME=VALUE", "env", "A variable, over the inherited ones; may be repeated"),
      sets("--directory", "DIR", {"directory"}, "Where it runs (default: here)"),
      sets("--retries", "N", {"retries"}, "Times to run again after it fails (default 0)"),
      sets("--backoff", "DURATION", {"backoff"},
           "Wait before the first retry; doubles (default 1s)"),
      lists("--retry-rule", "CAUSE,...=ACTION", "retryRules",
            "For exit codes or reasons: retry, free or fail; may be repeated", retryRule),
      sets("--retry-lost", "yes|no", {"retryLost"}, "Run again after a node's fault (default yes)"),
      sets("--time-limit", "DURATION", {"timeLimit"}, "For each attempt, such as 90s or 1h30m"),
      sets("--time-warning", "DURATION", {"timeWarning", "before"},
           "Send a signal this long before the time limit"),
      sets("--time-warning-signal", "SIGNAL", {"timeWarning", "signal"},
           "That signal (default USR1)"),
      sets("--stall-limit", "DURATION", {"stallLimit"}, "The longest that all pods may be silent"),
      withChoices(
          sets("--on-stall", "ACTION", {"onStall"}, "Past that limit: fail (default) or warn"),
          {"fail", "warn"}),
      sets("--start-deadline", "DURATION", {"startDeadline"},
           "From placement until all pods run (default 5m)"),
      sets("--stop-signal", "SIGNAL", {"stop", "signal"}, "Asks it to stop (default TERM)"),
      sets("--stop-grace", "DURATION", {"stop", "grace"},
           "From that signal to SIGKILL (default 30s)"),
      sets("--array", "TASKS", {"array"}, "Run once for each task: 0-99, 1,3,5-7 or 0-99%10"),
      lists("--after", "JOB,...", "after", "Start once these jobs have finished; may be repeated"),
      sets("--on-end", "COMMAND", {"onEnd"}, "A shell command to run when the job ends"),
      sets("--suspend", "", {"suspend"}, "Start nothing until `rota resume`"),
  };
}

JobSpec jobFrom(JobSource source) {
  if (source.fileName.empty() && source.command.empty()) {
    throw ProgramError(kExitUsage, "there is nothing to run",
                       "Give a job file, or a command after --, as in `rota run -- make -j8`.");
  }
  try {
    if (!source.fileName.empty()) {
      source.text = loadDocument(source.fileName, "the job file",
                                 "To run a command instead, put -- before it.");
    }
    if (source.fileName == "-") {
      source.fileName = "<stdin>";
    }
    return readJob(source);
  } catch (const FileError& error) {
    throw ProgramError(kExitUsage, error.what(), error.hint);
  }
}

}  // namespace rota
