#include "plugins/kubernetes/pods/outcome.h"

#include <gtest/gtest.h>

#include "core/wording.h"

namespace rota::kube {
namespace {

constexpr Micros kEnd = 1000 * kSecond;

PodView podThatEnded(int code, const std::string& reason = "Error") {
  return {.node = "n1",
          .startedAt = kSecond,
          .end = ContainerEnd{"main", code, reason, "", kEnd},
          .over = true};
}

ExitCause causeFor(const PodView& pod) {
  return exitOfPod(pod, interferenceWith(pod, std::nullopt)).cause;
}

TEST(PodOutcome, ADeletionCountsOnlyIfItCameFirst) {
  PodView pod = podThatEnded(0);
  pod.deletedAt = kEnd - kSecond;
  EXPECT_EQ(causeFor(pod), ExitCause::disrupted);

  // The kubelet's clean-up has moved the time.
  pod.forced = true;
  pod.deletedAt = kEnd + 2 * kSecond;
  EXPECT_EQ(causeFor(pod), ExitCause::disrupted);
  pod.overBeforeDeletion = true;
  EXPECT_EQ(causeFor(pod), ExitCause::exited);

  pod.overBeforeDeletion = false;
  pod.deletedAt = kEnd + 60 * kSecond;
  EXPECT_EQ(causeFor(pod), ExitCause::exited);
}

TEST(PodOutcome, AStopIsReadFromThePodAfterARestart) {
  PodView pod = podThatEnded(143);
  pod.deletedAt = kEnd;
  for (const auto& [reason, cause] : {std::pair(Reason::paused, ExitCause::stopped),
                                      {Reason::timeLimit, ExitCause::timeLimit},
                                      {Reason::outraced, ExitCause::disrupted},
                                      {Reason::completed, ExitCause::exited}}) {
    pod.stop = reason;
    EXPECT_EQ(causeFor(pod), cause) << nameOf(reason);
  }
}

TEST(PodOutcome, TheClustersFaultsAreToldFromTheJobs) {
  EXPECT_EQ(causeFor(podThatEnded(137, "ContainerStatusUnknown")), ExitCause::lost);
  EXPECT_EQ(causeFor(podThatEnded(0, "OOMKilled")), ExitCause::exited);

  PodView evicted = podThatEnded(137);
  evicted.reason = "Evicted";
  evicted.message = "Usage of EmptyDir volume \"rota-shm\" exceeds the limit \"1Gi\".";
  EXPECT_EQ(causeFor(evicted), ExitCause::signaled);
  evicted.disruption = "TerminationByKubelet";
  EXPECT_EQ(causeFor(evicted), ExitCause::disrupted);

  const PodView orphaned{
      .node = "n1", .over = true, .deletedAt = kEnd, .disruption = "DeletionByPodGC"};
  EXPECT_EQ(causeFor(orphaned), ExitCause::lost);
  EXPECT_EQ(causeFor({.over = true, .reason = "UnexpectedAdmissionError"}), ExitCause::outraced);
  EXPECT_EQ(causeFor({.over = true, .reason = "SysctlForbidden"}), ExitCause::startFailed);
}

TEST(PodOutcome, ALateStartFailsAJobOnlyForItsOwnFault) {
  for (const PodWait& wait : {PodWait{"InvalidImageName", ""},
                              {"CreateContainerConfigError", "secret not found"},
                              {"Forbidden", "violates PodSecurity"}}) {
    EXPECT_EQ(exitOfLateStart(wait).cause, ExitCause::startFailed) << wait.reason;
  }
  for (const PodWait& wait : {PodWait{"Unschedulable", "Insufficient cpu"},
                              {"Forbidden", "exceeded quota: team"},
                              {"InternalError", "failed calling webhook"}}) {
    EXPECT_EQ(exitOfLateStart(wait).cause, ExitCause::stopped) << wait.reason;
  }
}

TEST(PodOutcome, ARebootOutweighsTheStopForAPeersFailure) {
  for (const auto& [reason, cause] :
       {std::pair("Unknown", ExitCause::lost), {"Error", ExitCause::stopped}}) {
    PodView pod = podThatEnded(255, reason);
    pod.stop = Reason::peerFailed;
    EXPECT_EQ(causeFor(pod), cause) << reason;
  }
}

TEST(PodOutcome, AFailedInitContainerGivesItsMessageButNeverItsOutput) {
  const auto messageUnder = [](const std::string& policy) {
    const auto pod = JsonView::parse(concat(
        R"({"spec": {"initContainers": [{"name": "prepare", "terminationMessagePolicy": ")", policy,
        R"("}]}, "status": {"phase": "Failed", "initContainerStatuses": [{"name": "prepare",
        "state": {"terminated": {"exitCode": 3, "message": "no data\n",
                                 "startedAt": "2026-01-02T03:04:05Z"}}}]}})"));
    const Exit exit = exitOfPod(readPodView(JsonView(*pod)), std::nullopt);
    EXPECT_EQ(exit.cause, ExitCause::startFailed);
    return exit.message;
  };
  EXPECT_EQ(messageUnder("File"), "its init container prepare failed: no data");
  EXPECT_EQ(messageUnder("FallbackToLogsOnError"), "its init container prepare failed");
}

}  // namespace
}  // namespace rota::kube
