// The broker's side of a Python client.

#include <algorithm>

#include "core/explain.h"
#include "core/pod_status.h"
#include "core/wording.h"
#include "core/workers.h"
#include "rpc/server/calls/broker.h"
#include "rpc/server/calls/last_words.h"
#include "rpc/server/promises.h"

namespace rota::calls {
namespace {

constexpr std::size_t kLongestClientName = 64;
constexpr std::size_t kLongestRefusal = 1000;
constexpr std::size_t kLongestFields = std::size_t{64} << 10U;
constexpr std::size_t kMostWaitingCalls = 65'536;
constexpr std::size_t kMostWaitingBytes = 4 * kMaxPayload;
constexpr std::size_t kMostCallersPerUser = 256;

// Their workers book nothing, so no quota bounds them.
constexpr std::ptrdiff_t kMostPrestartedPools = 8;

std::optional<Refusal> refuseAnotherPool(const State& state, const std::string& user, JobId calls) {
  const Job* job = state.jobs.find(calls);
  const JobId own = job != nullptr && isCalls(*job) ? job->submission->calls->pool : 0;
  const auto others = std::ranges::count_if(state.index.pools, [&](const auto& entry) {
    const Submission& pool = *state.job(entry.second).submission;
    return entry.second != own && pool.owner == user && !pool.pool->prestarted.empty();
  });
  if (others < kMostPrestartedPools) {
    return std::nullopt;
  }
  return Refusal{RefusalKind::unavailable,
                 concat(user, " has ", others, " prestarted pools, which is the limit"),
                 "`rota list` shows them as `workers`, and `rota kill` ends one."};
}

}  // namespace

void Broker::handle(Peer& peer, const CallerHello& hello) {
  const std::string& user = peer.identity.caller.user;
  if (peer.identity.pool || hello.client.empty() || hello.client.size() > kLongestClientName) {
    refuse(peer, "it is a worker, or its name is not 1 to 64 bytes");
    return;
  }
  if (callersByUser_[user] >= kMostCallersPerUser) {
    peer.isDone = true;
    peer.link.send(
        {BrokerAnswer{.refusal = Refusal{RefusalKind::unavailable,
                                         concat(user, " has ", kMostCallersPerUser,
                                                " executors open, which is the limit")}}});
    return;
  }
  ++callersByUser_[user];
  peer.client = hello.client;
  const ClientId client{user, peer.client};
  engine_.attach(client);
  // The client has noticed a broken connection before this side has.
  if (Peer* earlier = peerOf(client)) {
    forgetCaller(*earlier);
    earlier->isDone = true;
    earlier->link.abort();
  }
  callers_[client] = &peer;
  peer.link.drained = [this, &peer] {
    for (const JobId job : peer.jobs) {
      dispatch(lanes_.at(job));
    }
  };
  peer.link.send({BrokerAnswer{}});
}

void Broker::forgetCaller(Peer& peer) {
  const ClientId client{peer.identity.caller.user, peer.client};
  if (peerOf(client) == &peer) {
    callers_.erase(client);
  }
  for (const JobId job : std::exchange(peer.jobs, {})) {
    Lane& lane = lanes_.at(job);
    withdraw(lane, [&peer](const Waiting& each) { return each.caller == &peer; });
    for (const auto& [call, worker] : lane.running) {
      if (worker->caller == &peer) {
        worker->caller = nullptr;
      }
    }
    dispatch(lane);
  }
}

void Broker::withdraw(Lane& lane, const std::function<bool(const Waiting&)>& test) {
  std::erase_if(lane.waiting, [&test](const Waiting& each) {
    if (!test(each)) {
      return false;
    }
    --each.caller->waitingCalls;
    each.caller->waitingBytes -= each.call.payload.size();
    return true;
  });
}

void Broker::answer(const Peer& peer, BrokerAnswer reply) {
  // It may quote a name of any length.
  if (reply.refusal && reply.refusal->message.size() > kLongestRefusal) {
    reply.refusal->message = reply.refusal->message.substr(0, kLongestRefusal) + "...";
  }
  engine_.afterSync(
      [this, client = ClientId{peer.identity.caller.user, peer.client}, reply = std::move(reply)] {
        if (Peer* caller = peerOf(client)) {
          caller->link.send({reply});
        }
      });
}

JobResult Broker::openCalls(const Peer& peer, const OpenCalls& open) {
  const Caller& caller = peer.identity.caller;
  if (!peer.identity.maySubmit) {
    return {0, Refusal{RefusalKind::forbidden,
                       concat("this controller has no root, so it cannot run workers as ",
                              caller.user)}};
  }
  if (open.fields.size() > kLongestFields || open.calls.actor.size() > kMaxPayload ||
      open.calls.pool.setup.size() > kMaxPayload) {
    return {0, Refusal{RefusalKind::invalid, "the request is too large"}};
  }
  JobFileReply read = options_.readJob({.fields = open.fields}, caller.user);
  if (read.refusal) {
    return {0, std::move(read.refusal)};
  }
  return engine_.openCalls(caller, read.spec, open.calls, peer.client,
                           options_.issueCredential(caller.user));
}

void Broker::handle(Peer& peer, const OpenCalls& open) {
  JobResult opened = openCalls(peer, open);
  answer(peer, {open.request, opened.id, {}, std::move(opened.refusal)});
}

void Broker::handle(Peer& peer, const FindActor& find) {
  BrokerAnswer reply{find.request};
  if (const auto job = findActor(state_, peer.identity.caller.user, find.name)) {
    reply.job = *job;
  } else {
    reply.refusal = {RefusalKind::notFound, concat("you have no actor named \"", find.name, "\""),
                     "`rota list` shows those that there are."};
  }
  answer(peer, std::move(reply));
}

void Broker::handle(Peer& peer, const CloseCalls& close) {
  const Job* job = state_.jobs.find(close.job);
  if (job != nullptr && isCalls(*job) && job->submission->owner == peer.identity.caller.user) {
    // So that the workers which run no call are not stopped with the job.
    Staffing staffing{.wanted = {{close.job, 0}}};
    for (const Worker* worker : lanes_[close.job].workers) {
      if (!worker->call && !worker->unheard && !isActor(*job)) {
        staffing.releases.push_back(worker->booking.value());
      }
    }
    engine_.staff(staffing);
    engine_.closeCalls(close.job);
  }
  answer(peer, {close.request, close.job});
}

void Broker::handle(Peer& peer, const Prestart& prestart) {
  if (auto refusal = refuseAnotherPool(state_, peer.identity.caller.user, prestart.job)) {
    answer(peer, {.request = prestart.request, .refusal = std::move(refusal)});
    return;
  }
  answer(peer, {.request = prestart.request,
                .refusal = engine_.prestart(
                    peer.identity.caller, prestart.job,
                    prestart.everywhere ? std::nullopt : std::optional(prestart.nodes))});
}

void Broker::handle(Peer& peer, Call&& call) {
  const JobId id = call.job;
  const Job* job = state_.jobs.find(id);
  if (job == nullptr) {
    tellEnd({peer.identity.caller.user, peer.client}, id);
    return;
  }
  if (!isCalls(*job) || job->submission->owner != peer.identity.caller.user) {
    refuse(peer, "a call to a job that takes none of its user's");
    return;
  }
  if (call.payload.size() > kMaxPayload || peer.waitingCalls >= kMostWaitingCalls ||
      peer.waitingBytes + call.payload.size() > kMostWaitingBytes) {
    refuse(peer, "more calls than a connection may have waiting");
    return;
  }
  peer.jobs.insert(id);
  Lane& lane = lanes_[id];
  const CallId known{peer.client, call.number};
  if (auto result = lane.unclaimed.extract(known)) {
    peer.link.send({CallResult{call.number, std::move(result.mapped())}});
  } else if (const auto running = lane.running.find(known); running != lane.running.end()) {
    running->second->caller = &peer;
  } else {
    ++peer.waitingCalls;
    peer.waitingBytes += call.payload.size();
    mostHeldBytes_ =
        std::max(mostHeldBytes_, peer.waitingBytes + peer.waitingCalls * sizeof(Waiting));
    const auto place = call.urgent ? lane.waiting.begin() : lane.waiting.end();
    lane.waiting.insert(place, Waiting{&peer, std::move(call)});
    dispatch(lane);
    askForMore(id, lane);
  }
}

void Broker::handle(Peer& peer, const CancelCalls& cancel) {
  const std::set<std::uint64_t> numbers(cancel.numbers.begin(), cancel.numbers.end());
  BrokerAnswer reply{cancel.request};
  for (const JobId job : peer.jobs) {
    withdraw(lanes_.at(job), [&](const Waiting& each) {
      const bool isMeant = each.caller == &peer && numbers.contains(each.call.number);
      if (isMeant) {
        reply.cancelled.push_back(each.call.number);
      }
      return isMeant;
    });
  }
  peer.link.send({std::move(reply)});
}

void Broker::tellEnd(const ClientId& client, JobId id) {
  kj::Promise<std::string> message = noSuchJob(id).message;
  if (const FoundJob job = engine_.find(id); job && job->submission->owner == client.first) {
    std::string text =
        concat("job ", id, " is ", nameOf(job->state), ": ", explainBriefly(state_, *job).message);
    message = job->state == JobState::failed && job->failure
                  ? withLastWords(engine_, std::move(text), statusOf(*job->failure))
                  : std::move(text);
  }
  tasks_.add(message.then([this, client, id](std::string text) {
    engine_.afterSync([this, client, id, text = std::move(text)] {
      if (Peer* caller = peerOf(client)) {
        caller->link.send({CallsEnded{id, text}});
      }
    });
  }));
}

void Broker::endLane(JobId job) {
  const auto lane = lanes_.find(job);
  if (lane == lanes_.end()) {
    return;
  }
  withdraw(lane->second, [](const Waiting& /*each*/) { return true; });
  for (const auto& [client, peer] : callers_) {
    if (peer->jobs.erase(job) > 0) {
      tellEnd(client, job);
    }
  }
  while (!lane->second.workers.empty()) {
    unbook(**lane->second.workers.begin());
  }
  lanes_.erase(lane);
}

}  // namespace rota::calls
