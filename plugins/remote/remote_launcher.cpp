#include "plugins/remote/remote_launcher.h"

#include <kj/debug.h>
#include <spdlog/spdlog.h>

#include "core/codec.h"
#include "core/config.h"
#include "core/wording.h"
#include "plugins/remote/remote_session.h"
#include "rpc/server/promises.h"

namespace rota::remote {
namespace {

constexpr std::size_t kLongestMessage = 1024;
constexpr std::size_t kLongestSignalName = 16;
constexpr std::int32_t kHighestExitCode = 255;
constexpr std::uint32_t kUnpacedPodsOfRole = 16;
constexpr Micros kYear9999 = 253'370'764'800 * kSecond;

/// A large gang's calls, all at once, would hold up the loop and fill every connection's buffers.
bool isPaced(const AttemptKey& key) { return key.index >= kUnpacedPodsOfRole; }

void cut(std::string& text, std::size_t most) { text.resize(std::min(text.size(), most)); }

Micros plausible(Micros time) { return std::clamp<Micros>(time, 1, kYear9999); }

void makePlausible(std::optional<Micros>& time) {
  if (time) {
    time = plausible(*time);
  }
}

void makePlausible(std::vector<EndpointReport>& endpoints) {
  for (EndpointReport& endpoint : endpoints) {
    cut(endpoint.problem, kLongestMessage);
  }
}

/// It goes into the log, and to users. A bad one is mended, since the attempt has ended anyway.
void makePlausible(Exit& exit) {
  if (std::ranges::count(kAllExitCauses, exit.cause) == 0 ||
      (exit.cause == ExitCause::exited && !exit.code) ||
      (exit.code && (*exit.code < 0 || *exit.code > kHighestExitCode))) {
    exit = {.cause = ExitCause::lost, .message = "its agent reported an exit that makes no sense"};
  }
  cut(exit.message, kLongestMessage);
  cut(exit.signal, kLongestSignalName);
  makePlausible(exit.startedAt);
  makePlausible(exit.endedAt);
}

/// So that no sum of them overflows.
void makePlausible(NodeSample& sample) {
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 48;
  for (PodSample& pod : sample.pods) {
    pod.cpuTime = std::max<Micros>(pod.cpuTime, 0);
    pod.memory = std::clamp<std::int64_t>(pod.memory, 0, kMostBytes);
  }
  for (GpuSample& gpu : sample.gpus) {
    gpu.busy = std::min(gpu.busy, 100U);
    gpu.memory = std::clamp<std::int64_t>(gpu.memory, 0, kMostBytes);
  }
}

}  // namespace

RemoteLauncher::Turn RemoteLauncher::connect(wire::Agent::Client agent,
                                             HostfileCompressor* compressor,
                                             std::function<void()> hangUp) {
  agent_ = std::move(agent);
  compressor_ = compressor;
  hangUp_ = std::move(hangUp);
  return ++turn_;
}

void RemoteLauncher::disconnect(Turn turn) {
  if (!hasTurn(turn)) {
    return;
  }
  agent_.reset();
  unsent_.clear();
  std::exchange(hangUp_, {})();
  if (std::exchange(reported_, false)) {
    runCommand([this] { engine_.nodeUnreachable(name_); });
    wakeWatchers();
  }
}

kj::Promise<bool> RemoteLauncher::probe() {
  return agent_->pingRequest().send().then([](auto&& /*reply*/) { return true; },
                                           [this, turn = turn_](kj::Exception&& error) {
                                             fail(turn, error);
                                             return false;
                                           });
}

/// The call may not have taken effect, and only a new connection's report can tell.
void RemoteLauncher::fail(Turn turn, const kj::Exception& error) {
  if (hasTurn(turn) && error.getType() != kj::Exception::Type::DISCONNECTED) {
    spdlog::warn("a call to node {} has failed; hanging up", name_);
  }
  disconnect(turn);
}

void RemoteLauncher::taskFailed(kj::Exception&& error) {
  spdlog::warn("cannot take an answer of node {}: {}", name_, error.getDescription().cStr());
}

template <typename Call>
void RemoteLauncher::send(Call call) {
  calls_.add(call.send().then([](auto&& /*reply*/) {},
                              [this, turn = turn_](kj::Exception&& error) { fail(turn, error); }));
}

/// For a method that an older agent lacks.
template <typename Call>
void RemoteLauncher::sendIfKnown(Call call, std::function<void()> unknown) {
  calls_.add(
      call.send().then([](auto&& /*reply*/) {},
                       [this, turn = turn_, unknown = std::move(unknown)](kj::Exception&& error) {
                         if (error.getType() != kj::Exception::Type::UNIMPLEMENTED) {
                           fail(turn, error);
                         } else if (hasTurn(turn)) {
                           runCommand(unknown);
                         }
                       }));
}

template <typename Method>
void RemoteLauncher::sendKey(Method method, const AttemptKey& key) {
  if (reported_) {
    auto call = (inOrder().*method)(capnp::MessageSize{32, 0});
    encode(key, call.initKey());
    send(std::move(call));
  }
}

const std::string* RemoteLauncher::nodeOf(const AttemptKey& key) const {
  if (const Pod* pod = engine_.state().livePod(key)) {
    return &pod->booking.node;
  }
  const UnknownPod* unknown = findUnknownPod(engine_.state().cluster, key);
  return unknown == nullptr ? nullptr : &unknown->node;
}

bool RemoteLauncher::isLiveHere(const AttemptKey& key) const {
  const std::string* node = nodeOf(key);
  return node != nullptr && *node == name_;
}

bool RemoteLauncher::isLiveElsewhere(const AttemptKey& key) const {
  const std::string* node = nodeOf(key);
  return node != nullptr && *node != name_;
}

std::optional<Refusal> RemoteLauncher::found(NodeReport report) {
  if (report.node.name != name_) {
    return Refusal{RefusalKind::forbidden,
                   concat("the credential of node ", name_, " can report on no other node")};
  }
  cut(report.node.healthProblem, kLongestMessage);
  cut(report.node.limitsProblem, kLongestMessage);
  if (const auto problem = problemWithNode(report.node)) {
    return Refusal{RefusalKind::invalid, concat("node ", name_, " cannot join: ", *problem)};
  }
  std::erase_if(report.attempts,
                [this](const FoundAttempt& attempt) { return isLiveElsewhere(attempt.key); });
  for (FoundAttempt& attempt : report.attempts) {
    makePlausible(attempt.startedAt);
    makePlausible(attempt.endpoints);
    if (attempt.exit) {
      makePlausible(*attempt.exit);
    }
  }
  const bool isFirst = !std::exchange(reported_, true);
  engine_.nodeFound(*this, report);
  if (isFirst) {
    wakeWatchers();
  }
  return std::nullopt;
}

void RemoteLauncher::started(const AttemptKey& key, Micros startedAt) {
  if (reported_ && isLiveHere(key)) {
    engine_.attemptStarted(key, plausible(startedAt));
  }
}

void RemoteLauncher::silent(const AttemptKey& key, bool silent) {
  if (reported_ && isLiveHere(key)) {
    engine_.attemptSilent(key, silent);
  }
}

void RemoteLauncher::endpointsChanged(const AttemptKey& key,
                                      std::vector<EndpointReport> endpoints) {
  if (reported_ && isLiveHere(key)) {
    makePlausible(endpoints);
    engine_.endpointsChanged(key, endpoints);
  }
}

void RemoteLauncher::ended(const AttemptKey& key, Exit exit) {
  // One that is live nowhere may be a stray that holds up this node's return.
  if (reported_ && !isLiveElsewhere(key)) {
    makePlausible(exit);
    engine_.attemptEnded(*this, key, exit);
  }
}

void RemoteLauncher::grown(const AttemptKey& key) {
  const auto found = watchers_.find(key);
  if (found == watchers_.end()) {
    return;
  }
  // Before the reads that follow, so that nothing falls between the two.
  sendKey(&wire::Agent::Client::watchRequest, key);
  for (const Watcher& watcher : std::set(found->second)) {
    if (const auto changed = *watcher) {
      changed();
    }
  }
}

void RemoteLauncher::wakeWatchers() {
  for (const auto& [key, watchers] : std::map(watchers_)) {
    grown(key);
  }
}

wire::Agent::Client& RemoteLauncher::inOrder() {
  while (!unsent_.empty()) {
    sendFirstUnsent();
  }
  return *agent_;
}

void RemoteLauncher::sendLater(std::function<void()> call) {
  unsent_.push_back(std::move(call));
  calls_.add(pacer_.turn().then([this] { sendFirstUnsent(); }));
}

void RemoteLauncher::sendFirstUnsent() {
  if (!unsent_.empty()) {
    unsent_.front()();
    unsent_.pop_front();
  }
}

void RemoteLauncher::sendStart(const Launch& launch) {
  auto call = agent_->startRequest();
  const std::string_view compressed =
      compressor_ != nullptr ? compressor_->compress(launch.hostfile) : "";
  if (compressed.empty()) {
    encode(launch, call.initLaunch());
  } else {
    Launch rest = launch;
    rest.hostfile = {};
    encode(rest, call.initLaunch());
    call.setCompressedHostfile(kj::arrayPtr(compressed.data(), compressed.size()).asBytes());
  }
  send(std::move(call));
}

void RemoteLauncher::sendStop(const AttemptKey& key, Reason reason) {
  auto call = agent_->stopRequest(capnp::MessageSize{32, 0});
  encode(key, call.initKey());
  call.setReason(static_cast<wire::Reason>(reason));
  send(std::move(call));
}

void RemoteLauncher::start(const Launch& launch) {
  if (reported_ && isPaced(launch.key)) {
    sendLater([this, launch = launch] { sendStart(launch); });
  } else if (reported_) {
    sendStart(launch);
  }
}

void RemoteLauncher::stop(const AttemptKey& key, Reason reason) {
  if (reported_ && (isPaced(key) || !unsent_.empty())) {
    sendLater([this, key, reason] { sendStop(key, reason); });
  } else if (reported_) {
    sendStop(key, reason);
  }
}

void RemoteLauncher::forget(const AttemptKey& key) {
  sendKey(&wire::Agent::Client::forgetRequest, key);
}

void RemoteLauncher::recover() {
  if (reported_) {
    send(inOrder().recoverRequest());
  }
}

void RemoteLauncher::serve(const PodAccess& access) {
  if (!reported_) {
    return;
  }
  auto call = inOrder().serveRequest();
  encode(access, call.initAccess());
  sendIfKnown(std::move(call), [this, key = access.key, wanted = access.endpoints] {
    std::vector<EndpointReport> reports;
    reports.reserve(wanted.size());
    for (const EndpointSpec& endpoint : wanted) {
      reports.push_back(
          {.name = endpoint.name,
           .problem = concat("the agent of node ", name_, " is too old for endpoints")});
    }
    endpointsChanged(key, std::move(reports));
  });
}

void RemoteLauncher::pruneOutput(const KeepLimit& limit) {
  if (reported_) {
    auto call = agent_->pruneOutputRequest();
    encode(limit, call.initLimit());
    sendIfKnown(std::move(call), [] {});
  }
}

void RemoteLauncher::survey(const std::vector<std::string>& hostPaths) {
  if (!reported_) {
    return;
  }
  auto call = agent_->surveyRequest();
  auto list = call.initHostPaths(hostPaths.size());
  for (unsigned index = 0; index < list.size(); ++index) {
    list.set(index, codec::asText(hostPaths[index]));
  }
  sendIfKnown(std::move(call), [] {});
}

std::unique_ptr<PodSession> RemoteLauncher::openSession(const SessionRequest& request) {
  if (!reported_) {
    return makeRemoteSession(KJ_EXCEPTION(DISCONNECTED, "no agent"), name_, calls_);
  }
  auto call = inOrder().openSessionRequest();
  encode(request, call.initRequest());
  // Not pipelined, so that a failure keeps its type.
  return makeRemoteSession(call.send().then([](auto&& reply) { return reply.getSession(); }), name_,
                           calls_);
}

void RemoteLauncher::readOutput(const OutputCursor& cursor, std::size_t limit,
                                std::function<void(OutputChunk)> done) {
  const OutputChunk nothing{.outOffset = cursor.outOffset,
                            .errOffset = cursor.errOffset,
                            .problem = concat("node ", name_, " cannot be reached")};
  if (!reported_) {
    done(nothing);
    return;
  }
  auto call = inOrder().readRequest();
  encode(cursor, call.initCursor());
  call.setLimit(limit);
  auto read = call.send().then([limit](auto&& reply) {
    OutputChunk chunk = decode(reply.getChunk());
    KJ_REQUIRE(chunk.out.size() <= limit && chunk.err.size() <= limit, "it sent too much");
    cut(chunk.problem, kLongestMessage);
    return chunk;
  });
  calls_.add(read.catch_([this, turn = turn_, nothing](kj::Exception&& error) {
                   fail(turn, error);
                   return OutputChunk(nothing);
                 })
                 .then(std::move(done)));
}

void RemoteLauncher::sample(const std::function<void(NodeSample)>& done) {
  if (!reported_) {
    done({});
    return;
  }
  auto taken = agent_->sampleRequest().send().then([](auto&& reply) {
    NodeSample sample = decode(reply.getSample());
    makePlausible(sample);
    return sample;
  });
  // The call changes nothing, so its failure, as with an older agent, is no cause to hang up.
  calls_.add(taken.catch_([](kj::Exception&& /*error*/) { return NodeSample(); })
                 .then([done](NodeSample sample) { done(std::move(sample)); }));
}

Subscription RemoteLauncher::watchOutput(const AttemptKey& key, std::function<void()> changed) {
  const auto watcher = std::make_shared<std::function<void()>>(std::move(changed));
  if (!watchers_.contains(key)) {
    sendKey(&wire::Agent::Client::watchRequest, key);
  }
  watchers_[key].insert(watcher);
  return {watcher.get(), [this, key, watcher](void* /*ended*/) {
            *watcher = nullptr;
            std::set<Watcher>& others = watchers_.at(key);
            others.erase(watcher);
            if (others.empty()) {
              watchers_.erase(key);
              sendKey(&wire::Agent::Client::unwatchRequest, key);
            }
          }};
}

}  // namespace rota::remote
