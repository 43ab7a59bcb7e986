#include "rpc/server/queries.h"

#include <algorithm>

#include "core/describe.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/permissions.h"
#include "core/questions.h"
#include "core/task_ranges.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

// These bound how long one call holds up the loop, and how large its reply is.
constexpr std::size_t kMostEvents = 1000;
constexpr std::size_t kMostEventBytes = std::size_t{128} * 1024;
constexpr std::size_t kMostHolders = 5000;

/// The task's gang in this run of the job. One that was never placed has no pods.
Gang gangOfTask(const View& view, const Job& job, TaskId task) {
  if (const Gang* gang = findGang(job, task)) {
    return *gang;
  }
  const auto ended = contains(job.waitingTasks, task) ? std::nullopt : view.endedTask(job, task);
  return ended.value_or(Gang{.task = task});
}

/// Calls `answer` with the job and, if the request names a task of an array, its gang.
template <typename Reply, typename Answer>
Reply answerAbout(const View& view, const JobRequest& request, Answer answer) {
  const Job* job = view.state().jobs.find(request.job);
  const Shared<Job> ended = job == nullptr ? view.endedJob(request.job) : Shared<Job>();
  job = ended ? &*ended : job;
  if (job == nullptr) {
    return {.refusal = noSuchJob(request.job)};
  }
  if (auto refusal = refuseTask(*job, request.task)) {
    return {.refusal = std::move(refusal)};
  }
  if (!request.task || !specOf(*job).array) {
    return answer(*job, nullptr);
  }
  const Gang gang = gangOfTask(view, *job, *request.task);
  return answer(*job, &gang);
}

/// False once the reply is full. A pool's workers hold nothing themselves.
bool addHolder(HoldersReply& reply, const Job& job, const AttemptKey& key, const Pod& pod) {
  reply.more = reply.holders.size() == kMostHolders;
  if (!reply.more && !isPool(job)) {
    reply.holders.push_back({key, specOf(job).name, job.submission->owner, specOf(job).queue,
                             pod.booking.node, pod.booking.resources, pod.booking.gpus,
                             pod.startedAt});
  }
  return !reply.more;
}

HoldersReply holdersOfJob(const Job& job, const std::set<std::string>& nodes) {
  HoldersReply reply;
  for (const auto& [task, gang] : job.gangs) {
    for (const Pod& pod : gang.pods) {
      if (holdsBookings(gang) && isLive(pod) &&
          (nodes.empty() || nodes.contains(pod.booking.node))) {
        addHolder(reply, job, keyOf(job.id, gang, pod), pod);
      }
    }
  }
  std::ranges::stable_sort(reply.holders, {}, &Holder::node);
  return reply;
}

}  // namespace

ShowReply showJob(const View& view, const JobRequest& request) {
  return answerAbout<ShowReply>(view, request, [&](const Job& job, const Gang* task) {
    const State& state = view.state();
    return ShowReply{task == nullptr ? statusOf(state, job) : statusOf(state, job, task),
                     state.cluster.position};
  });
}

WhyReply explainJob(const View& view, const JobRequest& request) {
  return answerAbout<WhyReply>(view, request, [&](const Job& job, const Gang* task) {
    return WhyReply{explain(view.state(), job, task, view.logClock())};
  });
}

AllowedReply allowedTo(const View& view, const Caller& caller, const JobRequest& request) {
  return answerAbout<AllowedReply>(view, request, [&](const Job& job, const Gang* /*task*/) {
    const Queue& queue = view.state().queue(specOf(job).queue);
    AllowedReply reply{.highestPriority = highestPriorityFor(caller, queue)};
    for (const JobAction action : kAllJobActions) {
      if (!refuseAction(caller, queue, job, action)) {
        reply.actions.emplace_back(action == JobAction::setPriority ? "priority" : nameOf(action));
      }
    }
    if (!refuseScaling(caller, queue, job)) {
      reply.actions.emplace_back("scale");
    }
    if (!refuseStranger(caller, job, "")) {
      reply.actions.emplace_back("read");
    }
    return reply;
  });
}

HoldersReply holdersOf(const State& state, const HoldersRequest& request) {
  const std::set<std::string> nodes(request.nodes.begin(), request.nodes.end());
  if (request.job) {
    const Job* job = state.jobs.find(*request.job);
    return job == nullptr ? HoldersReply() : holdersOfJob(*job, nodes);
  }
  HoldersReply reply;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (!nodes.empty() && !nodes.contains(name)) {
      continue;
    }
    for (const AttemptKey& key : state.index.capacity.room(name).attempts) {
      const Job& job = state.job(key.job);
      if (!addHolder(reply, job, key, *findLivePod(job, key))) {
        return reply;
      }
    }
  }
  return reply;
}

WatchReply pageOfEvents(const History& history, const WatchRequest& request, Position end) {
  WatchReply reply{.position = std::max(request.after, end)};
  std::size_t bytes = 0;
  history.scanEvents(request.after, request.job, [&](Event&& event) {
    if (event.position > end) {
      return false;
    }
    bytes += event.pack().size();
    const bool full = bytes >= kMostEventBytes || reply.events.size() + 1 == kMostEvents;
    reply.position = full ? event.position : reply.position;
    reply.events.push_back(std::move(event));
    return !full;
  });
  reply.start = history.start();
  return reply;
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
  WatchReply reply = pageOfEvents(engine.history(), request, engine.syncedPosition());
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
