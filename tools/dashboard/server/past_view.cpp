#include "tools/dashboard/server/past_view.h"

#include "tools/replay/past.h"

namespace rota::dashboard {

Shared<Job> PastView::endedJob(JobId id) const {
  auto job = id <= state_.cluster.lastJob ? source_.archivedJob(id) : std::nullopt;
  if (!job) {
    return {};
  }
  // The archive has its last run. Only if that began later must the earlier one be replayed.
  return Shared(job->age <= state_.cluster.position ? std::move(*job) : jobAt(source_, state_, id));
}

std::optional<JobId> PastView::nextEnded(JobId after) const {
  std::optional<JobId> next;
  source_.scanArchive(after, [&next](const Job& job) {
    next = job.id;
    return false;
  });
  return next;
}

std::optional<Gang> PastView::endedTask(const Job& job, TaskId task) const {
  return gangAt(source_, state_, job, task);
}

}  // namespace rota::dashboard
