#include "plugins/remote/agent.h"

#include <capnp/rpc-twoparty.h>
#include <spdlog/spdlog.h>

#include <random>

#include "core/wording.h"
#include "plugins/remote/launcher_server.h"
#include "plugins/remote/watchdog.h"
#include "rpc/server/promises.h"
#include "rpc/tls/stream.h"

namespace rota {
namespace {

using namespace std::chrono_literals;
using capnp::rpc::twoparty::Side;
using capnp::rpc::twoparty::VatId;

constexpr Timer::Duration kFirstPause = 20ms;
constexpr Timer::Duration kLongestPause = 1s;

// The heartbeat's limit is shorter, and notices first.
constexpr auto kKernelSilenceLimit = 30s;

// After a restart the controller has a line of handshakes, and to dial again is to go to its end.
constexpr int kSilenceLimitsOfHandshake = 4;

struct Rpc {
  explicit Rpc(kj::AsyncIoStream& stream)
      : network(stream, Side::CLIENT,
                {.traversalLimitInWords = std::numeric_limits<std::uint32_t>::max()}),
        system(capnp::makeRpcClient(network)),
        controller(bootstrap()) {}

  wire::Controller::Client bootstrap() {
    capnp::MallocMessageBuilder message;
    auto server = message.initRoot<VatId>();
    server.setSide(Side::SERVER);
    return system.bootstrap(server).castAs<wire::Controller>();
  }

  capnp::TwoPartyVatNetwork network;
  capnp::RpcSystem<VatId> system;
  wire::Controller::Client controller;
};

/// One connection, from its handshake on.
struct Link final : kj::TaskSet::ErrorHandler {
  Link(uv_loop_t* loop, kj::AutoCloseFd fd, tls::Owned<SSL> ssl, Micros silenceLimit)
      : localHost(localAddressOf(fd.get()).host),
        socket(loop, std::move(fd)),
        stream(socket, std::move(ssl)),
        watchdog(loop, socket, silenceLimit, [this] { ping(); }) {
    socket.neverHoldReads();
  }

  void ping() {
    if (rpc) {
      send(rpc->controller.pingRequest(capnp::MessageSize{0, 0}));
    }
  }

  template <typename Call>
  void send(Call call) {
    calls.add(call.send().ignoreResult());
  }

  /// A report may have been lost, and only a new connection makes up for that.
  void taskFailed(kj::Exception&& error) override {
    if (error.getType() != kj::Exception::Type::DISCONNECTED && problem.empty()) {
      problem = error.getDescription().cStr();
    }
    socket.abort();
  }

  std::string whyItEnded() const {
    if (watchdog.hasBitten() || socket.fellSilent()) {
      return "it does not answer";
    }
    if (!stream.failure().cause.empty()) {
      return "TLS failed: " + stream.failure().cause;
    }
    return problem.empty() ? "it closed the connection" : problem;
  }

  std::string localHost;
  SocketStream socket;
  tls::Stream stream;
  remote::Watchdog watchdog;
  std::optional<Rpc> rpc;
  std::shared_ptr<remote::Lease> lease;
  bool joined = false;
  bool reported = false;  // Reports before the first nodeFound() are part of it.
  bool welcomed = false;
  std::string problem;
  kj::TaskSet calls{*this};
};

}  // namespace

class Agent::Impl final : public ReportSink {
 public:
  Impl(EventLoop& loop, const tls::Bundle& credential, Options options)
      : loop_(loop),
        credential_(credential),
        options_(std::move(options)),
        retry_(loop.uv(), [this] { dial(); }) {}
  ~Impl() noexcept override {}  // NOLINT(modernize-use-equals-default): KJ's may throw.

  void serve(Launcher& launcher) {
    launcher_ = &launcher;
    dial();
  }

  void nodeFound(Launcher& /*launcher*/, const NodeReport& report) override {
    if (!link_ || !link_->joined) {
      return;
    }
    NodeReport told = report;
    told.node.boot = concat(report.node.boot, "/", options_.directoryId);
    if (options_.detectAddress) {
      told.node.address = link_->localHost;
    }
    link_->lease->boot = report.node.boot;
    link_->lease->reportedBoot = told.node.boot;
    link_->reported = true;
    auto call = controller().foundRequest();
    encode(told, call.initReport());
    link_->calls.add(call.send().then([this, address = told.node.address](auto&& response) {
      welcome(decode(response.getReply()), address);
    }));
  }

  void nodeUnreachable(const std::string& /*node*/) override {
    if (link_) {
      link_->socket.abort();
    }
  }

  void attemptStarted(const AttemptKey& key, Micros startedAt) override {
    report(&wire::Controller::Client::startedRequest, key,
           [&](auto& call) { call.setStartedAt(startedAt); });
  }

  void attemptSilent(const AttemptKey& key, bool silent) override {
    report(&wire::Controller::Client::silentRequest, key,
           [&](auto& call) { call.setSilent(silent); });
  }

  void endpointsChanged(const AttemptKey& key,
                        const std::vector<EndpointReport>& endpoints) override {
    report(&wire::Controller::Client::endpointsRequest, key, [&](auto& call) {
      auto list = call.initEndpoints(endpoints.size());
      for (unsigned index = 0; index < list.size(); ++index) {
        encode(endpoints[index], list[index]);
      }
    });
  }

  void attemptEnded(Launcher& /*launcher*/, const AttemptKey& key, const Exit& exit) override {
    report(&wire::Controller::Client::endedRequest, key,
           [&](auto& call) { encode(exit, call.initExit()); });
  }

 private:
  wire::Controller::Client& controller() { return link_->rpc->controller; }

  template <typename Method, typename Fill>
  void report(Method method, const AttemptKey& key, Fill fill) {
    if (link_ && link_->reported) {
      auto call = (controller().*method)(capnp::MessageSize{64, 0});
      encode(key, call.initKey());
      fill(call);
      link_->send(std::move(call));
    }
  }

  /// On another thread, since looking a name up blocks.
  void dial() {
    struct Outcome {
      kj::AutoCloseFd fd;
      std::string problem;
    };
    const auto outcome = std::make_shared<Outcome>();
    loop_.offload(
        [outcome, address = options_.controller, timeout = Timer::Duration(silenceLimit_ / 1000)] {
          try {
            outcome->fd = connectTo(address, timeout);
          } catch (const std::runtime_error& error) {
            outcome->problem = error.what();
          }
        },
        [this, outcome] {
          if (outcome->fd.get() < 0) {
            tryAgain(outcome->problem);
          } else {
            open(std::move(outcome->fd));
          }
        });
  }

  void open(kj::AutoCloseFd fd) {
    tuneConnection(fd.get(), kKernelSilenceLimit);
    link_.emplace(loop_.uv(), std::move(fd), credential_.connectAsNode(),
                  kSilenceLimitsOfHandshake * silenceLimit_);
    lifetime_ = link_->stream.handshake()
                    .then([this] { return join(); })
                    .catch_([](kj::Exception&& /*error*/) {})
                    // Not from within the link's own promises, which go with it.
                    .then([this] { loop_.post([this] { close(); }); })
                    .eagerlyEvaluate(nullptr);
  }

  /// Resolves when the connection has ended.
  kj::Promise<void> join() {
    link_->rpc.emplace(link_->stream);
    link_->lease = std::make_shared<remote::Lease>(
        remote::Lease{*launcher_, [this](const AttemptKey& key) {
                        report(&wire::Controller::Client::grownRequest, key, [](auto& /*call*/) {});
                      }});
    auto call = controller().joinRequest();
    call.setAgent(remote::serveLauncher(link_->lease));
    call.setTakesCompressed(true);
    link_->calls.add(call.send().then([this](auto&& response) {
      runCommand([this, reply = decode(response.getReply())] { enter(reply); });
    }));
    return link_->rpc->network.onDisconnect();
  }

  void enter(const JoinReply& reply) {
    if (reply.refusal) {
      giveUp(*reply.refusal);
      return;
    }
    options_.joined();
    hasJoined_ = true;
    silenceLimit_ = std::max(reply.silenceLimit, kSecond);
    link_->watchdog.setLimit(silenceLimit_);
    link_->joined = true;
    launcher_->recover();
  }

  void welcome(const FoundReply& reply, const std::string& address) {
    if (reply.refusal) {
      giveUp(*reply.refusal);
    } else if (!std::exchange(link_->welcomed, true)) {
      spdlog::info("node {} has joined {}; other nodes' pods reach it at {}", credential_.name(),
                   options_.controller.text(), address);
      pause_ = kFirstPause;
      lastProblem_.clear();
    }
  }

  void close() {
    const tls::Failure failure = link_->stream.failure();
    const std::string problem = link_->whyItEnded();
    lifetime_ = nullptr;
    link_.reset();
    const auto refusal = credential_.explain(failure, options_.controller.text());
    // A stranger on the port of a controller that was there may only be passing through.
    if (refusal && !(failure.untrusted && hasJoined_)) {
      giveUp(*refusal);
    } else {
      tryAgain(refusal ? refusal->message : problem);
    }
  }

  void tryAgain(const std::string& problem) {
    if (gaveUp_) {
      return;
    }
    if (std::exchange(lastProblem_, problem) != problem) {
      spdlog::warn("cannot reach the controller at {}: {}; trying again",
                   options_.controller.text(), problem);
    }
    // At random, so that a cluster does not come back all at once.
    retry_.after(pause_ / 2 + Timer::Duration(random_() % (pause_.count() / 2)));
    pause_ = std::min({pause_ * 2, kLongestPause, Timer::Duration(silenceLimit_ / 1000 / 4)});
  }

  void giveUp(const Refusal& refusal) {
    gaveUp_ = true;
    options_.refused(refusal);
  }

  EventLoop& loop_;
  const tls::Bundle& credential_;
  Options options_;
  Launcher* launcher_ = nullptr;

  Micros silenceLimit_ = heartbeat::kLongestSilence;
  bool hasJoined_ = false;
  bool gaveUp_ = false;
  std::string lastProblem_;
  Timer::Duration pause_ = kFirstPause;
  std::minstd_rand random_{std::random_device()()};
  Timer retry_;

  std::optional<Link> link_;
  kj::Promise<void> lifetime_ = nullptr;
};

Agent::Agent(EventLoop& loop, const tls::Bundle& credential, Options options)
    : impl_(std::make_unique<Impl>(loop, credential, std::move(options))) {}

Agent::~Agent() = default;

ReportSink& Agent::sink() { return *impl_; }
void Agent::serve(Launcher& launcher) { impl_->serve(launcher); }

}  // namespace rota
