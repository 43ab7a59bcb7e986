#include "core/decide_endpoints.h"

#include <algorithm>

#include "core/decide.h"
#include "core/endpoint_spec.h"
#include "core/endpoints.h"
#include "core/events.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/service.h"
#include "core/task_ranges.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMaxProblem = 1000;

/// Logs the endpoint unless it is so already. One that never was is as good as stopped.
void setEndpoint(Transaction& txn, JobId id, Endpoint endpoint) {
  const auto& known = endpointsOf(txn.state().job(id));
  const auto old = known.find(endpoint.id);
  if (old == known.end() ? endpoint.state != EndpointState::stopped : old->second != endpoint) {
    txn.emit(id, EndpointChanged{Shared(std::move(endpoint))});
  }
}

/// The state of an endpoint whose pod does not run.
EndpointState idleStateOf(const Job& job, const Endpoint& endpoint) {
  const JobSpec& spec = specOf(job);
  const Gang* gang = findGang(job, endpoint.task);
  bool over = job.state == JobState::killing || !isWanted(spec, endpoint.task);
  if (gang == nullptr) {
    over = over || spec.array.has_value();
  } else if (holdsBookings(*gang) && !isService(spec)) {
    over = over || gang->unfinishedPods == 0 || podOf(job, endpoint)->state == PodState::finished;
  }
  return over ? EndpointState::stopped : EndpointState::pending;
}

void settlePod(Transaction& txn, JobId id, TaskId task, const std::string& role,
               std::uint32_t index) {
  for (const EndpointSpec& spec : endpointSpecsOf(txn.state().job(id))) {
    const Job& job = txn.state().job(id);
    if (!isOn(spec, specOf(job), role, index)) {
      continue;
    }
    Endpoint endpoint = endpointFor(job, spec, task, role, index);
    const Pod* pod = podOf(job, endpoint);
    if (pod == nullptr || pod->state != PodState::running) {
      endpoint.state = idleStateOf(job, endpoint);
    } else if (endpointsOf(job).contains(endpoint.id)) {
      continue;
    }
    setEndpoint(txn, id, std::move(endpoint));
  }
}

void settleTask(Transaction& txn, JobId id, TaskId task) {
  const Shared<Submission> submission = txn.state().job(id).submission;
  const JobSpec& spec = submission->spec;
  if (isService(spec)) {
    settlePod(txn, id, task, roleOfTask(spec, task).name, indexOfTask(task));
    return;
  }
  for (const Role& role : spec.roles) {
    for (std::uint32_t index = 0; index < role.replicas; ++index) {
      settlePod(txn, id, task, role.name, index);
    }
  }
}

/// Those that have endpoints, or should. An array's have none until they are placed.
std::set<TaskId> tasksWithEndpoints(const Job& job) {
  std::set<TaskId> tasks;
  for (const auto& [task, gang] : job.gangs) {
    tasks.insert(task);
  }
  for (const auto& [id, endpoint] : endpointsOf(job)) {
    tasks.insert(endpoint.task);
  }
  for (const TaskRange& range : specOf(job).array ? TaskRanges() : tasksOf(specOf(job))) {
    for (TaskId task = range.first; task <= range.last; ++task) {
      tasks.insert(task);
    }
  }
  return tasks;
}

std::optional<TaskId> taskThatMoved(const Event& event) {
  return std::visit(
      [&event](const auto& body) -> std::optional<TaskId> {
        if constexpr (requires { body.task; }) {
          if (isA<GangPlaced, GangRequeued, GangEnded>(event)) {
            return body.task;
          }
        }
        return std::nullopt;
      },
      event.body);
}

}  // namespace

std::optional<Refusal> decideAddEndpoint(Transaction& txn, const Caller& caller, const Job& job,
                                         EndpointSpec endpoint) {
  if (auto refusal = refuseStranger(caller, job, "add an endpoint")) {
    return refusal;
  }
  if (hasEnded(job.state) || job.state == JobState::killing) {
    return wrongState(job, "it is too late to add an endpoint");
  }
  if (isManagedElsewhere(job)) {
    return wrongState(job, concat("it is managed by ", specOf(job).managedBy));
  }
  const EndpointSpec asked = endpoint;
  if (const auto problem =
          checking::firstProblem([&] { resolveEndpoint(endpoint, specOf(job), {"endpoint"}); })) {
    return Refusal{RefusalKind::invalid, textOf(*problem)};
  }
  std::vector<EndpointSpec> known = endpointSpecsOf(job);
  const auto same = std::ranges::find(known, endpoint.name, &EndpointSpec::name);
  if (same != known.end()) {
    if ((asked.port && asked.port != same->port) ||
        (!asked.role.empty() && asked.role != same->role) ||
        (!asked.directory.empty() && asked.directory != same->directory)) {
      return Refusal{RefusalKind::wrongState,
                     concat("job ", job.id, " has an endpoint \"", endpoint.name,
                            "\" already, with another port, role or directory")};
    }
    return std::nullopt;
  }
  if (endpoint.kind == EndpointKind::port && !endpoint.port &&
      std::ranges::count(roleNamed(specOf(job), endpoint.role).ports, endpoint.name) == 0) {
    return Refusal{RefusalKind::invalid,
                   "a port that is added later needs the number on which the program listens"};
  }
  // Each later attempt would fail to start.
  const bool isOwnSshd =
      endpoint.kind == EndpointKind::ssh && std::ranges::any_of(specOf(job).roles, &Role::ownSshd);
  if (hasImage(specOf(job)) && endpoint.kind != EndpointKind::port && !isOwnSshd &&
      txn.state().cluster.kubernetes.toolsImage.empty()) {
    return Refusal{
        RefusalKind::wrongState,
        concat(nameOf(endpoint.kind),
               " needs Rota's tools, and the config file names no `kubernetes.toolsImage`"),
        concat("`rota exec ", job.id, "` needs no tools.")};
  }
  if (known.size() >= kMaxEndpoints) {
    return Refusal{RefusalKind::invalid, concat("a job has at most ", kMaxEndpoints, " endpoints")};
  }
  known.push_back(endpoint);
  if (auto problem = problemWithCount(known, specOf(job))) {
    return Refusal{RefusalKind::invalid, std::move(*problem)};
  }
  txn.emit(job.id, EndpointAdded{std::move(endpoint), caller.user});
  return std::nullopt;
}

void decideEndpointsChanged(Transaction& txn, const AttemptKey& key,
                            const std::vector<EndpointReport>& reports) {
  if (txn.state().livePod(key) == nullptr || !hasEndpoints(txn.state().job(key.job))) {
    return;
  }
  // This report may have overtaken that of the start.
  decideAttemptStarted(txn, key, txn.time());
  for (const EndpointSpec& spec : endpointSpecsOf(txn.state().job(key.job))) {
    const Job& job = txn.state().job(key.job);
    if (!isOn(spec, specOf(job), key.role, key.index)) {
      continue;
    }
    Endpoint endpoint = endpointFor(job, spec, key.task, key.role, key.index);
    const auto report = std::ranges::find(reports, spec.name, &EndpointReport::name);
    if (report != reports.end() && report->accepting && report->port > 0) {
      endpoint.state = EndpointState::running;
      // An agent does not get to choose where users send their keys and tokens.
      endpoint.host =
          hasImage(specOf(job)) && !report->host.empty()
              ? report->host
              : addressOf(txn.state(), job, gangOf(job, key.task), *findLivePod(job, key));
      endpoint.port = report->port;
    } else if (report != reports.end()) {
      endpoint.message = report->problem.substr(0, kMaxProblem);
    }
    setEndpoint(txn, key.job, std::move(endpoint));
  }
}

void settleEndpoints(Transaction& txn, const std::function<JobKeys()>& makeKeys) {
  std::set<GangId> gangs;
  std::vector<AttemptKey> pods;
  for (const Event& event : txn.events()) {
    const Job* job = event.job ? txn.state().jobs.find(*event.job) : nullptr;
    if (job == nullptr || !hasEndpoints(*job)) {
      continue;
    }
    if (isA<JobSubmitted, JobRetried>(event) ||
        (isA<EndpointAdded>(event) && endpointSpecsOf(*job).size() == 1)) {
      txn.store(Secret{keysReference(job->id), makeKeys().pack(), true});
    }
    if (isA<JobSubmitted, JobRetried, EndpointAdded, JobScaled>(event)) {
      for (const TaskId task : tasksWithEndpoints(*job)) {
        gangs.emplace(job->id, task);
      }
    } else if (const auto task = taskThatMoved(event)) {
      gangs.emplace(job->id, *task);
    } else if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
      pods.push_back({0, job->id, ended->task, ended->role, ended->index});
    }
  }
  for (const auto& [job, task] : gangs) {
    settleTask(txn, job, task);
  }
  for (const AttemptKey& pod : pods) {
    settlePod(txn, pod.job, pod.task, pod.role, pod.index);
  }
}

void closeEndpoints(Transaction& txn, JobId id) {
  const Job& job = txn.state().job(id);
  if (!hasEndpoints(job)) {
    return;
  }
  txn.store(Secret{keysReference(id), "", true});
  const std::map<std::string, Endpoint> open = endpointsOf(job);
  for (const auto& [name, old] : open) {
    setEndpoint(
        txn, id,
        {old.id, old.name, old.kind, old.task, old.role, old.index, EndpointState::stopped});
  }
}

}  // namespace rota
