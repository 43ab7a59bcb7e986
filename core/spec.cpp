#include "core/spec.h"

#include <algorithm>
#include <limits>
#include <set>

#include "core/checking.h"
#include "core/data_spec.h"
#include "core/endpoint_spec.h"
#include "core/invariant.h"
#include "core/kubernetes_spec.h"
#include "core/resources.h"
#include "core/service.h"
#include "core/task_ranges.h"
#include "core/wording.h"

namespace rota {
namespace {

using namespace checking;

constexpr std::size_t kMaxRoleName = 40;
constexpr std::size_t kMaxRoles = 100;
constexpr std::size_t kMaxAfter = 10'000;
constexpr std::size_t kMaxTaskRanges = 100'000;
constexpr std::size_t kMaxPodTemplate = std::size_t{1024} * 1024;
constexpr std::uint32_t kMaxRetries = 1'000'000;

void resolveResources(Resources& resources, const Path& field) {
  checkAmount(resources.cpu, field / "cpu");
  checkAmount(resources.memory, field / "memory");
  checkAmount(resources.gpu, field / "gpu");
  if (resources.gpu > kWhole && resources.gpu % kWhole != 0) {
    reject(field / "gpu", "must be a whole number, or a part of one GPU");
  }
  resolveCustom(resources.custom, field);
  std::erase_if(resources.custom, [](const Amount& amount) { return amount.count == 0; });
}

void resolveRole(Role& role, std::uint32_t fewestReplicas) {
  const Path field{"roles", role.name.substr(0, kMaxName)};
  if (!isWord(role.name, "-_") || role.name.size() > kMaxRoleName) {
    reject(field, concat("a role's name is 1 to ", kMaxRoleName, " ASCII letters, digits, - or _"));
  }
  if (role.replicas < fewestReplicas || role.replicas > kMaxPods) {
    reject(field / "replicas", concat("must be from ", fewestReplicas, " to ", kMaxPods));
  }
  checkText(role.image, kMaxPath, field / "image");
  checkText(role.podTemplate, kMaxPodTemplate, field / "podTemplate");
  if (role.image.empty() || !role.command.empty()) {
    checkCommand(role.command, field / "command");
  }
  if (role.vital && !role.daemon) {
    reject(field / "vital", "is for a daemon: any other pod's failure fails its gang already");
  }
  if (!role.resources) {
    role.resources = Resources{.cpu = kWhole};
  }
  const Path resources = field / "resources";
  resolveResources(*role.resources, resources);
  if (!role.gpuType.empty()) {
    checkText(role.gpuType, kMaxName, resources / "gpuType");
    if (role.resources->gpu == 0) {
      reject(resources / "gpuType", "is given, but no GPU is asked for");
    }
  }
  resolveVariables(role.env, field / "env");
}

void resolveRoles(std::vector<Role>& roles, std::uint32_t fewestReplicas) {
  if (roles.empty() || roles.size() > kMaxRoles) {
    reject({"roles"}, concat("a job has 1 to ", kMaxRoles, " roles"));
  }
  std::set<std::string_view> names;
  std::uint64_t pods = 0;
  for (Role& role : roles) {
    resolveRole(role, fewestReplicas);
    if (!names.insert(role.name).second) {
      reject({"roles", role.name}, "is given twice");
    }
    pods += role.replicas;
    if (pods > kMaxPods) {
      reject({"roles", role.name, "replicas"}, concat("takes the job past ", kMaxPods, " pods"));
    }
  }
  if (std::ranges::all_of(roles, &Role::daemon)) {
    reject({"roles", roles.back().name, "daemon"},
           "leaves no role to decide the outcome: at least one must not be a daemon");
  }
}

void resolveArray(ArraySpec& array) {
  if (array.tasks.empty() || array.tasks.size() > kMaxTaskRanges) {
    reject({"array"}, concat("must have 1 to ", kMaxTaskRanges, " ranges of tasks"));
  }
  std::ranges::sort(array.tasks, {}, &TaskRange::first);
  std::vector<TaskRange> merged;
  for (const TaskRange& range : array.tasks) {
    if (range.first > range.last) {
      reject({"array"}, concat("the range ", range.first, "-", range.last, " runs backwards"));
    }
    if (range.last == std::numeric_limits<TaskId>::max()) {
      reject({"array"}, concat("task numbers must be below ", range.last));
    }
    if (merged.empty() || range.first > merged.back().last + 1) {
      merged.push_back(range);
    } else if (range.first > merged.back().last) {
      merged.back().last = range.last;
    } else {
      reject({"array"}, concat("names task ", range.first, " twice"));
    }
  }
  array.tasks = std::move(merged);
  if (const std::uint64_t count = countOf(array.tasks); count > kMaxTasks) {
    reject({"array"}, concat("has ", count, " tasks, and the limit is ", kMaxTasks));
  }
  if (array.parallel == 0U) {
    array.parallel.reset();
  }
}

/// The program's own name, also inside a shell command.
std::string defaultName(const std::vector<std::string>& command) {
  if (command.empty()) {
    return "job";
  }
  std::string_view program = command.front();
  if (command.size() == 3 && program == "/bin/sh" && command[1] == "-c") {
    const std::string_view script = command[2];
    program = script.substr(std::min(script.find_first_not_of(" \t\n"), script.size()));
    program = program.substr(0, program.find_first_of(" \t\n;&|<>"));
  }
  const std::string name(program.substr(program.rfind('/') + 1));
  // Anything else may be an assignment, whose value is nobody's business.
  return isWord(name, "-_.+") && program.find('=') == std::string_view::npos
             ? name.substr(0, kMaxName)
             : "job";
}

void checkSignal(const std::string& signal, const Path& field) {
  if (std::ranges::find(kStopSignals, signal) == kStopSignals.end()) {
    reject(field, "must be one of " + joined(kStopSignals));
  }
}

void resolveNodeChoice(JobSpec& spec) {
  resolveLabels(spec.nodeSelector, {"nodeSelector"});
  resolveNames(spec.excludeNodes, {"excludeNodes"});
  if (!spec.within.empty()) {
    checkName(spec.within, {"within"});
  }
}

void checkRetryRule(const RetryRule& rule, const Path& field) {
  constexpr std::uint32_t kHighestCode = 255;
  static constexpr std::array<std::string_view, 6> kReasons{
      "NonZeroExit", "Signaled", "OutOfMemory", "TimeLimit", "StartFailed", "Stalled"};
  if (rule.exitCodes.empty() && rule.reasons.empty()) {
    reject(field, "a rule needs exitCodes or reasons");
  }
  if (rule.exitCodes.size() > kHighestCode || std::ranges::any_of(rule.exitCodes, [](auto code) {
        return code == 0 || code > kHighestCode;
      })) {
    reject(field / "exitCodes", concat("a failure's exit code is from 1 to ", kHighestCode));
  }
  if (rule.reasons.size() > kReasons.size() ||
      std::ranges::any_of(rule.reasons, [](const auto& reason) {
        return std::ranges::count(kReasons, reason) == 0;
      })) {
    reject(field / "reasons", "must be among " + joined(kReasons));
  }
  if (rule.action > RetryAction::failJob) {
    reject(field / "action", "must be retry, free, fail or failJob");
  }
}

void checkRecovery(const JobSpec& spec) {
  constexpr Micros kShortest = kSecond / 1000;
  constexpr std::size_t kMaxRules = 100;
  checkDuration(spec.startDeadline, kShortest, {"startDeadline"});
  if (spec.stallLimit) {
    checkDuration(*spec.stallLimit, kShortest, {"stallLimit"});
  } else if (spec.onStall != StallAction::fail) {
    reject({"onStall"}, "is given, but no stallLimit");
  }
  if (spec.timeWarning) {
    checkSignal(spec.timeWarning->signal, {"timeWarning", "signal"});
    checkDuration(spec.timeWarning->before, kShortest, {"timeWarning", "before"});
    if (spec.timeWarning->before >= spec.timeLimit.value_or(0)) {
      reject({"timeWarning", "before"}, "needs a timeLimit that is longer than it");
    }
  }
  if (spec.retryRules.size() > kMaxRules) {
    reject({"retryRules"}, concat("has more than ", kMaxRules, " rules"));
  }
  for (std::size_t i = 0; i < spec.retryRules.size(); ++i) {
    checkRetryRule(spec.retryRules[i], {"retryRules", concat(i)});
  }
  if (!spec.onEnd.empty()) {
    checkCommand(spec.onEnd, {"onEnd"});
  }
}

/// A job of copies alone needs no command.
void completeDataJob(JobSpec& spec) {
  if ((spec.stageIn.empty() && spec.stageOut.empty()) || spec.roles.size() > 1) {
    return;
  }
  spec.roles.resize(1);
  Role& role = spec.roles.front();
  if (role.command.empty() && role.image.empty()) {
    role.command = {"true"};
    spec.name = spec.name.empty() ? "copy" : spec.name;
  }
}

void resolveOutcome(JobSpec& spec) {
  if (spec.kind > JobKind::service || spec.success > SuccessRule::any ||
      spec.input > InputKind::terminal) {
    reject({"kind, success or input"}, "has a value that this version of Rota does not know");
  }
  if (spec.deadline) {
    checkDuration(*spec.deadline, kSecond / 1000, {"deadline"});
  }
  checkText(spec.managedBy, kMaxName, {"managedBy"});
  if (spec.managedBy == "rota") {
    spec.managedBy.clear();
  }
  if (spec.input != InputKind::none && spec.array) {
    reject({"input"}, "cannot be given to an array");
  }
  if (isService(spec)) {
    checkService(spec);
  }
}

void resolveJob(JobSpec& spec) {
  completeDataJob(spec);
  resolveRoles(spec.roles, isService(spec) ? 0 : 1);
  if (spec.name.empty()) {
    spec.name = defaultName(spec.roles.front().command);
  }
  checkText(spec.name, kMaxName, {"name"});
  if (spec.queue.empty()) {
    spec.queue = JobSpec().queue;
  }
  checkText(spec.queue, kMaxName, {"queue"});
  checkText(spec.directory, kMaxPath, {"directory"});
  if (spec.priority == 0 || spec.priority > kMaxPriority) {
    reject({"priority"}, concat("must be from 1 to ", kMaxPriority));
  }
  if (spec.after.size() > kMaxAfter) {
    reject({"after"}, concat("names more than ", kMaxAfter, " jobs"));
  }
  std::ranges::sort(spec.after);
  spec.after.erase(std::unique(spec.after.begin(), spec.after.end()), spec.after.end());
  if (!spec.after.empty() && spec.after.front() == 0) {
    reject({"after"}, "job ids begin at 1");
  }
  if (spec.array) {
    resolveArray(*spec.array);
  }
  if (spec.retries > kMaxRetries) {
    reject({"retries"}, concat("must be at most ", kMaxRetries));
  }
  checkDuration(spec.backoff, 0, {"backoff"});
  if (spec.timeLimit) {
    checkDuration(*spec.timeLimit, kSecond / 1000, {"timeLimit"});
  }
  // Other jobs, and admins, wait for it.
  const Micros longestGrace = (spec.preemptible ? 600 : 3600) * kSecond;
  if (spec.stop.grace < 0 || spec.stop.grace > longestGrace) {
    reject({"stop", "grace"}, concat("must be from 0s to ", formatDuration(longestGrace),
                                     spec.preemptible ? " for a preemptible job" : ""));
  }
  checkSignal(spec.stop.signal, {"stop", "signal"});
  resolveNodeChoice(spec);
  checkRecovery(spec);
  resolveVariables(spec.env, {"env"});
  resolveOutcome(spec);
  resolveEndpoints(spec);
  resolveData(spec);
  resolveKubernetes(spec);
}

}  // namespace

std::string textOf(const SpecProblem& problem) {
  return concat(joined(problem.field, "."), ": ", problem.message);
}

std::optional<SpecProblem> resolve(JobSpec& spec) {
  return firstProblem([&spec] { resolveJob(spec); });
}

std::optional<SpecProblem> check(const Inherited& inherited) {
  return firstProblem(
      [&inherited] { checkVariables(inherited.env, {"the submitter's environment"}); });
}

std::optional<std::string> problemWithResourceName(const std::string& name) {
  if (!isWord(name, "-_./") || name.size() > kMaxName) {
    return concat("a resource's name is 1 to ", kMaxName, " ASCII letters, digits, -, _, . or /");
  }
  if (name == "cpu" || name == "memory" || name == "gpu" || name == "gpuType") {
    return "is built in, and cannot name a custom resource";
  }
  return std::nullopt;
}

bool hasSsh(const std::vector<EndpointSpec>& endpoints) {
  return std::ranges::count(endpoints, EndpointKind::ssh, &EndpointSpec::kind) > 0;
}

std::optional<std::string> secretIn(const std::string& location) {
  const std::size_t colon = location.find(':');
  std::string name = location.substr(0, colon);
  return colon != std::string::npos && isWord(name, "-_") ? std::optional(std::move(name))
                                                          : std::nullopt;
}

std::uint32_t podCount(const JobSpec& spec) {
  std::uint32_t count = 0;
  for (const Role& role : spec.roles) {
    count += role.replicas;
  }
  return count;
}

Resources gangResources(const JobSpec& spec) {
  Resources total;
  for (const Role& role : spec.roles) {
    add(total, resourcesOf(role), role.replicas);
  }
  return total;
}

const Role& roleNamed(const JobSpec& spec, const std::string& name) {
  const auto role = std::ranges::find(spec.roles, name, &Role::name);
  invariant(role != spec.roles.end(), "the job has no such role");
  return *role;
}

const Role& leadRole(const JobSpec& spec) {
  const auto role = std::ranges::find(spec.roles, false, &Role::daemon);
  return role == spec.roles.end() ? spec.roles.at(0) : *role;
}

const Resources& resourcesOf(const Role& role) {
  if (!role.resources) {
    throw Corruption("the spec was never resolved");
  }
  return *role.resources;
}

std::optional<std::uint32_t> rankOf(const JobSpec& spec, const std::string& role,
                                    std::uint32_t index) {
  std::uint32_t first = 0;
  for (const Role& candidate : spec.roles) {
    if (candidate.name == role && isService(spec)) {
      return 0;
    }
    if (candidate.name == role) {
      return index < candidate.replicas ? std::optional(first + index) : std::nullopt;
    }
    first += candidate.replicas;
  }
  return std::nullopt;
}

}  // namespace rota
