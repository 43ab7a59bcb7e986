#include "tools/common/event_text.h"

#include <algorithm>

#include "core/node.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "tools/common/status_text.h"

namespace rota {
namespace {

constexpr std::size_t kItemsShown = 4;

template <typename Body>
std::string taskPrefix(const Body& event, bool isArray,
                       const std::vector<std::string>* serviceRoles) {
  if constexpr (requires { event.task; }) {
    // A service's task is a pod, which some events name themselves.
    if (serviceRoles != nullptr && event.task / kMaxPods < serviceRoles->size()) {
      constexpr bool kNamesPod = requires { event.role; } || requires { event.pods; };
      return kNamesPod
                 ? ""
                 : podName((*serviceRoles)[event.task / kMaxPods], event.task % kMaxPods) + ": ";
    }
    // A plain job's task 0 would only confuse.
    return isArray || event.task != 0 ? concat("task ", event.task, ": ") : "";
  }
  return "";
}

template <typename AttemptEvent>
std::string attemptOf(const AttemptEvent& event) {
  return concat(podName(event.role, event.index), " attempt ", event.attempt);
}

std::string by(const std::string& user) { return user.empty() ? "" : " by " + user; }

std::string afterJobs(const std::vector<JobId>& jobs) {
  return jobs.empty() ? "" : ", after " + numbersText(jobs);
}

std::string detail(const std::monostate& /*event*/) { return "written by a newer version"; }
std::string detail(const NodeUnreachable& event) { return event.node; }
std::string detail(const NodeLost& event) { return event.node; }
std::string detail(const DependencyFinished& event) { return concat("job ", event.dependency); }
std::string detail(const PriorityChanged& e) { return concat("to ", e.priority, by(e.by)); }
std::string detail(const JobPausing& e) { return e.restored ? "by a restore" : by(e.by); }
std::string detail(const JobPaused& /*event*/) { return ""; }
std::string detail(const JobResumed& e) { return e.by.empty() ? "its pods are adopted" : by(e.by); }
std::string detail(const JobKilling& event) { return concat(nameOf(event.reason), by(event.by)); }
std::string detail(const JobRetried& event) { return by(event.by) + afterJobs(event.waitingFor); }
std::string detail(const AttemptStarted& event) { return attemptOf(event); }
std::string detail(const BackoffEnded& /*event*/) { return "may be placed"; }
std::string detail(const StartDeferred& /*event*/) { return "its start deadline counts anew"; }
std::string detail(const GangEnded& event) { return concat(nameOf(event.outcome)); }

std::string detail(const NodeSuspected& event) { return event.node; }
std::string detail(const InsightStored& e) { return counted(e.bytes, "byte") + by(e.by); }
std::string detail(const GangStalled& event) { return event.stalled ? "silent" : "writes again"; }
std::string detail(const AuthorityCreated& /*event*/) { return ""; }
std::string detail(const CredentialRevoked& e) { return concat("serial ", e.serial, by(e.by)); }

std::string detail(const BookingsWanted& event) { return concat(event.count, " more"); }
std::string detail(const WorkerReleased& /*event*/) { return "is idle"; }
std::string detail(const WorkerReady& /*event*/) { return "is set up"; }
std::string detail(const WorkerBooked& event) { return "for " + attemptText(event.booking); }

std::string detail(const PoolPrestarted& event) {
  return concat("on ", event.nodes.empty() ? "no node" : joined(event.nodes), by(event.by));
}

std::string detail(const JobScaled& event) {
  return concat(event.role, " to ", counted(event.replicas, "pod"), by(event.by));
}

std::string detail(const EndpointAdded& event) {
  return endpointText(event.endpoint) + by(event.by);
}

std::string detail(const EndpointChanged& event) {
  const Endpoint& endpoint = *event.endpoint;
  return concat(endpoint.id, " ", nameOf(endpoint.state),
                endpoint.port ? " at " + hostAndPort(endpoint.host, *endpoint.port) : "",
                endpoint.message.empty() ? "" : ": " + endpoint.message);
}

template <typename SecretEvent>
std::string secretChangeText(const SecretEvent& event) {
  return concat(event.name, event.owner.empty() ? " (shared)" : " of " + event.owner, by(event.by));
}

std::string detail(const SecretStored& event) { return secretChangeText(event); }
std::string detail(const SecretDeleted& event) { return secretChangeText(event); }

std::string detail(const ControllerStarted& event) {
  return concat("version ", event.version, ", epoch ", event.epoch);
}

std::string detail(const HomeRestored& e) { return concat("job ids go on from ", e.lastJob + 1); }
std::string detail(const EventsPruned& event) { return concat("up to position ", event.through); }

std::string detail(const JobsPruned& event) {
  return event.jobs.size() > kItemsShown ? concat(event.jobs.size(), " jobs, from ",
                                                  event.jobs.front(), " to ", event.jobs.back())
                                         : numbersText(event.jobs);
}

std::string detail(const UnknownPodFound& event) {
  return concat(attemptText(event.pod), " on ", event.node);
}

std::string detail(const UnknownPodEnded& event) {
  return concat(attemptText(event.pod), " on ", event.node,
                event.exitCode ? concat(", exit code ", *event.exitCode) : "");
}

std::string limitText(const char* what, const KeepLimit& limit) {
  return limit == KeepLimit()
             ? ""
             : concat("; keeps ", what, limit.age ? " for " + formatDuration(*limit.age) : "",
                      limit.size ? " up to " + formatBytes(*limit.size) : "");
}

std::string detail(const ClusterConfigured& event) {
  const auto& [scheduler, quarantine, kubernetes, retention] = event;
  return concat(scheduler.policies.empty() ? "default policies"
                                           : "policies " + joined(scheduler.policies, ", "),
                "; half-life ", formatDuration(scheduler.fairShareHalfLife), "; ",
                counted(scheduler.maxOvertakes, "overtake"), "; quarantine ",
                quarantine.after == 0 ? "never" : "after " + counted(quarantine.after, "job"),
                quarantine.most ? ", at most " + counted(*quarantine.most, "node") : "",
                limitText("events", retention.events), limitText("the archive", retention.archive),
                limitText("output", retention.output));
}

std::string quotaText(const Quota& quota) {
  std::string text = concat(quota.cpu ? ", cpu " + formatThousandths(*quota.cpu) : "",
                            quota.memory ? ", memory " + formatBytes(*quota.memory) : "",
                            quota.gpu ? ", gpu " + formatThousandths(*quota.gpu) : "");
  for (const auto& [name, count] : quota.custom) {
    text += concat(", ", name, " ", count);
  }
  return text.empty() ? "" : "; quota" + text.substr(1);
}

std::string detail(const QueueConfigured& event) {
  const Queue& queue = event.queue;
  if (queue.closed) {
    return queue.name + " is closed";
  }
  const std::string rules = rulesText(queue.rules);
  return concat(queue.name, quotaText(queue.rules.quota), rules.empty() ? "" : "; ", rules);
}

std::string detail(const CredentialIssued& event) {
  const Credential& credential = event.credential;
  return concat("to ", nameOf(credential.role), " ", credential.name, by(event.by), ", serial ",
                credential.serial, ", until ", timeText(credential.expiresAt));
}

std::string detail(const NodeModeSet& event) {
  return concat(event.node, " ", nameOf(event.mode), by(event.by),
                event.note.empty() ? "" : ": " + event.note);
}

std::string detail(const NodeJoined& event) {
  return concat(event.node, " with ", formatResources(event.info.capacity),
                event.info.labels.empty() ? "" : "; " + labelsText(event.info.labels),
                event.info.healthProblem.empty() ? "" : "; unhealthy: " + event.info.healthProblem);
}

std::string detail(const JobSubmitted& event) {
  const Submission& job = *event.submission;
  return concat(inQuotes(job.spec.name), by(job.owner), " to queue ", job.spec.queue,
                afterJobs(event.waitingFor),
                job.onEndOf ? concat(", as job ", job.onEndOf->id, " has ended") : "");
}

std::string detail(const JobApproved& event) {
  return event.by.empty() ? "within its owner's allowance" : by(event.by);
}

std::string detail(const JobUpdated& event) {
  return concat(
      "to queue ", event.queue, " and ",
      event.timeLimit ? "time limit " + formatDuration(*event.timeLimit) : "no time limit",
      by(event.by));
}

std::string detail(const JobEnded& event) {
  return concat(nameOf(event.state), " (", nameOf(event.reason), ")",
                event.exitCode ? concat(", exit code ", *event.exitCode) : "",
                event.dependency ? concat(", job ", *event.dependency, " did not finish") : "");
}

std::string placementsText(const std::vector<Placement>& pods) {
  std::string text;
  const std::size_t shown = std::min(pods.size(), kItemsShown);
  for (std::size_t i = 0; i < shown; ++i) {
    const Placement& pod = pods[i];
    text += concat(", ", podName(pod.role, pod.index),
                   pod.booking.node == kUnbound ? "" : " on " + pod.booking.node,
                   pod.booking.gpus.empty() ? "" : " gpu " + numbersText(pod.booking.gpus));
  }
  return shown < pods.size() ? concat(text, " and ", pods.size() - shown, " more") : text;
}

std::string detail(const GangPlaced& event) {
  return concat("attempt ", event.attempt, placementsText(event.pods));
}

std::string detail(const RoomReserved& event) {
  return concat(nameOf(event.kind), event.overdue ? " (overdue)" : "", placementsText(event.pods));
}

std::string detail(const ReservationDropped& event) {
  return concat("the one made at position ", event.reservation);
}

std::string detail(const GangStopping& event) {
  return concat(nameOf(event.reason), event.forJob ? concat(", for job ", *event.forJob) : "");
}

std::string detail(const AttemptEnded& event) {
  std::string text =
      concat(attemptOf(event), " ", nameOf(event.state), " (", nameOf(event.reason), ")");
  if (event.exit) {
    const Exit& exit = *event.exit;
    text += concat(exit.code ? concat(", exit code ", *exit.code) : "",
                   exit.signal.empty() ? "" : ", SIG" + exit.signal,
                   exit.message.empty() ? "" : ": " + exit.message);
  }
  return text;
}

std::string detail(const AttemptBound& event) {
  return concat(attemptOf(event), " on ", event.node);
}

std::string detail(const AttemptWaiting& event) {
  const auto& [reason, message] = event.wait;
  return concat(attemptOf(event), " ", reason.empty() ? "goes on" : reason,
                message.empty() ? "" : ": ", message);
}

std::string detail(const KubernetesAway& event) { return event.problem; }

std::string detail(const NodeResized& event) {
  return concat(event.node, ", ", formatResources(event.capacity));
}

std::string detail(const GroupUpdated& event) {
  return concat("minMember ", event.minMember ? concat(*event.minMember) : "all", ", minResources ",
                event.minResources ? formatResources(*event.minResources) : "as its pods ask",
                by(event.by));
}

std::string detail(const GangRequeued& event) {
  return concat(nameOf(event.reason), event.charged ? ", spends a retry" : ", spends no retry",
                event.backoff > 0 ? ", waits " + formatDuration(event.backoff) : "");
}

std::string padded(std::string text, std::size_t width) {
  text.resize(std::max(text.size() + 1, width), ' ');
  return text;
}

}  // namespace

void EventText::addJob(JobId job, const JobSpec& spec) {
  if (spec.array) {
    arrays_.insert(job);
  } else if (isService(spec)) {
    std::vector<std::string>& roles = services_[job];
    roles.resize(spec.roles.size());
    std::ranges::transform(spec.roles, roles.begin(), &Role::name);
  }
}

void EventText::noteJobs(const Event& event) {
  const JobId job = event.job.value_or(0);
  if (const auto* submitted = std::get_if<JobSubmitted>(&event.body)) {
    addJob(job, submitted->submission->spec);
  } else if (const auto* retried = std::get_if<JobRetried>(&event.body)) {
    addJob(job, retried->archived->submission->spec);
  } else if (std::holds_alternative<JobEnded>(event.body)) {
    arrays_.erase(job);
    services_.erase(job);
  }
}

std::string EventText::of(const Event& event) {
  noteJobs(event);
  const auto service = services_.find(event.job.value_or(0));
  const auto* roles = service == services_.end() ? nullptr : &service->second;
  const bool isArray = event.job && arrays_.contains(*event.job);
  const std::string what =
      std::visit([=](const auto& body) { return taskPrefix(body, isArray, roles) + detail(body); },
                 event.body);
  const std::string line = concat(padded(concat(event.position), 7), timeText(event.time), "  ",
                                  padded(event.job ? concat("job ", *event.job) : "-", 10),
                                  padded(std::string(event.type()), 20), trimmed(what));
  return printable(trimmed(line));
}

}  // namespace rota
