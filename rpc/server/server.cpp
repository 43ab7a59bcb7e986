#include "rpc/server/server.h"

#include <capnp/rpc-twoparty.h>
#include <pwd.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/spec.h"
#include "core/wording.h"
#include "rpc/server/calls/broker.h"
#include "rpc/server/gateway.h"
#include "rpc/server/listener.h"
#include "rpc/server/tls_gate.h"
#include "rpc/tcp_socket.h"
#include "rpc/unix_socket.h"

namespace rota {
namespace {

constexpr std::size_t kMaxConnectionsPerUser = 4096;
constexpr std::size_t kMaxMessageWords = kMaxMessageBytes / sizeof(capnp::word);

std::string accountName(uid_t uid) {
  const passwd* account = getpwuid(uid);
  return account == nullptr ? std::to_string(uid) : account->pw_name;
}

std::filesystem::perms socketMode() {
  // Without root there is nothing that another user could run here.
  return static_cast<std::filesystem::perms>(geteuid() == 0 ? 0666 : 0600);
}

/// Leaves the port that it got in `options`.
kj::AutoCloseFd listenForTls(Server::Options& options) {
  try {
    const Address wanted = Address::parse(options.listen);
    kj::AutoCloseFd socket = listenAsBefore(wanted, options.home / "port");
    options.listen = Address{wanted.host, localAddressOf(socket.get()).port}.text();
    return socket;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(concat("cannot listen on ", options.listen, ": ", error.what()));
  }
}

}  // namespace

class Server::Impl final : kj::TaskSet::ErrorHandler {
 public:
  Impl(EventLoop& loop, Engine& engine, Options options)
      : loop_(loop),
        engine_(engine),
        options_(std::move(options)),
        waiters_(engine),
        broker_(loop.uv(), engine,
                {options_.readJob,
                 [this](const std::string& user) { return gate_.issueForPool(user); }}),
        gate_(loop.uv(), engine, listenForTls(options_),
              [this](TlsPeer& peer) { return serveRemote(peer); }),
        acceptor_(loop.uv(), listenInHome(options_.home, socketMode()),
                  [this](kj::AutoCloseFd fd) { serveLocal(std::move(fd), false); }),
        callsAcceptor_(loop.uv(), listenInHome(options_.home, socketMode(), kCallsSocketName),
                       [this](kj::AutoCloseFd fd) { serveLocal(std::move(fd), true); }) {}

  const Options& options() const { return options_; }

  std::optional<capnp::Capability::Client> gatewayFor(const Principal& principal) {
    if (!principal.serial.empty() && !gate_.admitsUser(principal.serial)) {
      return std::nullopt;
    }
    const auto session = std::make_shared<Session>(
        Session{loop_, engine_, waiters_, broker_, options_, principal.caller, principal.serial,
                false, std::make_shared<std::size_t>(), [](bool /*held*/) {}});
    return makeGateway(session, gate_);
  }

 private:
  /// `stream` is `socket` itself, or TLS over it.
  struct Connection {
    Connection(SocketStream& socket, kj::AsyncIoStream& stream, std::shared_ptr<Session> shared,
               capnp::Capability::Client gateway)
        : session(std::move(shared)),
          network(stream, capnp::rpc::twoparty::Side::SERVER,
                  {.traversalLimitInWords = kMaxMessageWords}),
          rpc(capnp::makeRpcServer(network, std::move(gateway))) {
      rpc.setFlowLimit(kMaxMessageWords);
      session->holdCalls = [&socket](bool held) { socket.holdReads(held); };
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() {
      session->holdCalls = [](bool /*held*/) {};
    }

    std::shared_ptr<Session> session;
    capnp::TwoPartyVatNetwork network;
    capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
  };

  void serveLocal(kj::AutoCloseFd fd, bool forCalls) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(fd.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
      return;
    }
    const uid_t own = geteuid();
    auto socket = kj::heap<SocketStream>(loop_.uv(), std::move(fd));
    const Caller caller{accountName(peer.uid), peer.uid == 0 || peer.uid == own};
    const bool maySubmit = own == 0 || peer.uid == own;
    auto served = forCalls ? serveCalls(*socket, *socket, {caller, maySubmit})
                           : serve(*socket, *socket, caller, maySubmit, "");
    connections_.add(served.attach(std::move(socket)));
  }

  kj::Promise<void> serveRemote(TlsPeer& peer) {
    const Credential& credential = peer.credential;
    if (credential.role == CredentialRole::node) {
      return options_.serveNode ? options_.serveNode(peer) : kj::Promise<void>(kj::READY_NOW);
    }
    // Also without root: their jobs go only to nodes that can run them.
    const Caller caller{credential.name, credential.role == CredentialRole::admin};
    return peer.forCalls ? serveCalls(peer.socket, peer.stream, {caller, true, peer.pool})
                         : serve(peer.socket, peer.stream, caller, true, credential.serial);
  }

  kj::Promise<void> serveCalls(SocketStream& socket, kj::AsyncIoStream& stream,
                               calls::Broker::Identity identity) {
    // A pool may have more workers than a user may have connections.
    std::size_t& connections =
        connectionsByUser_[identity.pool ? concat("pool ", *identity.pool) : identity.caller.user];
    if (connections >= (identity.pool ? kMaxPods : kMaxConnectionsPerUser)) {
      return kj::READY_NOW;
    }
    ++connections;
    return broker_.serve(socket, stream, std::move(identity)).then([&connections] {
      --connections;
    });
  }

  kj::Promise<void> serve(SocketStream& socket, kj::AsyncIoStream& stream, const Caller& caller,
                          bool maySubmit, const std::string& serial) {
    std::size_t& connections = connectionsByUser_[caller.user];
    if (connections >= kMaxConnectionsPerUser) {
      return kj::READY_NOW;
    }
    ++connections;
    const auto podSessions =
        podSessionsByUser_.try_emplace(caller.user, std::make_shared<std::size_t>()).first->second;
    auto session = std::make_shared<Session>(Session{loop_, engine_, waiters_, broker_, options_,
                                                     caller, serial, maySubmit, podSessions});
    auto connection = kj::heap<Connection>(socket, stream, session, makeGateway(session, gate_));
    auto closed = connection->network.onDisconnect().attach(std::move(connection));
    return closed.then([this, session, &socket, &connections]() noexcept {
      --connections;
      session->closed = true;
      if (session->client.empty()) {
        return;
      }
      const ClientId client{session->caller.user, session->client};
      if (socket.fellSilent()) {
        spdlog::warn("a client of {} has fallen silent; its jobs wait for it", client.first);
        engine_.loseContact(client);
      } else {
        engine_.detach(client);
      }
    });
  }

  void taskFailed(kj::Exception&& error) override {
    spdlog::warn("a connection failed: {}", error.getDescription().cStr());
  }

  EventLoop& loop_;
  Engine& engine_;
  Options options_;
  EventWaiters waiters_;
  calls::Broker broker_;
  std::map<std::string, std::size_t> connectionsByUser_;
  std::map<std::string, std::shared_ptr<std::size_t>> podSessionsByUser_;
  TlsGate gate_;
  Acceptor acceptor_;
  Acceptor callsAcceptor_;
  kj::TaskSet connections_{*this};
};

Server::Server(EventLoop& loop, Engine& engine, Options options)
    : impl_(std::make_unique<Impl>(loop, engine, std::move(options))) {}

Server::~Server() = default;

std::optional<capnp::Capability::Client> Server::gatewayFor(const Principal& principal) {
  return impl_->gatewayFor(principal);
}

const std::string& Server::listen() const { return impl_->options().listen; }

}  // namespace rota
