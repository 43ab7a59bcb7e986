#include "tools/rota/job_flags.h"

#include <algorithm>

#include "plugins/formats/text.h"

namespace rota {

std::vector<Flag> jobFlags(JobSource& source) {
  auto& overrides = source.overrides;
  const auto sets = [&overrides](const std::string& flag, const char* placeholder,
                                 const FieldPath& field, const char* help) {
    return Flag{flag, placeholder, help, [&overrides, flag, field](const std::string& value) {
                  overrides.push_back({flag, field, value});
                }};
  };
  const auto adds = [&overrides](const std::string& flag, const char* placeholder,
                                 const std::string& field, const char* help) {
    return Flag{
        flag, placeholder, help, [=, &overrides](const std::string& pair) {
          const std::size_t equals = pair.find('=');
          if (equals == 0 || equals == std::string::npos) {
            throw std::invalid_argument(inQuotes(pair) + " is not " + placeholder);
          }
          overrides.push_back({flag, {field, pair.substr(0, equals)}, pair.substr(equals + 1)});
        }};
  };
  const auto addAfter = [&overrides](const std::string& jobs) {
    const auto earlier = std::ranges::find(overrides, "--after", &Override::flag);
    if (earlier == overrides.end()) {
      overrides.push_back({"--after", {"after"}, jobs});
    } else {
      earlier->value += "," + jobs;
    }
  };
  return {
      sets("--name", "NAME", {"name"}, "A name to show (default: the program's)"),
      sets("--queue", "QUEUE", {"queue"}, "The queue to wait in"),
      sets("--priority", "N", {"priority"},
           "Higher goes first: up to 200, admins 1000 (default 100)"),
      sets("--replicas", "N", {"replicas"}, "Pods, which start together (default 1)"),
      sets("--cpus", "N", {"resources", "cpu"}, "CPUs for each pod; may be a fraction (default 1)"),
      sets("--memory", "SIZE", {"resources", "memory"}, "Memory limit of each pod, such as 16Gi"),
      sets("--gpus", "N", {"resources", "gpu"}, "GPUs for each pod"),
      sets("--gpu-type", "TYPE", {"resources", "gpuType"}, "Words of the GPU's name, such as A100"),
      adds("--resource", "NAME=N", "resources", "A custom resource for each pod; may be repeated"),
      adds("--env", "NAME=VALUE", "env", "A variable, over the inherited ones; may be repeated"),
      sets("--directory", "DIR", {"directory"}, "Where it runs (default: here)"),
      sets("--retries", "N", {"retries"}, "Times to run again after it fails (default 0)"),
      sets("--backoff", "DURATION", {"backoff"},
           "Wait before the first retry; doubles (default 1s)"),
      sets("--time-limit", "DURATION", {"timeLimit"}, "For each attempt, such as 90s or 1h30m"),
      sets("--stop-signal", "SIGNAL", {"stop", "signal"}, "Asks it to stop (default TERM)"),
      sets("--stop-grace", "DURATION", {"stop", "grace"},
           "From that signal to SIGKILL (default 30s)"),
      sets("--array", "TASKS", {"array"}, "Run once for each task: 0-99, 1,3,5-7 or 0-99%10"),
      {"--after", "JOB,...", "Start once these jobs have finished; may be repeated", addAfter},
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
      source.text = loadJobFile(source.fileName);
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
