#include "plugins/kubernetes/pods/outcome.h"

#include <algorithm>

#include "core/wording.h"
#include "plugins/kubernetes/tools/pod_endpoints.h"

namespace rota::kube {
namespace {

bool containsAny(const std::string& text, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(
      parts, [&text](const char* part) { return text.find(part) != std::string::npos; });
}

std::string withDetail(const std::string& lead, const std::string& detail) {
  const std::string trimmed = detail.substr(0, detail.find_last_not_of(" \n") + 1);
  return concat(lead, lead.empty() || trimmed.empty() ? "" : ": ", trimmed);
}

Exit exitOfStop(const PodView& pod, Reason reason) {
  if (reason == Reason::timeLimit) {
    return {.cause = ExitCause::timeLimit};
  }
  if (reason == Reason::outraced) {
    return {.cause = ExitCause::outraced, .message = pod.wait.message};
  }
  if (reason == Reason::startDeadline && !pod.startedAt) {
    return exitOfLateStart(
        pod.wait.reason.empty() && pod.creating
            ? PodWait{"ContainerCreating",
                      "its node was still pulling its image or mounting its volumes"}
            : pod.wait);
  }
  return {.cause = ExitCause::stopped};
}

bool endedBeforeDeletion(const PodView& pod) {
  constexpr Micros kKubeletCleanUp = 10 * kSecond;
  return pod.overBeforeDeletion ||
         (pod.end && pod.end->at &&
          *pod.end->at + (pod.forced ? kKubeletCleanUp : 0) < *pod.deletedAt);
}

Exit exitOfDisruption(const PodView& pod) {
  // The collector ends pods whose node has vanished, and cannot know that they have stopped.
  const bool mayRun = pod.disruption == "DeletionByPodGC" && !pod.node.empty();
  return {.cause = mayRun ? ExitCause::lost : ExitCause::disrupted,
          .message = pod.disruption.empty() ? "its pod was deleted"
                                            : withDetail(pod.disruption, pod.disruptionMessage)};
}

/// The kubelet has failed the pod as a whole.
Exit exitOfVerdict(const PodView& pod) {
  Exit exit{.cause = ExitCause::startFailed, .message = withDetail(pod.reason, pod.message)};
  if (pod.reason == "DeadlineExceeded") {
    exit.cause = pod.startedAt ? ExitCause::timeLimit : ExitCause::startFailed;
  } else if (pod.reason == "Evicted" && containsAny(pod.message, {"exceed"})) {
    exit.cause = ExitCause::signaled;  // For a limit of its own, which a free retry would meet too.
  } else if (pod.startedAt || containsAny(pod.reason, {"Evicted", "Shutdown", "Terminated"})) {
    exit.cause = ExitCause::disrupted;
  } else if (containsAny(pod.reason, {"OutOf", "AdmissionError", "Node", "Taint", "Topology"})) {
    exit.cause = ExitCause::outraced;
  }
  return exit;
}

/// Its runtime has lost track of it, as in a reboot.
bool wasLost(const ContainerEnd& end) {
  return end.reason == "ContainerStatusUnknown" || end.reason == "Unknown";
}

Exit exitOfContainers(const PodView& pod) {
  if (!pod.startedAt && pod.failedInit && !wasLost(*pod.failedInit)) {
    const ContainerEnd& init = *pod.failedInit;
    return {.cause = init.reason == "OOMKilled" ? ExitCause::outOfMemory : ExitCause::startFailed,
            .code = init.code,
            .message =
                withDetail(concat("its init container ", init.container, " failed"), init.message)};
  }
  if (!pod.end || wasLost(*pod.end)) {
    return {.cause = ExitCause::lost, .message = "its node has lost its container"};
  }
  const ContainerEnd& end = *pod.end;
  Exit exit{
      .cause = ExitCause::exited, .code = end.code, .startedAt = pod.startedAt, .endedAt = end.at};
  if (end.reason == "StartError" || end.reason == "ContainerCannotRun") {
    constexpr int kNotFound = 127;
    constexpr int kCannotRun = 126;
    return {.cause = ExitCause::startFailed,
            .code = containsAny(end.message, {"not found", "no such"}) ? kNotFound : kCannotRun,
            .message = end.message};
  }
  takeToolsReport(end.message, exit);
  if (end.reason == "OOMKilled" && end.code != 0) {
    exit.cause = ExitCause::outOfMemory;
    exit.message = pod.memoryLimit == 0 ? "the node ran out of memory"
                                        : "its memory limit is " + formatBytes(pod.memoryLimit);
  }
  return exit;
}

/// A pod that the cluster ends may say so only after its peers have failed for want of it.
std::optional<Exit> faultBehindPeersFailure(const PodView& pod) {
  if (!pod.disruption.empty()) {
    return exitOfDisruption(pod);
  }
  if (!pod.reason.empty() && exitOfVerdict(pod).cause == ExitCause::disrupted) {
    return exitOfVerdict(pod);
  }
  // The kubelet gives the other reason of wasLost() for a container that was deleted early, too.
  return pod.end && pod.end->reason == "Unknown" ? std::optional(exitOfContainers(pod))
                                                 : std::nullopt;
}

}  // namespace

Exit exitOfLateStart(const PodWait& wait) {
  const bool isJobsFault = containsAny(wait.reason, {"Image", "CreateContainer"}) ||
                           (wait.reason == "Forbidden" &&
                            !containsAny(wait.message, {"exceeded quota", "unknown for quota"}));
  return {.cause = isJobsFault ? ExitCause::startFailed : ExitCause::stopped,
          .message = withDetail(wait.reason, wait.message)};
}

std::optional<Exit> interferenceWith(const PodView& pod, std::optional<Reason> asked) {
  if (pod.stop) {
    // That one is for the containers that outlive the main one.
    return pod.stop == Reason::completed ? std::nullopt : std::optional(exitOfStop(pod, *pod.stop));
  }
  if (pod.deletedAt && !endedBeforeDeletion(pod)) {
    return asked ? exitOfStop(pod, *asked) : exitOfDisruption(pod);
  }
  if (pod.hasEnded() && pod.disruption == "TerminationByKubelet") {
    return exitOfDisruption(pod);
  }
  return std::nullopt;
}

Exit exitOfPod(const PodView& pod, const std::optional<Exit>& interference) {
  Exit exit = exitOfContainers(pod);
  std::optional<Exit> verdict = interference;
  if (!verdict && pod.over && !pod.reason.empty()) {
    verdict = exitOfVerdict(pod);
  }
  if (auto fault = pod.stop == Reason::peerFailed ? faultBehindPeersFailure(pod) : std::nullopt) {
    verdict = std::move(fault);
  }
  if (verdict) {
    const bool ranAfterAll = verdict->cause == ExitCause::outraced && pod.startedAt;
    exit.cause = ranAfterAll ? ExitCause::disrupted : verdict->cause;
    exit.message = exit.dataLost ? withDetail(verdict->message, exit.message) : verdict->message;
  }
  if (exit.cause == ExitCause::disrupted && !pod.node.empty() && !pod.hasEnded()) {
    exit.cause = ExitCause::lost;  // Nobody has seen it end, so it may have finished, or run on.
  }
  if (exit.dataLost && pod.stop == Reason::peersFinished) {
    exit.cause = ExitCause::exited;  // Its stop came of a success, which this undoes.
    exit.code = 1;
  }
  if (exit.cause != ExitCause::startFailed) {
    exit.startedAt = pod.startedAt;
  }
  return exit;
}

bool lacksItsRoom(const PodView& pod) {
  return pod.node.empty() && !pod.nominated && pod.wait.reason == "Unschedulable" &&
         containsAny(pod.wait.message, {"Insufficient ", "Too many pods", "free ports",
                                        "were unschedulable", "untolerated taint"});
}

PodWait waitAfter(const PodWait& shown, const PodView& pod) {
  const bool stillPulling =
      pod.wait.reason == kPullFailure || (pod.wait.reason.empty() && pod.creating);
  return shown.reason == kPullFailure && stillPulling ? shown : pod.wait;
}

}  // namespace rota::kube
