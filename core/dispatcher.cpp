#include "core/dispatcher.h"

#include "core/gang_launch.h"
#include "core/invariant.h"
#include "core/job.h"
#include "core/wording.h"

namespace rota {
namespace {

template <typename Record>
Record readSecret(const Log& log, JobId job, const std::string& reference) {
  if (reference.empty()) {
    return {};
  }
  const auto content = log.secret(reference);
  if (!content) {
    throw Corruption(concat("the store is damaged: the environment of job ", job, " is missing"));
  }
  return Record::unpack(*content);
}

}  // namespace

Launcher* Dispatcher::launcherOf(const std::string& node) const {
  const auto found = launchers_.find(node);
  return found == launchers_.end() ? nullptr : found->second;
}

Launcher* Dispatcher::launcherOf(const Pod& pod, const std::string& node) const {
  return node.empty() || node == pod.booking.node ? launcherOf(pod.booking.node) : nullptr;
}

const Gang* Dispatcher::gangIn(const Run& run, GangPhase phase) const {
  const Job* job = state_.jobs.find(run.job);
  const Gang* gang = job == nullptr ? nullptr : findGang(*job, run.task);
  return gang != nullptr && gang->attempt == run.attempt && gang->phase == phase ? gang : nullptr;
}

void Dispatcher::start(const Run& run, const std::string& node) const {
  const Gang* gang = gangIn(run, GangPhase::placed);
  if (gang == nullptr || gang->unstartedPods == 0) {
    return;
  }
  const Job& job = state_.job(run.job);
  const GangLaunch launch(state_, job, *gang,
                          readSecret<Inherited>(log_, job.id, job.submission->inheritedSecret),
                          readSecret<GivenEnvironment>(log_, job.id, job.submission->givenSecret));
  for (std::uint32_t rank = 0; rank < gang->pods.size(); ++rank) {
    const Pod& pod = gang->pods[rank];
    Launcher* launcher = launcherOf(pod, node);
    if (launcher != nullptr && pod.state == PodState::starting) {
      launcher->start(launch.ofPod(rank));
    }
  }
}

void Dispatcher::stop(const Run& run, const std::string& node) const {
  const Gang* gang = gangIn(run, GangPhase::stopping);
  if (gang == nullptr) {
    return;
  }
  for (const Pod& pod : gang->pods) {
    Launcher* launcher = launcherOf(pod, node);
    if (launcher != nullptr && isLive(pod)) {
      launcher->stop(keyOf(run.job, *gang, pod), gang->stopReason);
    }
  }
}

}  // namespace rota
