#include "rpc/server/server.h"

#include <capnp/rpc-twoparty.h>
#include <pwd.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rpc/server/session.h"
#include "rpc/server/socket_stream.h"
#include "rpc/unix_socket.h"

namespace rota {
namespace {

constexpr std::size_t kMaxConnectionsPerUser = 4096;
constexpr std::size_t kMaxMessageWords = kMaxMessageBytes / sizeof(capnp::word);
constexpr std::uint64_t kAcceptPauseMs = 100;

std::string accountName(uid_t uid) {
  const passwd* account = getpwuid(uid);
  return account == nullptr ? std::to_string(uid) : account->pw_name;
}

std::filesystem::perms socketMode() {
  // Without root there is nothing that another user could run here.
  return static_cast<std::filesystem::perms>(geteuid() == 0 ? 0666 : 0600);
}

}  // namespace

class Server::Impl final : kj::TaskSet::ErrorHandler {
 public:
  Impl(EventLoop& loop, Engine& engine, Options options)
      : loop_(loop),
        engine_(engine),
        options_(std::move(options)),
        waiters_(engine),
        socket_(listenInHome(options_.home, socketMode())),
        poll_(makeHandle(this, uv_poll_init, loop.uv(), socket_.get())),
        pause_(makeHandle(this, uv_timer_init, loop.uv())) {
    listen();
  }

 private:
  struct Connection {
    Connection(uv_loop_t* loop, kj::AutoCloseFd fd, std::shared_ptr<Session> shared)
        : session(std::move(shared)),
          stream(loop, std::move(fd)),
          network(stream, capnp::rpc::twoparty::Side::SERVER,
                  {.traversalLimitInWords = kMaxMessageWords}),
          rpc(capnp::makeRpcServer(network, makeGateway(session))) {
      rpc.setFlowLimit(kMaxMessageWords);
      session->holdCalls = [this](bool held) { stream.holdReads(held); };
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() {
      session->holdCalls = [](bool /*held*/) {};
    }

    std::shared_ptr<Session> session;
    SocketStream stream;
    capnp::TwoPartyVatNetwork network;
    capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
  };

  void listen() {
    uv_poll_start(poll_.get(), UV_READABLE, [](uv_poll_t* handle, int /*status*/, int /*events*/) {
      ownerOf<Impl>(handle).accept();
    });
  }

  void accept() {
    kj::AutoCloseFd fd(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd.get() < 0) {
      if (errno != EAGAIN && errno != ECONNABORTED) {
        spdlog::warn("cannot accept a connection: {}", std::generic_category().message(errno));
        uv_poll_stop(poll_.get());
        uv_timer_start(
            pause_.get(), [](uv_timer_t* handle) { ownerOf<Impl>(handle).listen(); },
            kAcceptPauseMs, 0);
      }
      return;
    }
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(fd.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
      return;
    }
    if (connectionsByUser_[peer.uid] < kMaxConnectionsPerUser) {
      serve(std::move(fd), peer.uid);
    }
  }

  void serve(kj::AutoCloseFd fd, uid_t uid) {
    const uid_t own = geteuid();
    auto session = std::make_shared<Session>(Session{loop_,
                                                     engine_,
                                                     waiters_,
                                                     options_,
                                                     {accountName(uid), uid == 0 || uid == own},
                                                     own == 0 || uid == own});
    auto connection = kj::heap<Connection>(loop_.uv(), std::move(fd), session);
    ++connectionsByUser_[uid];
    auto closed = connection->network.onDisconnect().attach(std::move(connection));
    connections_.add(closed.then([this, session, uid]() noexcept {
      --connectionsByUser_[uid];
      if (!session->client.empty()) {
        engine_.detach({session->caller.user, session->client});
      }
      session->closed = true;
    }));
  }

  void taskFailed(kj::Exception&& error) override {
    spdlog::warn("a connection failed: {}", error.getDescription().cStr());
  }

  EventLoop& loop_;
  Engine& engine_;
  Options options_;
  EventWaiters waiters_;
  kj::AutoCloseFd socket_;
  UvHandle<uv_poll_t> poll_;
  UvHandle<uv_timer_t> pause_;
  std::map<uid_t, std::size_t> connectionsByUser_;
  kj::TaskSet connections_{*this};
};

Server::Server(EventLoop& loop, Engine& engine, Options options)
    : impl_(std::make_unique<Impl>(loop, engine, std::move(options))) {}

Server::~Server() = default;

}  // namespace rota
