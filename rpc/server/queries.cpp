#include "rpc/server/queries.h"

#include <algorithm>

#include "core/describe.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/questions.h"
#include "core/task_ranges.h"
#include "core/wording.h"

namespace rota {
namespace {

// These bound how long one call holds up the loop, and how large its reply is.
constexpr std::uint32_t kMostListed = 1000;
constexpr std::size_t kMostScanned = 20'000;
constexpr JobId kMostLookedUp = 2000;
constexpr std::size_t kMostEvents = 1000;
constexpr std::size_t kMostEventBytes = std::size_t{128} * 1024;

/// The task's gang in this run of the job. One that was never placed has no pods.
Gang gangOfTask(const Engine& engine, const Job& job, TaskId task) {
  if (const Gang* gang = findGang(job, task)) {
    return *gang;
  }
  const auto archived =
      contains(job.waitingTasks, task) ? std::nullopt : engine.archive().task(job.id, task);
  return archived.value_or(Gang{.task = task});
}

/// Retention and restores leave long runs of ids without a job.
JobId endOfGap(const Engine& engine, JobId missing) {
  JobId next = engine.archive().next(missing).value_or(engine.state().cluster.lastJob + 1);
  engine.state().jobs.scan(missing, [&next](const Job& job) {
    next = std::min(next, job.id);
    return false;
  });
  return next - 1;
}

/// Calls `answer` with the job and, if the request names a task of an array, its gang.
template <typename Reply, typename Answer>
Reply answerAbout(const Engine& engine, const JobRequest& request, Answer answer) {
  const FoundJob job = engine.find(request.job);
  if (auto refusal = job ? refuseTask(*job, request.task) : noSuchJob(request.job)) {
    return {.refusal = std::move(refusal)};
  }
  if (!request.task || !specOf(*job).array) {
    return answer(*job, nullptr);
  }
  const Gang gang = gangOfTask(engine, *job, *request.task);
  return answer(*job, &gang);
}

}  // namespace

ListReply listJobs(const Engine& engine, const ListRequest& request) {
  const auto state = jobStateNamed(request.state);
  if (!state && !request.state.empty()) {
    return {.refusal = noSuchState(request.state)};
  }
  ListReply reply;
  const std::uint32_t limit = std::clamp(request.limit, 1U, kMostListed);
  const auto consider = [&](const Job& job) {
    if ((!state || job.state == state) &&
        (request.owner.empty() || job.submission->owner == request.owner) &&
        (request.queue.empty() || specOf(job).queue == request.queue)) {
      reply.jobs.push_back(summaryOf(job));
    }
  };
  const JobId lastJob = engine.state().cluster.lastJob;
  JobId seen = std::min(request.after, lastJob);
  if (state ? hasEnded(*state) : request.all) {
    for (JobId count = 0; count < kMostLookedUp && seen < lastJob && reply.jobs.size() < limit;
         ++count) {
      if (const FoundJob job = engine.find(++seen)) {
        consider(*job);
      } else {
        seen = endOfGap(engine, seen);
      }
    }
  } else {
    std::size_t scanned = 0;
    engine.state().jobs.scan(std::exchange(seen, lastJob), [&](const Job& job) {
      consider(job);
      const bool full = ++scanned == kMostScanned || reply.jobs.size() == limit;
      seen = full ? job.id : lastJob;
      return !full;
    });
  }
  if (seen < lastJob) {
    reply.next = seen;
  }
  return reply;
}

ShowReply showJob(const Engine& engine, const JobRequest& request) {
  return answerAbout<ShowReply>(engine, request, [&](const Job& job, const Gang* task) {
    const State& state = engine.state();
    return ShowReply{task == nullptr ? statusOf(state, job) : statusOf(state, job, task),
                     state.cluster.position};
  });
}

WhyReply explainJob(const Engine& engine, const JobRequest& request) {
  return answerAbout<WhyReply>(engine, request, [&](const Job& job, const Gang* task) {
    return WhyReply{explain(engine.state(), job, task, engine.logClock())};
  });
}

WatchReply readEvents(const Engine& engine, const WatchRequest& request) {
  const Cluster& cluster = engine.state().cluster;
  if (request.job && (*request.job == 0 || *request.job > cluster.lastJob)) {
    return {.refusal = noSuchJob(*request.job)};
  }
  if (request.after > cluster.position) {
    return {.refusal = Refusal{RefusalKind::notFound,
                               concat("position ", request.after, " is past the log's end, at ",
                                      cluster.position)}};
  }
  WatchReply reply{.position = std::max(request.after, engine.syncedPosition())};
  std::size_t bytes = 0;
  engine.history().scanEvents(request.after, request.job, [&](Event&& event) {
    bytes += event.pack().size();
    const bool full = bytes >= kMostEventBytes || reply.events.size() + 1 == kMostEvents;
    reply.position = full ? event.position : std::max(reply.position, event.position);
    reply.events.push_back(std::move(event));
    return !full;
  });
  reply.start = engine.history().start();
  if (request.job && reply.events.empty() && !engine.find(*request.job)) {
    return {.refusal = noSuchJob(*request.job)};
  }
  return reply;
}

AccessReply accessTo(const Engine& engine, const Caller& caller, JobId id) {
  const FoundJob job = engine.find(id);
  if (auto refusal = job ? refuseStranger(caller, *job, "open its endpoints") : noSuchJob(id)) {
    return {.refusal = std::move(refusal)};
  }
  const auto keys = engine.keysOf(id);
  if (!keys) {
    return {.refusal = Refusal{
                RefusalKind::wrongState,
                concat("job ", id, hasEnded(job->state) ? " has ended" : " has no endpoint")}};
  }
  return {job->submission->owner, keys->userKey, keys->hostPublicKey, keys->token};
}

SecretsReply secretsOf(const State& state, const Caller& caller) {
  SecretsReply reply;
  for (const auto& [reference, secret] : state.cluster.secrets) {
    if (secret.owner == caller.user || (secret.owner.empty() && caller.admin)) {
      reply.secrets.push_back(secret);
    }
  }
  return reply;
}

}  // namespace rota
