#include "tools/common/event_text.h"

#include <algorithm>

#include "core/wording.h"
#include "plugins/formats/text.h"
#include "tools/common/status_text.h"

namespace rota {
namespace {

constexpr std::size_t kPlacementsShown = 4;

template <typename Body>
std::string taskPrefix(const Body& event, bool isArray) {
  if constexpr (requires { event.task; }) {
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
std::string detail(const QueueConfigured& event) { return event.queue.name; }
std::string detail(const NodeUnreachable& event) { return event.node; }
std::string detail(const NodeLost& event) { return event.node; }
std::string detail(const DependencyFinished& event) { return concat("job ", event.dependency); }
std::string detail(const PriorityChanged& e) { return concat("to ", e.priority, by(e.by)); }
std::string detail(const JobPausing& event) { return by(event.by); }
std::string detail(const JobPaused& /*event*/) { return ""; }
std::string detail(const JobResumed& event) { return by(event.by); }
std::string detail(const JobKilling& event) { return concat(nameOf(event.reason), by(event.by)); }
std::string detail(const JobRetried& event) { return by(event.by) + afterJobs(event.waitingFor); }
std::string detail(const AttemptStarted& event) { return attemptOf(event); }
std::string detail(const GangStopping& event) { return concat(nameOf(event.reason)); }
std::string detail(const BackoffEnded& /*event*/) { return "may be placed"; }
std::string detail(const GangEnded& event) { return concat(nameOf(event.outcome)); }

std::string detail(const ControllerStarted& event) {
  return concat("version ", event.version, ", epoch ", event.epoch);
}

std::string detail(const NodeJoined& event) {
  return concat(event.node, " with ", formatResources(event.info.capacity));
}

std::string detail(const JobSubmitted& event) {
  const Submission& job = *event.submission;
  return concat(inQuotes(job.spec.name), by(job.owner), " to queue ", job.spec.queue,
                afterJobs(event.waitingFor));
}

std::string detail(const JobEnded& event) {
  return concat(nameOf(event.state), " (", nameOf(event.reason), ")",
                event.exitCode ? concat(", exit code ", *event.exitCode) : "",
                event.dependency ? concat(", job ", *event.dependency, " did not finish") : "");
}

std::string detail(const GangPlaced& event) {
  std::string text = concat("attempt ", event.attempt);
  const std::size_t shown = std::min(event.pods.size(), kPlacementsShown);
  for (std::size_t i = 0; i < shown; ++i) {
    const Placement& pod = event.pods[i];
    text += concat(", ", podName(pod.role, pod.index), " on ", pod.booking.node,
                   pod.booking.gpus.empty() ? "" : " gpu " + numbersText(pod.booking.gpus));
  }
  return shown < event.pods.size() ? concat(text, " and ", event.pods.size() - shown, " more")
                                   : text;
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

std::string detail(const GangRequeued& event) {
  return concat(nameOf(event.reason), event.charged ? ", spends a retry" : ", spends no retry",
                event.backoff > 0 ? ", waits " + formatDuration(event.backoff) : "");
}

std::string padded(std::string text, std::size_t width) {
  text.resize(std::max(text.size() + 1, width), ' ');
  return text;
}

}  // namespace

void EventText::noteArrays(const Event& event) {
  const auto* submitted = std::get_if<JobSubmitted>(&event.body);
  const auto* retried = std::get_if<JobRetried>(&event.body);
  if ((submitted != nullptr && submitted->submission->spec.array) ||
      (retried != nullptr && retried->archived->submission->spec.array)) {
    arrays_.insert(*event.job);
  } else if (std::holds_alternative<JobEnded>(event.body)) {
    arrays_.erase(*event.job);
  }
}

std::string EventText::of(const Event& event) {
  noteArrays(event);
  const bool isArray = event.job && arrays_.contains(*event.job);
  const std::string what = std::visit(
      [isArray](const auto& body) { return taskPrefix(body, isArray) + detail(body); }, event.body);
  const std::string line = concat(padded(concat(event.position), 7), timeText(event.time), "  ",
                                  padded(event.job ? concat("job ", *event.job) : "-", 10),
                                  padded(std::string(event.type()), 20), trimmed(what));
  return printable(trimmed(line));
}

}  // namespace rota
