#include "rpc/client.h"

#include <capnp/rpc-twoparty.h>
#include <kj/async-io.h>

#include <deque>
#include <thread>

#include "core/intake.h"
#include "rpc/buffered_stream.h"
#include "rpc/dialer.h"
#include "rpc/random_name.h"
#include "rpc/schema/api.codec.h"
#include "rpc/session_calls.h"
#include "rpc/unix_socket.h"

namespace rota {
namespace {

using Steady = std::chrono::steady_clock;
using Deadline = std::optional<Steady::time_point>;

constexpr Client::Duration kFirstPause{5};
constexpr Client::Duration kLongestPause{250};

/// KJ allows one event loop on a thread.
std::shared_ptr<kj::AsyncIoContext> threadIo() {
  thread_local std::weak_ptr<kj::AsyncIoContext> current;
  auto io = current.lock();
  if (!io) {
    io = std::make_shared<kj::AsyncIoContext>(kj::setupAsyncIo());
    current = io;
  }
  return io;
}

struct Connection {
  explicit Connection(kj::Own<kj::AsyncIoStream> dialled)
      : stream(std::move(dialled)),
        buffered(*stream),
        network(buffered, capnp::rpc::twoparty::Side::CLIENT,
                {.traversalLimitInWords = std::numeric_limits<std::uint32_t>::max()}),
        rpc(capnp::makeRpcClient(network)),
        gateway(bootstrap()),
        user(gateway.userRequest().send().getUser()) {}

  wire::Gateway::Client bootstrap() {
    capnp::MallocMessageBuilder message;
    auto server = message.initRoot<capnp::rpc::twoparty::VatId>();
    server.setSide(capnp::rpc::twoparty::Side::SERVER);
    return rpc.bootstrap(server).castAs<wire::Gateway>();
  }

  kj::Own<kj::AsyncIoStream> stream;
  BufferedStream buffered;
  capnp::TwoPartyVatNetwork network;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
  wire::Gateway::Client gateway;
  wire::User::Client user;
  bool attached = false;
};

template <typename Call, typename Request>
auto send(Call call, const Request& request) {
  if constexpr (requires { request.jobs; }) {
    if (request.jobs.size() > kMaxBatch) {
      throw Refused(
          {RefusalKind::invalid, "the request has over 10,000 jobs", "Send it in parts."});
    }
  }
  encode(request, call.initRequest());
  // The controller would hang up, and the call would be resent for ever. Reading takes some of the
  // limit too.
  if (call.totalSize().wordCount * sizeof(capnp::word) > kMaxMessageBytes / 2) {
    throw Refused({RefusalKind::invalid, "the request is larger than 16Mi", "Send it in parts."});
  }
  return call.send();
}

template <typename Reply>
Reply accepted(Reply reply) {
  if constexpr (requires { reply.refusal; }) {
    if (reply.refusal) {
      throw Refused(std::move(*reply.refusal));
    }
  }
  return reply;
}

}  // namespace

class Client::Impl {
 public:
  explicit Impl(Options options) : options_(std::move(options)), dialer_(*io_, options_) {
    connection_ = connect();
  }

  template <typename Method, typename Request>
  auto callOnce(Method method, const Request& request) {
    auto sent = send((connection_->user.*method)(nullptr), request);
    return accepted(decode(sent.wait(io_->waitScope).getReply()));
  }

  template <typename Method, typename Request>
  auto call(Method method, const Request& request) {
    return resending({}, [&] { return callOnce(method, request); });
  }

  template <typename Method, typename Request>
  auto callWithoutResending(Method method, const Request& request) {
    return once([&] { return callOnce(method, request); });
  }

  /// `deed` is for the refusal of a caller who is no admin.
  template <typename Method, typename Request>
  auto callAsAdmin(std::string_view deed, Method method, const Request& request) {
    return once([&] {
      auto sent = send((admin(deed).*method)(nullptr), request);
      return accepted(decode(sent.wait(io_->waitScope).getReply()));
    });
  }

  std::optional<WaitReply> wait(const WaitRequest& request, std::optional<Duration> timeout) {
    if (!timeout) {
      return call(&wire::User::Client::waitRequest, request);
    }
    const Steady::time_point deadline = Steady::now() + *timeout;
    try {
      return resending(deadline, [&] { return waitUntil(request, deadline); });
    } catch (const Unreachable&) {
      if (Steady::now() < deadline) {
        throw;
      }
      return std::nullopt;
    }
  }

  void submitAll(const std::function<std::optional<SubmitRequest>()>& next,
                 const std::function<void(SubmitReply)>& done, std::size_t inFlight) {
    std::deque<SubmitRequest> unanswered;
    bool exhausted = false;
    resending({}, [&] {
      std::deque<capnp::RemotePromise<wire::User::SubmitResults>> replies;
      for (const SubmitRequest& request : unanswered) {
        replies.push_back(sendSubmit(request));
      }
      while (!exhausted || !unanswered.empty()) {
        if (exhausted || unanswered.size() >= std::max<std::size_t>(inFlight, 1)) {
          SubmitReply reply = decode(replies.front().wait(io_->waitScope).getReply());
          replies.pop_front();
          unanswered.pop_front();
          done(std::move(reply));
        } else if (auto request = next()) {
          nameRequests(*request);
          replies.push_back(sendSubmit(unanswered.emplace_back(std::move(*request))));
        } else {
          exhausted = true;
        }
      }
    });
  }

  ClientSession openSession(const SessionRequest& request) {
    return once([&] {
      auto response = send(connection_->user.openSessionRequest(), request).wait(io_->waitScope);
      accepted(decode(response.getReply()));
      return makeClientSession(io_, response.getSession());
    });
  }

  BackupReply backup(const std::function<void(const BackupPiece&)>& take) {
    return once([&] {
      auto opened = admin("take a backup").backupRequest().send().wait(io_->waitScope);
      BackupReply reply = accepted(decode(opened.getReply()));
      while (true) {
        const BackupPiece piece =
            decode(opened.getFiles().readRequest().send().wait(io_->waitScope).getPiece());
        if (piece.path.empty()) {
          return reply;
        }
        take(piece);
      }
    });
  }

  void losePatience() {
    options_.patience = {};
    options_.onConnection = {};
  }

  void shutdown() {
    reconnect({}, false);
    try {
      connection_->gateway.adminRequest().send().getAdmin().shutdownRequest().send().wait(
          io_->waitScope);
      connection_->network.onDisconnect().wait(io_->waitScope);
    } catch (const kj::Exception& error) {
      if (error.getType() != kj::Exception::Type::DISCONNECTED) {
        throw Refused({RefusalKind::forbidden, "only an admin may stop the controller"});
      }
    }
    connection_ = nullptr;
  }

 private:
  wire::Admin::Client admin(std::string_view deed) {
    if (!callOnce(&wire::User::Client::statusRequest, StatusRequest()).admin) {
      throw Refused({RefusalKind::forbidden, "only an admin may " + std::string(deed)});
    }
    return connection_->gateway.adminRequest().send().getAdmin();
  }

  template <typename Attempt>
  std::invoke_result_t<Attempt> once(Attempt attempt) {
    // A connection that broke while it was idle can be replaced without doubt.
    if (connection_ != nullptr && connection_->network.onDisconnect().poll(io_->waitScope)) {
      drop();
    }
    reconnect({}, false);
    try {
      return attempt();
    } catch (const kj::Exception& error) {
      expectDisconnect(error);
      throw Unreachable("the controller went away before it answered", true);
    }
  }

  template <typename Attempt>
  std::invoke_result_t<Attempt> resending(Deadline deadline, Attempt attempt) {
    for (bool sent = false;; sent = true) {
      reconnect(deadline, sent);
      try {
        return attempt();
      } catch (const kj::Exception& error) {
        expectDisconnect(error);
      }
    }
  }

  std::optional<WaitReply> waitUntil(const WaitRequest& request, Steady::time_point deadline) {
    using Outcome = std::optional<WaitReply>;
    kj::Timer& timer = io_->provider->getTimer();
    io_->waitScope.poll();  // Brings the timer up to date.
    const auto left = std::chrono::nanoseconds(deadline - Steady::now()).count();
    auto answered = send(connection_->user.waitRequest(), request).then([](auto response) {
      return Outcome(decode(response.getReply()));
    });
    // Replies keep their order, so after this one an answer that was ready at once has come too.
    auto timedOut = timer.afterDelay(left * kj::NANOSECONDS).then([this, &timer] {
      return connection_->user.statusRequest()
          .send()
          .ignoreResult()
          .exclusiveJoin(timer.afterDelay(kj::SECONDS))
          .then([] { return Outcome(); });
    });
    Outcome outcome = answered.exclusiveJoin(std::move(timedOut)).wait(io_->waitScope);
    return outcome ? Outcome(accepted(std::move(*outcome))) : std::nullopt;
  }

  void nameRequests(SubmitRequest& request) {
    for (JobToSubmit& job : request.jobs) {
      if (job.requestKey.empty()) {
        job.requestKey = name_ + "-" + std::to_string(++requests_);
      }
    }
  }

  capnp::RemotePromise<wire::User::SubmitResults> sendSubmit(const SubmitRequest& request) {
    if (request.attached && !connection_->attached) {
      attach();
    }
    return send(connection_->user.submitRequest(), request);
  }

  void attach() {
    hasAttachedJobs_ = true;
    send(connection_->user.attachRequest(), AttachRequest{name_}).wait(io_->waitScope);
    connection_->attached = true;
  }

  void expectDisconnect(const kj::Exception& error) {
    if (error.getType() != kj::Exception::Type::DISCONNECTED) {
      throw std::runtime_error(std::string("the controller could not answer: ") +
                               error.getDescription().cStr());
    }
    drop();
  }

  void drop() {
    connection_ = nullptr;
    if (options_.onConnection) {
      options_.onConnection(false);
    }
  }

  std::unique_ptr<Connection> connect() {
    auto connection = std::make_unique<Connection>(dialer_.dial());
    dialer_.awaitWelcome(*connection->stream, connection->user.whenResolved());
    return connection;
  }

  bool tryToConnect() {
    try {
      connection_ = connect();
      connection_->user.whenResolved().wait(io_->waitScope);
      if (hasAttachedJobs_) {
        attach();
      }
      return true;
    } catch (const Unreachable&) {
      return false;
    } catch (const kj::Exception&) {
      connection_ = nullptr;
      return false;
    }
  }

  void reconnect(Deadline deadline, bool sent) {
    if (connection_ != nullptr) {
      return;
    }
    const Steady::time_point start = Steady::now();
    for (Duration pause = kFirstPause; !tryToConnect();
         pause = std::min(pause * 2, kLongestPause)) {
      const Steady::time_point now = Steady::now();
      if (std::chrono::duration_cast<Duration>(now - start) >= options_.patience ||
          (deadline && now >= *deadline)) {
        throw Unreachable("the controller " + dialer_.where() + " went away and has not come back",
                          sent, !options_.address.empty());
      }
      std::this_thread::sleep_for(pause);
    }
    if (options_.onConnection) {
      options_.onConnection(true);
    }
  }

  Options options_;
  std::shared_ptr<kj::AsyncIoContext> io_ = threadIo();
  Dialer dialer_;
  std::unique_ptr<Connection> connection_;
  std::string name_ = randomName();
  std::uint64_t requests_ = 0;
  bool hasAttachedJobs_ = false;
};

using User = wire::User::Client;
using Admin = wire::Admin::Client;

Client::Client(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Client::~Client() = default;

void Client::losePatience() { impl_->losePatience(); }

SubmitReply Client::submit(SubmitRequest request) {
  std::optional<SubmitRequest> only = std::move(request);
  SubmitReply result;
  submitAll([&] { return std::exchange(only, std::nullopt); },
            [&](SubmitReply reply) { result = std::move(reply); });
  return result;
}

void Client::submitAll(const std::function<std::optional<SubmitRequest>()>& next,
                       const std::function<void(SubmitReply)>& done, std::size_t inFlight) {
  impl_->submitAll(next, done, inFlight);
}

ControllerStatus Client::status(const StatusRequest& request) {
  return impl_->call(&User::statusRequest, request);
}

ControlReply Client::control(const ControlRequest& request) {
  return impl_->callWithoutResending(&User::controlRequest, request);
}

ListReply Client::list(const ListRequest& request) {
  return impl_->call(&User::listRequest, request);
}

ShowReply Client::show(const JobRequest& request) {
  return impl_->call(&User::showRequest, request);
}

WhyReply Client::why(const JobRequest& request) { return impl_->call(&User::whyRequest, request); }

NodesReply Client::nodes() { return impl_->call(&User::nodesRequest, NodesRequest()); }

WatchReply Client::watch(const WatchRequest& request) {
  return impl_->call(&User::watchRequest, request);
}

OutputReply Client::output(const OutputRequest& request) {
  return impl_->call(&User::outputRequest, request);
}

std::optional<WaitReply> Client::wait(const WaitRequest& request, std::optional<Duration> timeout) {
  return impl_->wait(request, timeout);
}

void Client::update(const UpdateRequest& request) {
  impl_->callWithoutResending(&User::updateRequest, request);
}

QueuesReply Client::queues() { return impl_->call(&User::queuesRequest, QueuesRequest()); }

DemandReply Client::demand() { return impl_->call(&User::demandRequest, DemandRequest()); }

InsightReply Client::insight(const InsightRequest& request) {
  return impl_->call(&User::insightRequest, request);
}

void Client::scale(const ScaleRequest& request) {
  impl_->callWithoutResending(&User::scaleRequest, request);
}

void Client::addEndpoint(const EndpointRequest& request) {
  impl_->call(&User::addEndpointRequest, request);
}

AccessReply Client::access(const JobRequest& request) {
  return impl_->call(&User::accessRequest, request);
}

void Client::changeSecret(const SecretRequest& request) {
  impl_->callWithoutResending(&User::changeSecretRequest, request);
}

SecretsReply Client::secrets() { return impl_->call(&User::secretsRequest, SecretsRequest()); }

BrowseReply Client::browse(const BrowseRequest& request) {
  return impl_->call(&User::browseRequest, request);
}

HoldersReply Client::holders(const HoldersRequest& request) {
  return impl_->call(&User::holdersRequest, request);
}

AllowedReply Client::allowed(const JobRequest& request) {
  return impl_->call(&User::allowedRequest, request);
}

LoginReply Client::login() { return impl_->call(&User::loginRequest, LoginRequest()); }

ClientSession Client::openSession(const SessionRequest& request) {
  return impl_->openSession(request);
}

void Client::controlNodes(const NodeRequest& request) {
  impl_->callAsAdmin("drain, disable or enable a node", &Admin::controlNodesRequest, request);
}

CredentialReply Client::createCredential(const CredentialRequest& request) {
  return impl_->callAsAdmin("create a credential", &Admin::createCredentialRequest, request);
}

CredentialsReply Client::revokeCredentials(const RevokeRequest& request) {
  return impl_->callAsAdmin("revoke a credential", &Admin::revokeCredentialsRequest, request);
}

CredentialsReply Client::credentials() {
  return impl_->callAsAdmin("list credentials", &Admin::credentialsRequest, CredentialsRequest());
}

BackupReply Client::backup(const std::function<void(const BackupPiece&)>& take) {
  return impl_->backup(take);
}

void Client::shutdown() { impl_->shutdown(); }

}  // namespace rota
