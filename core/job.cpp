#include "core/job.h"

#include <algorithm>

#include "core/invariant.h"
#include "core/service.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {
namespace {

template <typename Enum, std::size_t size>
std::optional<Enum> named(const std::array<Enum, size>& values, std::string_view name) {
  for (const Enum value : values) {
    if (nameOf(value) == name) {
      return value;
    }
  }
  return std::nullopt;
}

bool isOfNextGang(const Job& job, const TaskRange& range) {
  return !job.nextPod ||
         roleOfTask(specOf(job), range.first).name == job.nextPod->roles.front().name;
}

}  // namespace

std::uint64_t gangsWanted(const Job& job, std::uint64_t limit) {
  if (isHeld(job.state) || hasEnded(job.state) || !job.waitingFor.empty() ||
      job.approval == Approval::pending || isManagedElsewhere(job)) {
    return 0;
  }
  if (const auto& array = specOf(job).array; array && array->parallel) {
    limit = std::min<std::uint64_t>(limit, *array->parallel - job.placedGangs);
  }
  std::uint64_t count = 0;
  for (std::size_t range = 0; range < job.waitingTasks.size() && count < limit; ++range) {
    const TaskRange& tasks = job.waitingTasks[range];
    count += isOfNextGang(job, tasks) ? std::uint64_t{tasks.last} - tasks.first + 1 : 0;
  }
  return std::min(count, limit);
}

TaskId nextTaskOf(const Job& job) {
  for (const TaskRange& range : job.waitingTasks) {
    if (isOfNextGang(job, range)) {
      return range.first;
    }
  }
  throw Corruption("no task waits");
}

std::int64_t claimOf(const JobSpec& spec, std::uint64_t tasksLeft) {
  // Far past any allowance, and small enough to add up.
  constexpr std::int64_t kMost = std::int64_t{1} << 38;
  if (spec.preemptible || !spec.managedBy.empty()) {
    return 0;
  }
  const std::uint64_t atOnce =
      spec.array ? std::min<std::uint64_t>(tasksLeft, spec.array->parallel.value_or(kMaxTasks)) : 1;
  return std::min(std::min(gangResources(spec).gpu, kMost) * static_cast<std::int64_t>(atOnce),
                  kMost);
}

std::uint32_t podsToFinish(const JobSpec& spec) {
  if (isService(spec) || spec.success != SuccessRule::all) {
    return 1;
  }
  std::uint32_t pods = 0;
  for (const Role& role : spec.roles) {
    pods += role.daemon ? 0 : role.replicas;
  }
  return pods;
}

bool decides(const JobSpec& spec, const Pod& pod) {
  return spec.success == SuccessRule::lead ? pod.index == 0 && pod.role == leadRole(spec).name
                                           : !roleNamed(spec, pod.role).daemon;
}

Micros endOfRun(const Job& job, const Gang& gang) {
  if (isPool(job)) {
    return 0;  // A worker holds nothing that anyone waits for.
  }
  return gang.delegated ? kNever : endOfRun(specOf(job), gang.placedClock);
}

AttemptKey keyOf(JobId job, const Gang& gang, const Pod& pod) {
  return {gang.epoch, job, gang.task, pod.role, pod.index, gang.attempt};
}

Failure failureOf(JobId job, const Gang& gang, std::uint32_t rank) {
  invariant(rank < gang.pods.size(), "the gang has no such pod");
  const Pod& pod = gang.pods[rank];
  // It is a booking's worker that fails, and has the output.
  return {isBooking(pod) ? *pod.partner : keyOf(job, gang, pod), pod.booking.node,
          reasonOf(gang, pod), pod.exit.value_or(Exit())};
}

const Gang* findGang(const Job& job, TaskId task) {
  const auto found = job.gangs.find(task);
  return found == job.gangs.end() ? nullptr : &found->second;
}

const Gang* onlyGangOf(const Job& job) {
  return specOf(job).array || isService(specOf(job)) ? nullptr : findGang(job, 0);
}

const Gang& gangOf(const Job& job, TaskId task) {
  const Gang* gang = findGang(job, task);
  if (gang == nullptr) {
    throw Corruption("the task has no gang");
  }
  return *gang;
}

const Pod* findLivePod(const Job& job, const AttemptKey& key) {
  const Gang* gang = findGang(job, key.task);
  const auto rank = rankOf(specOf(job), key.role, key.index);
  if (gang == nullptr || !rank || gang->epoch != key.epoch || gang->attempt != key.attempt) {
    return nullptr;
  }
  const Pod& pod = gang->pods.at(*rank);
  return isLive(pod) && pod.role == key.role && pod.index == key.index ? &pod : nullptr;
}

std::uint32_t nextAttempt(const Job& job, TaskId task) {
  const Gang* gang = findGang(job, task);
  return (gang == nullptr ? job.attemptBase : gang->attempt) + 1;
}

bool hasTasksLeft(const Job& job) {
  // Only a plain job keeps a gang that has ended, and it has no other.
  return isService(specOf(job)) || !job.waitingTasks.empty() ||
         (!job.gangs.empty() && job.gangs.begin()->second.phase != GangPhase::ended);
}

std::vector<JobId> unmetDependenciesOf(const Job& job) {
  std::vector<JobId> ids = job.waitingFor;
  if (job.failedDependency) {
    ids.push_back(*job.failedDependency);
  }
  return ids;
}

Job keptByRetry(Job job) {
  job.gangs.clear();
  if (job.access) {
    job.access.edit().endpoints.clear();
  }
  return job;
}

Condition conditionOf(const Job& job, ConditionType type) {
  const auto changed = std::ranges::find(job.conditions, type, &Condition::type);
  if (changed != job.conditions.end()) {
    return *changed;
  }
  const bool created = type == ConditionType::created && !isManagedElsewhere(job);
  return {type, created, created ? Reason::submitted : Reason::none, job.submittedAt};
}

std::optional<JobState> jobStateNamed(std::string_view name) { return named(kAllJobStates, name); }

std::optional<ConditionType> conditionNamed(std::string_view name) {
  return named(kAllConditionTypes, name);
}

}  // namespace rota
