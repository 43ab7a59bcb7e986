#include "test/scenario/words.h"

#include <algorithm>
#include <sstream>

namespace rota::sim {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

/// A host path, or a store, at /mnt/ and its last part.
Mount mountOf(const std::string& source) {
  Mount mount{.path = "/mnt/" + source.substr(source.find_last_of("/:") + 1)};
  (source.starts_with('/') ? mount.hostPath : mount.store) = source;
  return mount;
}

ArraySpec arrayOf(const std::string& text) {
  const std::vector<std::string> parts = split(text, '%');
  ArraySpec array;
  for (const std::string& range : split(parts.front(), ',')) {
    const std::vector<std::string> ends = split(range, '-');
    array.tasks.push_back(
        {static_cast<TaskId>(numberOf(ends.front())), static_cast<TaskId>(numberOf(ends.back()))});
  }
  if (parts.size() > 1) {
    array.parallel = numberOf(parts.back());
  }
  return array;
}

bool setDistributedField(JobSpec& spec, const std::string& name, const std::string& value) {
  if (name == "kind") {
    spec.kind = value == "service" ? JobKind::service : JobKind::batch;
  } else if (name == "success") {
    spec.success = value == "lead" ? SuccessRule::lead : SuccessRule::any;
  } else if (name == "deadline") {
    spec.deadline = numberOf(value);
  } else if (name == "managed-by") {
    spec.managedBy = value;
  } else if (name == "endpoint") {
    spec.endpoints.push_back(endpointOf(value));
  } else if (name == "mount") {
    spec.mounts.push_back(mountOf(value));
  } else if (name == "tolerate") {
    spec.kubernetes.edit().tolerations = {{value}};
  } else if (name == "host-network") {
    spec.kubernetes.edit().hostNetwork = value == "true";
  } else if (name == "min-cpus") {
    spec.kubernetes.edit().minResources = Resources{.cpu = numberOf(value) * kWhole};
  } else if (name == "max-failed") {
    spec.array.value().maxFailed = numberOf(value);
  } else if (name == "shared-retries") {
    spec.array.value().sharedRetries = value == "true";
  } else {
    return false;
  }
  return true;
}

bool setClusterField(JobSpec& spec, const std::string& name, const std::string& value) {
  if (name == "preemptible") {
    spec.preemptible = value == "true";
  } else if (name == "rack") {
    spec.nodeSelector = {{name, value}};
  } else if (name == "exclude") {
    spec.excludeNodes = split(value, ',');
  } else if (name == "within") {
    spec.within = value;
  } else if (name == "stall-limit") {
    spec.stallLimit = numberOf(value);
  } else if (name == "on-stall") {
    spec.onStall = value == "warn" ? StallAction::warn : StallAction::fail;
  } else if (name == "free-on" || name == "fail-on") {
    spec.retryRules.push_back({{static_cast<std::uint32_t>(numberOf(value))},
                               {},
                               name == "free-on" ? RetryAction::free : RetryAction::fail});
  } else if (name == "retry-on") {
    spec.retryRules.push_back({{}, {value}});
  } else if (name == "on-end") {
    spec.onEnd = {value};
  } else {
    return setDistributedField(spec, name, value);
  }
  return true;
}

bool setJobField(JobSpec& spec, const std::string& name, const std::string& value) {
  if (name == "queue") {
    spec.queue = value;
  } else if (name == "priority") {
    spec.priority = numberOf(value);
  } else if (name == "suspend") {
    spec.suspend = value == "true";
  } else if (name == "after") {
    std::ranges::transform(split(value, ','), std::back_inserter(spec.after), numberOf);
  } else if (name == "array") {
    spec.array = arrayOf(value);
  } else if (name == "retries") {
    spec.retries = numberOf(value);
  } else if (name == "backoff") {
    spec.backoff = numberOf(value);
  } else if (name == "retry-lost") {
    spec.retryLost = value == "true";
  } else if (name == "time-limit") {
    spec.timeLimit = numberOf(value);
  } else {
    return setClusterField(spec, name, value);
  }
  return true;
}

void setRoleField(Role& role, const Variable& option) {
  const auto& [name, value] = option;
  if (name == "replicas") {
    role.replicas = numberOf(value);
  } else if (name == "program") {
    role.command = {value};
  } else if (name == "daemon") {
    role.daemon = value == "true";
  } else if (name == "vital") {
    role.vital = value == "true";
  } else if (name == "wait-for-ssh") {
    role.waitForSsh = value == "true";
  } else if (name == "image") {
    role.image = value;
  } else if (name == "gpu-type") {
    role.gpuType = value;
  } else {
    setAmount(*role.resources, option);
  }
}

}  // namespace

Words::Words(const std::string& line) {
  for (const std::string& word : split(line, ' ')) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) {
      words_.push_back(word);
    } else {
      options_.push_back({word.substr(0, equals), word.substr(equals + 1)});
    }
  }
}

std::string Words::word() {
  if (words_.empty()) {
    throw std::invalid_argument("a word is missing");
  }
  std::string first = std::move(words_.front());
  words_.pop_front();
  return first;
}

std::optional<std::string> Words::option(const std::string& name) {
  const auto found = std::ranges::find(options_, name, &Variable::name);
  if (found == options_.end()) {
    return std::nullopt;
  }
  std::string value = std::move(found->value);
  options_.erase(found);
  return value;
}

void Words::requireAllTaken() const {
  if (!words_.empty() || !options_.empty()) {
    throw std::invalid_argument("unknown: " + (hasWord() ? words_.front() : options_.front().name));
  }
}

std::int64_t numberOf(const std::string& text) {
  static const std::map<std::string, std::int64_t> kUnits{{"", 1},
                                                          {"ms", kSecond / 1000},
                                                          {"s", kSecond},
                                                          {"m", 60 * kSecond},
                                                          {"h", 3600 * kSecond},
                                                          {"Gi", 1 << 30}};
  std::size_t digits = 0;
  const std::int64_t number = std::stoll(text, &digits);
  const auto unit = kUnits.find(text.substr(digits));
  if (unit == kUnits.end()) {
    throw std::invalid_argument("not a number: " + text);
  }
  return number * unit->second;
}

void setAmount(Resources& resources, const Variable& option) {
  const auto thousandths = static_cast<std::int64_t>(std::stod(option.value) * kWhole);
  if (option.name == "cpus") {
    resources.cpu = thousandths;
  } else if (option.name == "gpus") {
    resources.gpu = thousandths;
  } else if (option.name == "memory") {
    resources.memory = numberOf(option.value);
  } else if (option.name == "fpga") {
    resources.custom = {{option.name, numberOf(option.value)}};
  } else {
    throw std::invalid_argument("unknown: " + option.name);
  }
}

EndpointSpec endpointOf(const std::string& text) {
  for (const EndpointKind kind : kAllEndpointKinds) {
    if (text == nameOf(kind)) {
      return {kind};
    }
  }
  const std::vector<std::string> parts = split(text, ':');
  EndpointSpec endpoint{EndpointKind::port, parts.front()};
  if (parts.size() > 1) {
    endpoint.port = numberOf(parts.back());
  }
  return endpoint;
}

QueueRules rulesFrom(Words& words) {
  QueueRules rules{split(words.option("members").value_or(""), ','),
                   split(words.option("admins").value_or(""), ',')};
  if (const auto gpus = words.option("gpus")) {
    rules.quota.gpu = numberOf(*gpus) * kWhole;
  }
  if (const auto gpus = words.option("per-user")) {
    rules.gpusPerUser = numberOf(*gpus) * kWhole;
  }
  rules.gpuType = words.option("gpu-type").value_or("");
  rules.onEnd = split(words.option("on-end").value_or(""), ',');
  if (const auto mount = words.option("mount")) {
    rules.storage.mounts.push_back(mountOf(*mount));
  }
  if (const auto mount = words.option("multi-pod-mount")) {
    rules.storage.mounts.push_back(mountOf(*mount));
    rules.storage.mounts.back().multiPod = true;
  }
  rules.storage.allowMounts.hostPaths = split(words.option("allow").value_or(""), ',');
  rules.kubernetes.placement = words.option("placement").value_or("rota");
  rules.kubernetes.maxPending = numberOf(words.option("max-pending").value_or("1000"));
  rules.kubernetes.allow = split(words.option("leave").value_or(""), ',');
  return rules;
}

void setSettings(Config& config, Words& words) {
  if (const auto names = words.option("policies")) {
    config.scheduler.policies = split(*names, ',');
  }
  if (const auto most = words.option("max-overtakes")) {
    config.scheduler.maxOvertakes = numberOf(*most);
  }
  if (const auto jobs = words.option("quarantine-after")) {
    config.quarantine.after = numberOf(*jobs);
  }
}

JobSpec specFrom(const std::string& name, const std::vector<Variable>& options) {
  JobSpec spec{.name = name};
  const auto addRole = [&spec](const std::string& role) {
    spec.roles.push_back({.name = role, .command = {"work"}, .resources = {{.cpu = kWhole}}});
  };
  addRole("worker");
  for (const Variable& option : options) {
    if (option.name == "role") {
      addRole(option.value);
    } else if (!setJobField(spec, option.name, option.value)) {
      setRoleField(spec.roles.back(), option);
    }
  }
  return spec;
}

}  // namespace rota::sim
