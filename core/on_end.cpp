#include "core/on_end.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr Micros kOnEndLimit = 600 * kSecond;

bool hasHost(const Cluster& cluster) {
  return std::ranges::any_of(cluster.nodes, [](const auto& entry) {
    return !entry.second.info.kubernetes && entry.second.state != NodeState::lost;
  });
}

}  // namespace

void submitOnEnd(Transaction& txn, JobId id, const Submission& job, const JobEnded& ended) {
  if (job.onEndOf) {
    return;
  }
  for (const auto* command : {&job.spec.onEnd, &txn.state().queue(job.spec.queue).rules.onEnd}) {
    if (command->empty()) {
      continue;
    }
    // It must run also if the job's directory is gone.
    std::vector<std::string> argv{"/bin/sh", "-c", R"(cd "$0"; exec "$@")", job.directory};
    argv.insert(argv.end(), command->begin(), command->end());
    Submission next{
        .owner = job.owner,
        .spec =
            {.name = concat("on-end-", id),
             .queue = job.spec.queue,
             .priority = kMaxPriority,
             .timeLimit = kOnEndLimit,
             .roles = {{.name = "on-end", .command = std::move(argv), .resources = Resources()}}},
        .directory = "/",
        .inheritedSecret = job.inheritedSecret,
        .givenSecret = job.givenSecret,
        .onEndOf = Shared(EndedJob{id, job.spec.name, ended.state, ended.reason, ended.exitCode})};
    if (hasImage(job.spec) && (command == &job.spec.onEnd || !hasHost(txn.state().cluster))) {
      Role& role = next.spec.roles.front();
      role.image = leadRole(job.spec).image;
      role.command = *command;
      const KubernetesOptions& options = kubernetesOf(job.spec);
      next.spec.kubernetes.edit() = {.runAsUser = options.runAsUser,
                                     .pullSecrets = options.pullSecrets,
                                     .tolerations = options.tolerations};
    }
    txn.emit(txn.state().cluster.lastJob + 1, JobSubmitted{Shared(std::move(next))});
  }
}

}  // namespace rota
