#include "plugins/remote/remote_nodes.h"

#include <capnp/rpc-twoparty.h>
#include <kj/debug.h>
#include <spdlog/spdlog.h>

#include "core/codec.h"
#include "core/kubernetes.h"
#include "core/wording.h"
#include "plugins/remote/remote_launcher.h"
#include "plugins/remote/watchdog.h"
#include "rpc/server/promises.h"
#include "rpc/server/tls_gate.h"
#include "rpc/unix_socket.h"

namespace rota {
namespace {

using remote::RemoteLauncher;

constexpr std::size_t kMaxMessageWords = kMaxMessageBytes / sizeof(capnp::word);
constexpr std::size_t kMostAttempts = 200'000;
constexpr std::size_t kMostNodeParts = 10'000;
constexpr std::size_t kMostEndpoints = 1'000'000;
constexpr std::chrono::seconds kLongestWaitOfLaunch{10};

Micros silenceLimit(const Engine& engine) {
  return heartbeat::silenceLimit(engine.state().cluster.nodeTimeout);
}

/// What one connection's calls share. They may end some turns after it has closed.
struct Visit {
  Engine& engine;
  RemoteLauncher& launcher;
  remote::HostfileCompressor* compressor;  // Null once the agent turns out to take none.
  std::string name;
  std::string address;
  SocketStream* socket;  // Null once it has closed.
  bool askedToJoin = false;
  RemoteLauncher::Turn turn = 0;
};

class ControllerServer final : public wire::Controller::Server {
 public:
  explicit ControllerServer(std::shared_ptr<Visit> visit)
      : visit_(std::move(visit)), launcher_(visit_->launcher) {}

 protected:
  kj::Promise<void> join(JoinContext context) override {
    KJ_REQUIRE(!std::exchange(visit_->askedToJoin, true), "a connection joins once");
    if (!context.getParams().getTakesCompressed()) {
      visit_->compressor = nullptr;
    }
    return admit(context.getParams().getAgent())
        .then([this, context](const JoinReply& reply) mutable {
          logRefusal(reply.refusal);
          encode(reply, context.getResults().initReply());
        });
  }

  kj::Promise<void> ping(PingContext /*context*/) override { return kj::READY_NOW; }

  kj::Promise<void> found(FoundContext context) override {
    const auto report = context.getParams().getReport();
    const auto node = report.getNode();
    std::size_t endpoints = 0;
    for (const auto attempt : report.getAttempts()) {
      endpoints += attempt.getEndpoints().size();
    }
    // Before decoding, since a few bytes can stand for millions of empty records.
    KJ_REQUIRE(report.getAttempts().size() <= kMostAttempts && endpoints <= kMostEndpoints &&
                   std::max({node.getGpus().size(), node.getLabels().size(),
                             node.getFeatures().size(), node.getHostPaths().size(),
                             node.getCapacity().getCustom().size()}) <= kMostNodeParts,
               "the report is too large");
    return take([this, &context, decoded = decode(report)]() mutable {
      const FoundReply reply{launcher_.found(std::move(decoded))};
      logRefusal(reply.refusal);
      encode(reply, context.getResults().initReply());
    });
  }

  kj::Promise<void> started(StartedContext context) override {
    return take([this, key = keyOf(context), at = context.getParams().getStartedAt()] {
      launcher_.started(key, at);
    });
  }

  kj::Promise<void> silent(SilentContext context) override {
    return take([this, key = keyOf(context), silent = context.getParams().getSilent()] {
      launcher_.silent(key, silent);
    });
  }

  kj::Promise<void> endpoints(EndpointsContext context) override {
    const auto list = context.getParams().getEndpoints();
    KJ_REQUIRE(list.size() <= kMostNodeParts, "the report is too large");
    auto reports = codec::decodeList(list, [](auto report) { return decode(report); });
    return take([this, key = keyOf(context), &reports] {
      launcher_.endpointsChanged(key, std::move(reports));
    });
  }

  kj::Promise<void> ended(EndedContext context) override {
    return take([this, key = keyOf(context), exit = decode(context.getParams().getExit())] {
      launcher_.ended(key, exit);
    });
  }

  kj::Promise<void> grown(GrownContext context) override {
    return take([this, key = keyOf(context)] { launcher_.grown(key); });
  }

 private:
  template <typename Context>
  static AttemptKey keyOf(Context& context) {
    return decode(context.getParams().getKey());
  }

  /// `report` must have decoded its arguments: an exception in it ends the process.
  template <typename Report>
  kj::Promise<void> take(Report&& report) {
    KJ_REQUIRE(launcher_.hasTurn(visit_->turn), "the connection has not joined");
    runCommand(report);
    return kj::READY_NOW;
  }

  JoinReply nameTaken(std::string_view byWhom) const {
    return {.refusal = Refusal{RefusalKind::forbidden,
                               concat("the name ", visit_->name, " is taken by ", byWhom),
                               "Each node needs a credential with a name of its own, from\n"
                               "`rota credential create --node NAME`."}};
  }

  kj::Promise<JoinReply> admit(wire::Agent::Client agent) {
    KJ_REQUIRE(visit_->socket != nullptr, "the connection has closed");
    if (isKubernetesNode(visit_->engine.state().cluster, visit_->name)) {
      return nameTaken("a Kubernetes node");
    }
    const Launcher* holder = visit_->engine.launcherOf(visit_->name);
    if (holder != nullptr && holder != &launcher_) {
      return nameTaken("the controller's own node");
    }
    if (launcher_.isConnected()) {
      // It is most often this agent's last connection, which nobody was there to close.
      return launcher_.probe().then([this, agent](bool answers) mutable -> kj::Promise<JoinReply> {
        if (answers) {
          return nameTaken("another agent, which is connected");
        }
        return admit(agent);
      });
    }
    visit_->turn = launcher_.connect(std::move(agent), visit_->compressor, [visit = visit_] {
      if (visit->socket != nullptr) {
        visit->socket->abort();
      }
    });
    spdlog::info("node {} has connected from {}", visit_->name, visit_->address);
    return JoinReply{.silenceLimit = silenceLimit(visit_->engine)};
  }

  void logRefusal(const std::optional<Refusal>& refusal) const {
    if (refusal) {
      spdlog::warn("refused the agent at {}: {}", visit_->address, refusal->message);
    }
  }

  std::shared_ptr<Visit> visit_;
  RemoteLauncher& launcher_;
};

struct Connection {
  Connection(uv_loop_t* loop, TlsPeer& peer, const std::shared_ptr<Visit>& visit)
      : network(peer.stream, capnp::rpc::twoparty::Side::SERVER,
                {.traversalLimitInWords = kMaxMessageWords}),
        rpc(capnp::makeRpcServer(network, kj::heap<ControllerServer>(visit))),
        watchdog(loop, peer.socket, silenceLimit(visit->engine)) {
    rpc.setFlowLimit(kMaxMessageWords);
  }

  capnp::TwoPartyVatNetwork network;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
  remote::Watchdog watchdog;
};

}  // namespace

struct RemoteNodes::Launchers {
  explicit Launchers(uv_loop_t* loop) : pacer(loop, kLongestWaitOfLaunch) {}

  Pacer pacer;
  remote::HostfileCompressor compressor;
  std::map<std::string, RemoteLauncher> byNode;
};

RemoteNodes::RemoteNodes(EventLoop& loop, Engine& engine)
    : loop_(loop), engine_(engine), launchers_(std::make_unique<Launchers>(loop.uv())) {}

RemoteNodes::~RemoteNodes() = default;

kj::Promise<void> RemoteNodes::serve(TlsPeer& peer) {
  const std::string& name = peer.credential.name;
  RemoteLauncher& launcher =
      launchers_->byNode.try_emplace(name, engine_, launchers_->pacer, name).first->second;
  auto visit = std::make_shared<Visit>(
      Visit{engine_, launcher, &launchers_->compressor, name, peer.address, &peer.socket});
  auto connection = kj::heap<Connection>(loop_.uv(), peer, visit);
  auto closed = connection->network.onDisconnect();
  return closed.attach(std::move(connection)).then([visit]() noexcept {
    visit->socket = nullptr;
    visit->launcher.disconnect(visit->turn);
  });
}

}  // namespace rota
