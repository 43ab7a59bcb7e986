// Job files, manifests and the config file.

#include "core/config.h"
#include "core/spec.h"
#include "plugins/formats/config_file.h"
#include "plugins/formats/job_file.h"
#include "plugins/formats/json.h"
#include "plugins/frameworks/frameworks.h"
#include "test/fuzz/checks.h"

namespace rota::fuzz {
namespace {

constexpr const char* kDocumentName = "input.yaml";

void requireSameJob(const JobSpec& spec, const JobSpec& other, std::string_view promise) {
  if (other != spec) {
    require(false, promise, concat(toJson(spec), "\nbecomes\n", toJson(other)));
  }
}

void requireSoundJob(const JobSpec& spec) {
  // The controller resolves what it is sent once more.
  JobSpec resolved = spec;
  const auto problem = resolve(resolved, allFrameworks());
  require(!problem, "the controller accepts the job", problem ? problem->message : "");
  requireSameJob(spec, resolved, "the controller leaves the job as it is");

  // A Secret's value may be any bytes, which JSON cannot hold.
  const std::string json = toJson(spec);
  const JobSpec printed = fromJson<JobSpec>(json);
  if (json.find("\ufffd") == std::string::npos) {
    requireSameJob(spec, printed, "the job survives an export");
  }
  try {
    requireSameJob(printed, readJob({.text = json}), "--dry-run prints the same job");
  } catch (const FileError& error) {
    require(false, "--dry-run prints a job file", concat(error.what(), "\n", json));
  }
}

bool checkJob(std::string_view input, JobSource source) {
  source.fileName = kDocumentName;
  source.text = input;
  const auto job = readOrRefused(kDocumentName, input, [&] { return readJobWithNotes(source); });
  if (job) {
    for (const std::string& warning : job->warnings) {
      requirePlaced(warning, kDocumentName, input);
    }
    requireSoundJob(job->spec);
  }
  return job.has_value();
}

}  // namespace

bool checkJobFile(std::string_view input) { return checkJob(input, {}); }

// A manifest is translated in one way for Kubernetes, and in another for hosts.
bool checkManifest(std::string_view input) {
  const bool asWritten = checkJob(input, {});
  return checkJob(input, {.onHost = true}) || asWritten;
}

bool checkConfig(std::string_view input) {
  const auto config =
      readOrRefused(kDocumentName, input, [&] { return readConfig(kDocumentName, input); });
  if (config) {
    const std::string json = toJson(*config);
    Config resolved = *config;
    require(!resolve(resolved) && resolved == *config, "the config is resolved", json);
    require(fromJson<Config>(json) == *config, "the config survives an export", json);
  }
  return config.has_value();
}

}  // namespace rota::fuzz
