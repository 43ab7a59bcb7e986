// Connections, and the pairing of calls with workers.

#include "rpc/server/calls/broker.h"

#include <spdlog/spdlog.h>

#include "core/workers.h"
#include "rpc/server/promises.h"

namespace rota::calls {
namespace {

/// After a restart, how long a job's calls wait for its workers to say which of them they run.
constexpr Micros kPatience = 10 * kSecond;

template <typename Message>
constexpr bool kIsWorkers =
    std::is_same_v<Message, SetupDone> || std::is_same_v<Message, CallResult>;

template <typename Message>
constexpr bool kIsHello =
    std::is_same_v<Message, CallerHello> || std::is_same_v<Message, WorkerHello>;

}  // namespace

Broker::Broker(uv_loop_t* loop, Engine& engine, Options options)
    : engine_(engine),
      state_(engine.state()),
      options_(std::move(options)),
      patientUntil_(engine.logClock() + kPatience),
      ticker_(loop, [this] { tick(); }) {
  adoptWorkers();
  engine.observe(std::bind_front(&Broker::observe, this));
  staffSoon();
}

kj::Promise<void> Broker::serve(SocketStream& socket, kj::AsyncIoStream& stream,
                                Identity identity) {
  auto owned = kj::heap<Peer>(socket, stream, std::move(identity));
  Peer& peer = *owned;
  return peer.link.read([this, &peer](ToBroker&& message) { receive(peer, std::move(message)); })
      .then([this, &peer] { runCommand([&] { leave(peer); }); })
      .attach(std::move(owned));
}

void Broker::receive(Peer& peer, ToBroker&& message) {
  if (peer.isDone) {
    return;
  }
  const auto take = [&]<typename Message>(Message&& body) {
    if constexpr (std::is_same_v<Message, std::monostate>) {
      refuse(peer, "a message that this controller does not know");
    } else if (kIsHello<Message>     ? peer.client.empty() && peer.worker == nullptr
               : kIsWorkers<Message> ? peer.worker != nullptr
                                     : !peer.client.empty()) {
      handle(peer, std::forward<Message>(body));
    } else {
      refuse(peer, "a message out of turn");
    }
  };
  std::visit(take, std::move(message).body);
}

void Broker::refuse(Peer& peer, std::string_view cause) {
  spdlog::warn("closed a Python connection of {}: {}", peer.identity.caller.user, cause);
  peer.isDone = true;
  peer.link.abort();
}

void Broker::leave(Peer& peer) {
  if (Worker* worker = peer.worker) {
    worker->peer = nullptr;
    worker->since = engine_.logClock();
  } else if (!peer.client.empty()) {
    forgetCaller(peer);
    const ClientId client{peer.identity.caller.user, peer.client};
    --callersByUser_[client.first];
    if (peer.link.fellSilent()) {
      engine_.loseContact(client);
    } else {
      engine_.detach(client);
    }
  }
}

bool Broker::isFree(const Worker& worker) const {
  return worker.peer != nullptr && worker.ready && !worker.call && !worker.yields &&
         worker.booking && goesOn(state_, *worker.booking);
}

void Broker::dispatch(Lane& lane) {
  if (lane.unheard > 0 && engine_.logClock() < patientUntil_) {
    return;
  }
  // The one that was last at work goes first, so that those which are not needed fall idle.
  while (!lane.free.empty() && !lane.waiting.empty() &&
         !lane.waiting.front().caller->link.isCongested()) {
    Worker& worker = *lane.free.back();
    lane.free.pop_back();
    worker.isListed = false;
    if (!isFree(worker)) {
      continue;
    }
    auto [caller, call] = std::move(lane.waiting.front());
    lane.waiting.pop_front();
    --caller->waitingCalls;
    caller->waitingBytes -= call.payload.size();
    const CallId id{caller->client, call.number};
    worker.call = id;
    worker.caller = caller;
    worker.announced = false;
    worker.since = engine_.logClock();
    lane.running[id] = &worker;
    worker.peer->link.send({RunCall{id, std::move(call.payload)}});
  }
}

void Broker::finish(Worker& worker) {
  if (const auto call = std::exchange(worker.call, std::nullopt); call && worker.booking) {
    lanes_.at(worker.booking->job).running.erase(*call);
  }
  worker.caller = nullptr;
  worker.since = engine_.logClock();
}

Broker::Peer* Broker::peerOf(const ClientId& client) const {
  const auto found = callers_.find(client);
  return found == callers_.end() ? nullptr : found->second;
}

std::map<JobId, std::uint64_t> Broker::backlog() const {
  std::map<JobId, std::uint64_t> counts;
  for (const auto& [job, lane] : lanes_) {
    if (!lane.waiting.empty()) {
      counts[job] = lane.waiting.size();
    }
  }
  return counts;
}

void Broker::taskFailed(kj::Exception&& error) {
  spdlog::warn("could not tell a Python client why its calls failed: {}",
               error.getDescription().cStr());
}

}  // namespace rota::calls
