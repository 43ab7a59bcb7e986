// An attempt from the first sight of its pod: its reports, its stop and its pod's release.

#include <spdlog/spdlog.h>

#include "core/job.h"
#include "core/node.h"
#include "core/wording.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/kubernetes/pods/attempts.h"
#include "plugins/kubernetes/pods/outcome.h"

namespace rota::kube {
namespace {

/// With the uid, it cannot reach another pod that has taken the name.
Request metadataPatchOf(const std::string& path, const std::string& uid,
                        const std::string& fields) {
  return {"PATCH", path, concat(R"({"metadata":{"uid":)", asJsonString(uid), ",", fields, "}}"),
          "application/strategic-merge-patch+json"};
}

/// A kubelet refreshes the stop file only while the pod is not being deleted, and does not say
/// when.
Micros stopFileLagFor(const JobSpec& spec, Reason reason) {
  const bool resultsDependOnIt = reason == Reason::peersFinished && !spec.stageOut.empty();
  return resultsDependOnIt ? 5 * kSecond : kSecond;
}

}  // namespace

void PodAttempts::reportProgress(Attempt& attempt) {
  constexpr Micros kUsualCreation = 15 * kSecond;
  const PodView& pod = *attempt.pod;
  const Pod& live = *state_.livePod(attempt.key);
  if (!pod.startedAt) {
    const PodWait shown = live.wait ? *live.wait : PodWait();
    PodWait wait = waitAfter(shown, pod);
    if (wait.reason.empty() && pod.creating && attempt.boundAt &&
        isDue(attempt, *attempt.boundAt + kUsualCreation)) {
      wait = {"ContainerCreating",
              concat("its node pulls its image or mounts its volumes; `kubectl describe pod -n ",
                     api_.space(), " ", attempt.name, "` says which")};
    }
    if (wait != shown && !pod.hasEnded() && !pod.deletedAt) {
      engine_.attemptWaits(attempt.key, wait);
    }
    return;
  }
  if (live.state == PodState::starting) {
    engine_.attemptStarted(attempt.key, *pod.startedAt);
  }
  if (attempt.output == Output::open && !pod.hasEnded()) {
    attempt.output = Output::followed;
    logs_->follow(liveOf(attempt), pod.stallLimit);
  }
  if (std::exchange(attempt.reportsAreNew, false)) {
    engine_.endpointsChanged(attempt.key, *attempt.reports);
  }
  if (attempt.access && attempt.endpoints) {
    attempt.endpoints->serve(*std::exchange(attempt.access, nullptr),
                             state_.cluster.kubernetes.toolsImage);
  } else if (attempt.access && !pod.hasEnded() && !pod.deletedAt && !attempt.stop &&
             attempt.presence == Presence::present && mayRequest(attempt)) {
    send(attempt, {"GET", podPath(api_, attempt.name)}, [this](Attempt& sent, const auto& answer) {
      answer.ok() ? openEndpoints(sent, *JsonView::parse(answer.body)) : backOff(sent);
    });
  }
}

void PodAttempts::keepDeadlines(Attempt& attempt) {
  // Kubernetes' scheduler may hear of a pod's end later than Rota, which has filled its room.
  constexpr Micros kSchedulerLag = 2 * kSecond;
  const PodView& pod = *attempt.pod;
  if (attempt.stop || pod.hasEnded()) {
    return;
  }
  const Job& job = state_.job(attempt.key.job);
  if (attempt.startedAt) {
    if (pod.timeLimit && isDue(attempt, *attempt.startedAt + *pod.timeLimit)) {
      attempt.stop = Reason::timeLimit;
    }
  } else if (!gangOf(job, attempt.key.task).delegated) {
    if (attempt.crowdedAt && isDue(attempt, *attempt.crowdedAt + kSchedulerLag)) {
      attempt.stop = Reason::outraced;
    }
  } else if (attempt.boundAt && state_.livePod(attempt.key)->booking.node == kUnbound &&
             isDue(attempt, *attempt.boundAt + specOf(job).startDeadline)) {
    // The engine does not know its node, and so does not count.
    attempt.stop = Reason::startDeadline;
  }
}

/// Whether the pod is gone, or will never say how it ended.
bool PodAttempts::isOutOfReach(Attempt& attempt) {
  constexpr Micros kKubeletLag = 5 * kSecond;
  const PodView& pod = *attempt.pod;
  if (attempt.presence == Presence::gone || (pod.deletedAt && pod.node.empty())) {
    return true;
  }
  if (!attempt.deletedAt || pod.over) {
    return false;
  }
  const Micros killedAt = *attempt.deletedAt + pod.grace;
  if (pod.forced) {
    return isDue(attempt, killedAt + kKubeletLag);
  }
  // The engine cannot lose a node that it does not know.
  if (state_.livePod(attempt.key)->booking.node == kUnbound &&
      isDue(attempt, killedAt + state_.cluster.nodeTimeout)) {
    attempt.interference = {.cause = ExitCause::lost,
                            .message = concat("node ", pod.node, " has not confirmed its end")};
    return true;
  }
  return false;
}

void PodAttempts::finish(Attempt& attempt, bool gone) {
  const PodView& pod = *attempt.pod;
  if (!gone && !pod.hasEnded()) {
    return;
  }
  if (attempt.output >= Output::finishing) {
    // It is under way, or done.
  } else if (!state_.livePod(attempt.key)->startedAt) {
    attempt.output = Output::whole;
    agenda_.add(attempt.key);
  } else if (!pod.hasEnded() && attempt.presence != Presence::gone) {
    attempt.output = Output::cut;  // Its log would never end.
  } else {
    attempt.output = Output::finishing;
    logs_->finish(liveOf(attempt), [this, &attempt](bool cut) {
      attempt.output = cut ? Output::cut : Output::whole;
      agenda_.add(attempt.key);
    });
  }
  // Until its phase is final, the pod holds its room in Kubernetes' eyes.
  if (attempt.output > Output::finishing && (gone || pod.over)) {
    Exit exit = exitOfPod(pod, attempt.interference);
    exit.outputCut = exit.outputCut || attempt.output == Output::cut;
    end(attempt, exit);
  }
}

void PodAttempts::end(Attempt& attempt, const Exit& exit) {
  attempt.turn.reset();
  engine_.attemptEnded(launcher_, attempt.key, exit);
}

void PodAttempts::carryOutStop(Attempt& attempt) {
  const PodView& pod = *attempt.pod;
  std::optional<Reason> reason = pod.stop ? pod.stop : attempt.stop;
  if (pod.end) {
    const bool hasOutput = attempt.output > Output::finishing;
    reason = pod.othersRun && hasOutput ? std::optional(Reason::completed) : std::nullopt;
  }
  if (!reason || pod.over || pod.deletedAt || attempt.deleted || !mayRequest(attempt)) {
    return;
  }
  if (pod.stop || attempt.noted) {
    deletePod(attempt);
    return;
  }
  const Micros lag = stopFileLagFor(specOf(state_.job(attempt.key.job)), *reason);
  send(attempt,
       metadataPatchOf(
           podPath(api_, attempt.name), pod.uid,
           concat(R"("annotations":{")", kStopAnnotation, R"(":")", nameOf(*reason), R"("})")),
       [this, lag](Attempt& sent, const Response& answer) {
         // A refusal must not keep the pod running.
         sent.noted = answer.code != 0;
         if (!sent.noted) {
           backOff(sent);
         } else if (sent.startedAt && !sent.pod->end) {
           sent.notBefore = agenda_.now() + lag;
         }
       });
}

void PodAttempts::deletePod(Attempt& attempt) {
  // With no grace, the pod would leave the API before its processes have ended.
  send(attempt,
       deletionOf(podPath(api_, attempt.name), attempt.pod->uid,
                  std::max(attempt.pod->grace, kSecond)),
       [this](Attempt& sent, const Response& answer) {
         sent.deleted = answer.ok() || answer.code == 404;
         if (!sent.deleted) {
           cannotYet("delete", sent, answer);
         }
       });
}

void PodAttempts::cannotYet(const char* deed, Attempt& attempt, const Response& answer) {
  if (attempt.failures == 0) {
    spdlog::warn("cannot {} pod {} yet: {}", deed, attempt.name, answer.message);
  }
  backOff(attempt);
}

void PodAttempts::release(Attempt& attempt) {
  // If a create lands after this, the watch brings its pod back here.
  if (!attempt.pod || attempt.presence == Presence::gone) {
    const AttemptKey key = attempt.key;
    if (attempt.pod) {
      byUid_.erase(attempt.pod->uid);
    }
    agenda_.remove(key);
    attempts_.erase(key);
    if (findUnknownPod(state_.cluster, key) != nullptr) {
      engine_.attemptEnded(launcher_, key, {});
    }
    return;
  }
  const PodView& pod = *attempt.pod;
  if (!mayRequest(attempt)) {
    return;
  }
  attempt.turn.reset();
  if ((pod.held || pod.member) && !attempt.unheld) {
    send(attempt,
         metadataPatchOf(podPath(api_, attempt.name), pod.uid,
                         concat(R"("$deleteFromPrimitiveList/finalizers":[")", kFinalizer,
                                R"("],"labels":{")", kMemberLabel, R"(":null})")),
         [this](Attempt& sent, const Response& answer) {
           sent.unheld = answer.ok() || answer.code == 404;
           sent.deleted = sent.deleted || answer.code == 404;
           if (!sent.unheld) {
             cannotYet("release", sent, answer);
           }
         });
  } else if (!attempt.deleted) {
    // Even if it is marked as deleted: the API server stops at that mark when its client dies.
    deletePod(attempt);
  }
}

}  // namespace rota::kube
