#include "tools/rota/job_flags.h"

#include <algorithm>

#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"
#include "plugins/frameworks/frameworks.h"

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

std::vector<ItemPtr> asOneItem(const std::string& text, Origin origin) {
  return {scalarItem(text, origin)};
}

// Of an id_*.pub or authorized_keys file.
std::vector<ItemPtr> keysIn(const std::string& path, Origin origin) {
  std::string text;
  try {
    text = loadDocument(path, "the key file");
  } catch (const FileError& error) {
    throw std::invalid_argument(error.what());
  }
  if (text.find("PRIVATE KEY-----") != std::string::npos) {
    throw std::invalid_argument(path +
                                " is a private key; give the public one, which ends in .pub");
  }
  std::vector<ItemPtr> keys;
  for (const std::string_view line : split(text, '\n')) {
    if (const std::string_view key = trimmed(line); !key.empty() && !key.starts_with('#')) {
      keys.push_back(scalarItem(std::string(key), origin));
    }
  }
  if (keys.empty()) {
    throw std::invalid_argument(path + " holds no key");
  }
  return keys;
}

std::vector<std::string> frameworkNames() {
  std::vector<std::string> names;
  for (const Framework& framework : allFrameworks()) {
    names.emplace_back(framework.name);
  }
  return names;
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
  rule = withValue(rule, {"exitCodes"}, listOfItems(codes, origin));
  return {withValue(rule, {"reasons"}, listOfItems(reasons, origin))};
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
          overrides.push_back({{field}, listOfItems(std::move(items), {.flag = flag})});
        }};
  };
  const auto extends = [&overrides](const char* flag, const char* placeholder, const char* field,
                                    const char* help, decltype(&retryRule) itemsOf = asOneItem) {
    return Flag{flag, placeholder, help, [=, &overrides](const std::string& value) {
                  const Origin origin{.flag = flag};
                  overrides.push_back({{field}, listOfItems(itemsOf(value, origin), origin), true});
                }};
  };
  return {
      sets("--name", "NAME", {"name"}, "A name to show (default: the program's)"),
      sets("--queue", "QUEUE", {"queue"}, "The queue to wait in"),
      sets("--priority", "N", {"priority"},
           "Higher goes first: up to 200, admins 1000 (default 100)"),
      sets("--preemptible", "", {"preemptible"},
           "Run beyond any quota, and give way to other jobs"),
      withChoices(sets("--kind", "KIND", {"kind"}, "batch (default), or service: pods are kept up"),
                  {"batch", "service"}),
      withChoices(sets("--framework", "NAME", {"framework"},
                       "How the pods find each other, such as pytorch or openmpi"),
                  frameworkNames()),
      sets("--slots", "N", {"mpi", "slots"}, "MPI ranks for each worker (default: its GPUs, or 1)"),
      sets("--procs-per-node", "N", {"pytorch", "procsPerNode"},
           "Processes that torchrun starts in each pod (default auto)"),
      sets("--image", "IMAGE", {"image"}, "Run every role in this image, on Kubernetes"),
      {"--on-host", "", "Drop the images, and run the commands on the nodes themselves",
       into(source.onHost)},
      sets("--account", "", {"kubernetes", "account"}, "Give the image an account of your name"),
      sets("--sudo", "", {"kubernetes", "sudo"}, "Give the image sudo, if the queue allows it"),
      sets("--run-as-user", "UID", {"kubernetes", "runAsUser"},
           "Run the image as this uid, if the queue allows it"),
      sets("--host-network", "", {"kubernetes", "hostNetwork"},
           "Run the image on its node's network, if the queue allows it"),
      sets("--pull-secrets", "NAME,...", {"kubernetes", "pullSecrets"},
           "Kubernetes' Secrets for the image's registry"),
      sets("--tolerations", "TAINT,...", {"kubernetes", "tolerations"},
           "Taints that its nodes may have, such as team=a:NoSchedule"),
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
      extends("--endpoint", "KIND", "endpoints",
              "ssh, jupyter, tensorboard, NAME or NAME:PORT; may be repeated", commaSeparated),
      extends("--ssh-key", "FILE", "sshKeys", "Public keys that may log in; may be repeated",
              keysIn),
      extends("--mount", "SOURCE:PATH", "mounts",
              "A volume, host path, export or store; :ro may follow; may be repeated"),
      extends("--stage-in", "FROM=TO", "stageIn", "Copy before the command; may be repeated"),
      extends("--stage-out", "FROM=TO", "stageOut", "Copy after the command; may be repeated"),
      extends("--copy", "FROM=TO", "copy", "Only copy, as a data job; may be repeated"),
      withChoices(sets("--success", "RULE", {"success"},
                       "The pods that must finish: all (default), lead or any"),
                  {"all", "lead", "any"}),
      sets("--retries", "N", {"retries"}, "Times to run again after it fails (default 0)"),
      sets("--backoff", "DURATION", {"backoff"},
           "Wait before the first retry; doubles (default 1s)"),
      lists("--retry-rule", "CAUSE,...=ACTION", "retryRules",
            "For exit codes or reasons: retry, free, fail or failJob; may be repeated", retryRule),
      sets("--retry-lost", "yes|no", {"retryLost"}, "Run again after a node's fault (default yes)"),
      sets("--time-limit", "DURATION", {"timeLimit"}, "For each attempt, such as 90s or 1h30m"),
      sets("--deadline", "DURATION", {"deadline"}, "For the whole job, with its retries and tasks"),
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

ReadJob jobFrom(JobSource source) {
  const bool needsNoCommand = std::ranges::any_of(source.overrides, [](const Override& given) {
    return isAmong(given.field[0], {"image", "copy"});
  });
  if (source.fileName.empty() && source.command.empty() && !needsNoCommand) {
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
    ReadJob job = readJobWithNotes(source);
    for (const std::string& warning : job.warnings) {
      printWarning(warning);
    }
    return job;
  } catch (const FileError& error) {
    throw ProgramError(kExitUsage, error.what(), error.hint);
  }
}

}  // namespace rota
