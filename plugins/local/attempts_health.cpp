// The node's health check around an attempt: before its launch, and to find whose fault a failure
// was.

#include "plugins/local/attempts.h"

namespace rota::local {
namespace {

Exit recast(Exit exit, ExitCause cause, std::string message) {
  exit.cause = cause;
  exit.message = std::move(message);
  return exit;
}

/// Whether the job would be blamed for it, though a bad node can cause it.
bool isOwnFailure(const Exit& exit, Reason stop) {
  switch (exit.cause) {
    case ExitCause::exited:
      return exit.code != 0;
    case ExitCause::signaled:
    case ExitCause::outOfMemory:
    case ExitCause::startFailed:
      return true;
    case ExitCause::stopped:
      return stop == Reason::stalled && exit.startedAt;
    default:
      return false;
  }
}

/// Whether it still matters, after such a stop, who caused a pod's failure. A peer often fails only
/// because this pod did, and must not be charged for this node's fault.
bool awaitsBlame(Reason stop) {
  return stop == Reason::none || stop == Reason::peerFailed || stop == Reason::startDeadline ||
         stop == Reason::stalled;
}

}  // namespace

void Attempts::checkBeforeLaunch(Attempt& attempt, const Launch& launch) {
  attempt.launch = std::make_unique<Launch>(launch);
  health_.checkBeforeLaunch([this, name = attemptName(launch.key)](const std::string& problem) {
    const auto entry = attempts_.find(name);
    if (entry == attempts_.end() || !entry->second.launch) {
      return;
    }
    if (const auto held = std::move(entry->second.launch); problem.empty()) {
      requestShim(entry->second, *held);
    } else {
      withdraw(entry->second, {.cause = ExitCause::unhealthy, .message = problem});
    }
  });
}

/// After a reboot, a check says nothing about the node on which the pod failed.
bool Attempts::needsReview(const Attempt& attempt, const AttemptRecord& record) const {
  return health_.hasCommand() && record.exit && isOwnFailure(*record.exit, attempt.stopReason) &&
         !record.reviewed && record.offer.boot == settings_.boot && awaitsBlame(attempt.stopReason);
}

void Attempts::checkAfterFailure(Attempt& attempt, const Exit& failure) {
  release(attempt);
  attempt.failure = failure;
  health_.checkAfterFailure(
      [this, failure, name = attemptName(attempt.record.offer.key)](const std::string& problem) {
        const auto entry = attempts_.find(name);
        if (entry != attempts_.end() && entry->second.failure) {
          endReview(entry->second,
                    problem.empty() ? failure : recast(failure, ExitCause::unhealthy, problem));
        }
      });
}

/// Ends an attempt whose failure is being checked, if after this stop the blame does not matter.
bool Attempts::abandonReview(Attempt& attempt, Reason stop) {
  if (!attempt.failure || awaitsBlame(stop)) {
    return false;
  }
  endReview(attempt, recast(*attempt.failure, ExitCause::stopped, ""));
  return true;
}

void Attempts::endReview(Attempt& attempt, const Exit& exit) {
  // If this fails, the next launcher checks again.
  if (const auto file = fileOf(attempt)) {
    std::ignore = file->append({.review = exit});
  }
  end(attempt, exit);
}

}  // namespace rota::local
