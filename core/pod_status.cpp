#include "core/pod_status.h"

#include "core/job.h"
#include "core/node.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

/// Such as an upload that failed while the pod was being stopped.
std::string lossAtStop(Reason reason, const Exit& exit) {
  const bool isTold = reason == Reason::startDeadline || exit.message.empty();
  return exit.cause == ExitCause::stopped && !isTold ? ": " + exit.message : "";
}

std::string shownNode(const std::string& node) { return node == kUnbound ? "" : node; }

PodStatus endedStatus(const AttemptKey& key, PodState state, Reason reason, const Exit& exit) {
  return {.name = podName(key.role, key.index),
          .key = key,
          .state = std::string(nameOf(state)),
          .reason = reasonName(reason),
          .message = whatHappened(reason, exit) + lossAtStop(reason, exit),
          .exitCode = exit.code,
          .startedAt = exit.startedAt,
          .endedAt = exit.endedAt,
          .outputCut = exit.outputCut};
}

}  // namespace

std::string reasonName(Reason reason) {
  return reason == Reason::none ? "" : std::string(nameOf(reason));
}

std::string whatHappened(Reason reason, const Exit& exit) {
  const std::string detail = exit.message.empty() ? "" : ": " + exit.message;
  switch (reason) {
    case Reason::none:
      return "";
    case Reason::completed:
      return "exited with code 0";
    case Reason::nonZeroExit:
      return (exit.code ? concat("exited with code ", *exit.code) : "exited with an error") +
             detail;
    case Reason::signaled:
      return concat("was ended by ", exit.signal.empty() ? "a signal" : "SIG" + exit.signal,
                    " that Rota did not send", detail);
    case Reason::outOfMemory:
      return "ran out of memory, and was killed by the kernel";
    case Reason::timeLimit:
      return "reached its time limit";
    case Reason::startFailed:
      return "could not start" + detail;
    case Reason::killed:
      return "was killed on request";
    case Reason::clientGone:
      return "was killed because the client that ran it ended";
    case Reason::paused:
      return "was paused";
    case Reason::restored:
      return "was paused by a restore from a backup";
    case Reason::peerFailed:
      return "was stopped because another pod failed or was lost";
    case Reason::peersFinished:
      return "was stopped because the other pods had finished";
    case Reason::supervisorLost:
      return "was lost with its supervisor" + detail;
    case Reason::nodeRebooted:
      return "was lost when its node rebooted";
    case Reason::nodeLost:
      return "was lost with its node";
    case Reason::nodeUnhealthy:
      return "was lost to an unhealthy node" + detail;
    case Reason::preempted:
      return "was preempted";
    case Reason::evicted:
      return "was evicted from a disabled node";
    case Reason::disrupted:
      return "was deleted or evicted in Kubernetes" + detail;
    case Reason::outraced:
      return "lost its node to another pod" + detail;
    case Reason::stalled:
      return "wrote nothing for its stall limit";
    case Reason::startDeadline:
      return "was not started by its start deadline" + detail;
    case Reason::dependencyFailed:
      return "waited for a job that did not finish";
    case Reason::tasksFailed:
      return "has tasks that failed";
    case Reason::submitted:
      return "was submitted";
    case Reason::started:
      return "started";
    case Reason::resumed:
      return "was resumed";
    case Reason::retried:
      return "was retried on request";
    case Reason::scaledDown:
      return "was scaled down";
    case Reason::deadlineExceeded:
      return "reached the job's deadline";
    case Reason::managedElsewhere:
      return "is managed by another controller";
  }
  return "";
}

PodStatus statusOf(JobId job, const Gang& gang, const Pod& pod) {
  PodStatus status =
      endedStatus(keyOf(job, gang, pod), pod.state, pod.reason, pod.exit.value_or(Exit()));
  status.node = shownNode(pod.booking.node);
  status.gpus = pod.booking.gpus;
  status.startedAt = pod.startedAt;
  if (pod.partner) {
    (isBooking(pod) ? status.worker : status.booking) = *pod.partner;
  }
  if (isLive(pod) && gang.phase == GangPhase::stopping) {
    status.state = "stopping";
    status.reason = reasonName(gang.stopReason);
  } else if (pod.wait) {
    status.reason = pod.wait->reason;
    status.message = pod.wait->message;
  }
  return status;
}

PodStatus statusOf(const Failure& failure) {
  const ExitCause cause = failure.exit.cause;
  const bool lost = cause == ExitCause::lost || cause == ExitCause::unhealthy ||
                    cause == ExitCause::disrupted || cause == ExitCause::outraced;
  const PodState state = lost ? PodState::lost : PodState::failed;
  PodStatus status = endedStatus(failure.key, state, failure.reason, failure.exit);
  status.node = shownNode(failure.node);
  return status;
}

}  // namespace rota
