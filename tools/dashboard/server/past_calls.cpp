#include "tools/dashboard/server/past_calls.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/apply.h"
#include "core/describe.h"
#include "core/describe_cluster.h"
#include "core/replay.h"
#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "rpc/server/listing.h"
#include "rpc/server/queries.h"
#include "tools/dashboard/server/past_view.h"
#include "tools/dashboard/server/schema/dashboard.h"
#include "tools/replay/moment.h"

namespace rota::dashboard {
namespace {

constexpr std::ptrdiff_t kMostWaitingForOneUser = 32;
constexpr std::chrono::seconds kStateKept{30};

// Up to here, going on from the kept state is quicker than loading a snapshot.
constexpr Position kMostEventsAhead = 50'000;

using PastRead = std::function<std::string(const View&, const std::string& body)>;

const std::map<std::string, PastRead>& pastReads() {
  static const std::map<std::string, PastRead> reads{
      {"list",
       [](const View& view, const std::string& body) {
         return toJson(listJobs(view, fromJson<ListRequest>(body)));
       }},
      {"browse",
       [](const View& view, const std::string& body) {
         return toJson(browseJobs(view, fromJson<BrowseRequest>(body)));
       }},
      {"show",
       [](const View& view, const std::string& body) {
         return toJson(showJob(view, fromJson<JobRequest>(body)));
       }},
      {"why",
       [](const View& view, const std::string& body) {
         return toJson(explainJob(view, fromJson<JobRequest>(body)));
       }},
      {"holders",
       [](const View& view, const std::string& body) {
         return toJson(holdersOf(view.state(), fromJson<HoldersRequest>(body)));
       }},
      {"nodes",
       [](const View& view, const std::string& /*body*/) {
         return toJson(NodesReply{nodesOf(view.state())});
       }},
      {"queues",
       [](const View& view, const std::string& /*body*/) {
         const State& state = view.state();
         return toJson(QueuesReply{queuesOf(state), usageOf(state, state.cluster.time)});
       }},
      {"demand", [](const View& view, const std::string& /*body*/) {
         return toJson(DemandReply{demandOf(view.state())});
       }}};
  return reads;
}

Position firstCommandOf(const Source& source) {
  return lastEventOfCommand(source, std::min(source.start() + 1, source.end()));
}

/// The end of the last command at or before the position, or else of the first.
Position commandAtOrBefore(const Source& source, Position position) {
  position = std::min(position, source.end());
  while (position > source.start() && eventAt(source, position).continued) {
    --position;
  }
  return position > source.start() ? position : firstCommandOf(source);
}

HistoryReply locate(const Source& source, const HistoryRequest& request) {
  const auto pointAt = [&source](Position position) {
    return LogPoint{position, eventAt(source, position).time};
  };
  HistoryReply reply{.first = pointAt(firstCommandOf(source)), .last = pointAt(source.end())};
  Position position = request.position.value_or(source.end());
  if (request.time) {
    position = *request.time < reply.first.time
                   ? 0
                   : positionAt(source, Moment{.earliest = *request.time, .latest = *request.time});
  }
  reply.at = pointAt(commandAtOrBefore(source, position));
  reply.previous = commandAtOrBefore(source, reply.at.position - 1);
  reply.next = lastEventOfCommand(source, std::min(reply.at.position + 1, source.end()));
  return reply;
}

HttpResponse refusedWith(RefusalKind kind, const std::string& message) {
  return {.type = kJsonType, .body = toJson(DoneReply{Refusal{kind, message}})};
}

}  // namespace

PastCalls::~PastCalls() {
  if (thread_.joinable()) {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    changed_.notify_one();
    thread_.join();
  }
}

void PastCalls::answer(ApiCall call, Position end) {
  const std::lock_guard lock(mutex_);
  const auto isTheirs = [&user = call.principal.caller.user](const Waiting& other) {
    return other.call.principal.caller.user == user;
  };
  if (std::ranges::count_if(waiting_, isTheirs) >= kMostWaitingForOneUser) {
    call.respond(tooManyCalls());
    return;
  }
  waiting_.push_back({std::move(call), end});
  if (!thread_.joinable()) {
    thread_ = std::thread([this] { run(); });
  }
  changed_.notify_one();
}

void PastCalls::run() {
  // On Linux this is one thread's priority.
  setpriority(PRIO_PROCESS, gettid(), live_ ? 10 : 0);
  const auto hasWork = [this] { return stopping_ || !waiting_.empty(); };
  for (;;) {
    std::unique_lock lock(mutex_);
    if (state_ && !changed_.wait_for(lock, kStateKept, hasWork)) {
      lock.unlock();
      state_.reset();
      malloc_trim(0);
      continue;
    }
    changed_.wait(lock, hasWork);
    if (stopping_) {
      return;
    }
    const Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    next.call.respond(responseTo(next.call, next.end));
  }
}

HttpResponse PastCalls::responseTo(const ApiCall& call, Position end) try {
  const Source source(history_, end);
  if (end <= source.start()) {
    return refusedWith(RefusalKind::notFound, "the log has no events");
  }
  if (call.method == "history") {
    HistoryReply reply = locate(source, fromJson<HistoryRequest>(call.body));
    reply.live = live_;
    return {.type = kJsonType, .body = toJson(reply)};
  }
  if (call.at > end || call.at.value_or(end) <= source.start()) {
    return refusedWith(RefusalKind::notFound,
                       concat("the log has positions ", source.start() + 1, " to ", end));
  }
  const Position position = commandAtOrBefore(source, call.at.value_or(end));
  if (call.method == "watch") {
    return {.type = kJsonType,
            .body = toJson(pageOfEvents(source, fromJson<WatchRequest>(call.body), position))};
  }
  const auto read = pastReads().find(call.method);
  if (read == pastReads().end()) {
    return {.status = 404, .body = concat("The past has no call ", inQuotes(call.method), ".\n")};
  }
  return {.type = kJsonType,
          .body = read->second(PastView(source, stateAt(source, position)), call.body)};
} catch (const std::invalid_argument& error) {
  return badRequest(error.what());
} catch (const std::exception& error) {
  // Damage, or retention that has overtaken the call.
  state_.reset();
  return refusedWith(RefusalKind::unavailable, error.what());
}

const State& PastCalls::stateAt(const Source& source, Position position) {
  const Position kept = state_ ? state_->cluster.position : 0;
  if (!state_ || kept > position || position - kept > kMostEventsAhead || kept < source.start()) {
    state_.reset();
    return state_.emplace(replay(source, position).state);
  }
  State& state = *state_;
  state.jobs.settle();
  if (kept < position) {
    source.scanEvents(kept, std::nullopt, [&](const Event& event) {
      Departures discarded;
      apply(state, event, discarded);
      state.jobs.settle();
      return event.position < position;
    });
  }
  return state;
}

}  // namespace rota::dashboard
