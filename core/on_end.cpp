#include "core/on_end.h"

#include "core/wording.h"

namespace rota {
namespace {

constexpr Micros kOnEndLimit = 600 * kSecond;

}  // namespace

void submitOnEnd(Transaction& txn, JobId id, const Submission& job, const JobEnded& ended) {
  if (job.onEndOf) {
    return;
  }
  for (const auto* command : {&job.spec.onEnd, &txn.state().queue(job.spec.queue).rules.onEnd}) {
    if (command->empty()) {
      continue;
    }
    Submission next{
        .owner = job.owner,
        .spec = {.name = concat("on-end-", id),
                 .queue = job.spec.queue,
                 .timeLimit = kOnEndLimit,
                 .directory = job.spec.directory,
                 .roles = {{.name = "on-end", .command = *command, .resources = Resources()}}},
        // The job may have failed for want of its directory.
        .directory = ended.reason == Reason::startFailed ? "/" : job.directory,
        .inheritedSecret = job.inheritedSecret,
        .givenSecret = job.givenSecret,
        .onEndOf = Shared(EndedJob{id, job.spec.name, ended.state, ended.reason, ended.exitCode})};
    txn.emit(txn.state().cluster.lastJob + 1, JobSubmitted{Shared(std::move(next))});
  }
}

}  // namespace rota
