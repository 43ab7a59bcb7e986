#include "core/spec.h"

#include <algorithm>
#include <limits>
#include <set>

#include "core/invariant.h"
#include "core/task_ranges.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMaxName = 256;
constexpr std::size_t kMaxRoleName = 40;
constexpr std::size_t kMaxRoles = 100;
constexpr std::size_t kMaxCustomResources = 64;
constexpr std::size_t kMaxAfter = 10'000;
constexpr std::size_t kMaxTaskRanges = 100'000;
constexpr std::size_t kMaxPath = 4095;
constexpr std::uint32_t kMaxRetries = 1'000'000;
constexpr Micros kMaxDuration = kSecond * 86'400 * 3650;

// Linux starts no program with a longer argument or variable, or with twice this in all.
constexpr std::size_t kMaxArgument = 128 * 1024 - 1;
constexpr std::size_t kMaxArguments = std::size_t{1024} * 1024;

// Small enough that the sum over a job's pods cannot overflow.
constexpr std::int64_t kMaxAmount = std::int64_t{1} << 46;

using Path = std::vector<std::string>;

Path operator/(Path path, std::string field) {
  path.push_back(std::move(field));
  return path;
}

/// Unwinds to resolve() or check().
struct Rejected : std::exception {
  explicit Rejected(SpecProblem why) : problem(std::move(why)) {}
  SpecProblem problem;
};

[[noreturn]] void reject(Path field, std::string message) {
  throw Rejected({std::move(field), std::move(message)});
}

void checkText(const std::string& text, std::size_t longest, const Path& field) {
  if (text.size() > longest) {
    reject(field, concat("is ", text.size(), " bytes long, and the limit is ", longest));
  }
  if (text.find('\0') != std::string::npos) {
    reject(field, "holds a NUL character");
  }
}

bool isWord(const std::string& text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != std::string_view::npos;
  });
}

void checkDuration(Micros duration, Micros shortest, const Path& field) {
  if (duration < shortest || duration > kMaxDuration) {
    reject(field,
           concat("must be from ", formatDuration(shortest), " to ", formatDuration(kMaxDuration)));
  }
}

void checkVariables(const std::vector<Variable>& env, const Path& field) {
  std::size_t total = 0;
  for (const auto& [name, value] : env) {
    if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      reject(field / name, "a variable's name cannot be empty, or hold = or a NUL character");
    }
    if (name.size() + value.size() >= kMaxArgument) {
      reject(field / name.substr(0, kMaxName), "a variable can be at most 128Ki long");
    }
    if (value.find('\0') != std::string::npos) {
      reject(field / name, "holds a NUL character");
    }
    total += name.size() + value.size() + 2;
  }
  if (total > kMaxArguments) {
    reject(field, concat("is ", formatBytes(static_cast<std::int64_t>(total)),
                         " in all, and the limit is 1Mi"));
  }
}

template <typename Named>
void sortByName(std::vector<Named>& items, const Path& field) {
  std::ranges::sort(items, {}, &Named::name);
  const auto twice = std::ranges::adjacent_find(items, {}, &Named::name);
  if (twice != items.end()) {
    reject(field / twice->name, "is given twice");
  }
}

void resolveVariables(std::vector<Variable>& env, const Path& field) {
  checkVariables(env, field);
  sortByName(env, field);
}

void resolveResources(Resources& resources, const Path& field) {
  const auto checkAmount = [&field](std::int64_t amount, const std::string& name) {
    if (amount < 0 || amount > kMaxAmount) {
      reject(field / name, amount < 0 ? "cannot be negative" : "is more than any node can have");
    }
  };
  checkAmount(resources.cpu, "cpu");
  checkAmount(resources.memory, "memory");
  checkAmount(resources.gpu, "gpu");
  if (resources.gpu % kWhole != 0) {
    reject(field / "gpu", "must be a whole number");
  }
  if (resources.custom.size() > kMaxCustomResources) {
    reject(field, concat("names more than ", kMaxCustomResources, " custom resources"));
  }
  for (const auto& [name, count] : resources.custom) {
    if (const auto problem = problemWithResourceName(name)) {
      reject(field / name.substr(0, kMaxName), *problem);
    }
    checkAmount(count, name);
  }
  sortByName(resources.custom, field);
  std::erase_if(resources.custom, [](const Amount& amount) { return amount.count == 0; });
}

void resolveRole(Role& role) {
  const Path field{"roles", role.name.substr(0, kMaxName)};
  if (!isWord(role.name, "-_") || role.name.size() > kMaxRoleName) {
    reject(field, concat("a role's name is 1 to ", kMaxRoleName, " ASCII letters, digits, - or _"));
  }
  if (role.replicas == 0 || role.replicas > kMaxPods) {
    reject(field / "replicas", concat("must be from 1 to ", kMaxPods));
  }
  const Path command = field / "command";
  if (role.command.empty() || role.command.front().empty()) {
    reject(command, "must name a program");
  }
  std::size_t total = 0;
  for (const std::string& argument : role.command) {
    checkText(argument, kMaxArgument, command);
    total += argument.size() + 1;
  }
  if (total > kMaxArguments) {
    reject(command, "is longer than 1Mi");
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

void resolveRoles(std::vector<Role>& roles) {
  if (roles.empty() || roles.size() > kMaxRoles) {
    reject({"roles"}, concat("a job has 1 to ", kMaxRoles, " roles"));
  }
  std::set<std::string_view> names;
  std::uint64_t pods = 0;
  for (Role& role : roles) {
    resolveRole(role);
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
  std::vector<TaskRange> joined;
  for (const TaskRange& range : array.tasks) {
    if (range.first > range.last) {
      reject({"array"}, concat("the range ", range.first, "-", range.last, " runs backwards"));
    }
    if (range.last == std::numeric_limits<TaskId>::max()) {
      reject({"array"}, concat("task numbers must be below ", range.last));
    }
    if (joined.empty() || range.first > joined.back().last + 1) {
      joined.push_back(range);
    } else if (range.first > joined.back().last) {
      joined.back().last = range.last;
    } else {
      reject({"array"}, concat("names task ", range.first, " twice"));
    }
  }
  array.tasks = std::move(joined);
  if (const std::uint64_t count = countOf(array.tasks); count > kMaxTasks) {
    reject({"array"}, concat("has ", count, " tasks, and the limit is ", kMaxTasks));
  }
  if (array.parallel == 0U) {
    array.parallel.reset();
  }
}

/// The program's own name, also inside a shell command.
std::string defaultName(const std::vector<std::string>& command) {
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

void resolveJob(JobSpec& spec) {
  resolveRoles(spec.roles);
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
  checkDuration(spec.stop.grace, 0, {"stop", "grace"});
  if (std::ranges::find(kStopSignals, spec.stop.signal) == kStopSignals.end()) {
    std::string names;
    for (const std::string_view name : kStopSignals) {
      names += concat(names.empty() ? "" : ", ", name);
    }
    reject({"stop", "signal"}, "must be one of " + names);
  }
  resolveVariables(spec.env, {"env"});
}

}  // namespace

std::optional<SpecProblem> resolve(JobSpec& spec) {
  try {
    resolveJob(spec);
    return std::nullopt;
  } catch (const Rejected& rejected) {
    return rejected.problem;
  }
}

std::optional<SpecProblem> check(const Inherited& inherited) {
  try {
    checkVariables(inherited.env, {"the submitter's environment"});
    return std::nullopt;
  } catch (const Rejected& rejected) {
    return rejected.problem;
  }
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

std::uint32_t podCount(const JobSpec& spec) {
  std::uint32_t count = 0;
  for (const Role& role : spec.roles) {
    count += role.replicas;
  }
  return count;
}

const Role& roleNamed(const JobSpec& spec, const std::string& name) {
  const auto role = std::ranges::find(spec.roles, name, &Role::name);
  invariant(role != spec.roles.end(), "the job has no such role");
  return *role;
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
    if (candidate.name == role) {
      return index < candidate.replicas ? std::optional(first + index) : std::nullopt;
    }
    first += candidate.replicas;
  }
  return std::nullopt;
}

}  // namespace rota
