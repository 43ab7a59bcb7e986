#include "plugins/kubernetes/client/api.h"

#include <list>

#include "plugins/kubernetes/client/call_turn.h"
#include "plugins/kubernetes/client/transfer.h"
#include "plugins/kubernetes/client/web_socket.h"

namespace rota::kube {
namespace {

/// Enough to keep an API server and its etcd busy, and few against its own limit of 600.
constexpr int kCallsAtOnce = 32;

/// A turn to open a stream or socket ends with the handshake. Thousands at once would all run out
/// of time.
constexpr int kOpeningsAtOnce = 32;

/// It shares what it needs of its Api, and so may outlive it.
class ApiCall {
 public:
  ApiCall(const std::shared_ptr<Credentials>& credentials, std::shared_ptr<TransferPool> pool,
          std::shared_ptr<CallQueue> queue, Request request, Transfer::Piece piece,
          Transfer::Done done, Api::Tally tally)
      : connection_(credentials->connection()),
        pool_(std::move(pool)),
        request_(std::move(request)),
        piece_(std::move(piece)),
        done_(std::move(done)),
        tally_(std::move(tally)),
        tries_(credentials, [this](const Login& login) { attempt(login); }) {
    if (request_.urgent) {
      tries_.begin();
    } else {
      turn_.emplace(std::move(queue), [this] { tries_.begin(); });
    }
  }

 private:
  void attempt(const Login& login) {
    if (!login.problem.empty()) {
      tally_(0);
      finish({.message = login.problem});
      return;
    }
    transfer_ = std::make_shared<Transfer>(pool_, connection_, login);
    if (piece_) {
      transfer_->whenConnected([this] { turn_.reset(); });
    }
    transfer_->start(request_, piece_, [this](const Response& response) {
      tally_(response.code);
      const auto retryAfter = std::exchange(transfer_, nullptr)->retryAfter();
      if (!tries_.again(response.code, retryAfter)) {
        finish(response);
      }
    });
  }

  void finish(const Response& response) {
    turn_.reset();
    request_ = {};
    std::exchange(done_, nullptr)(response);
  }

  const Connection& connection_;
  std::shared_ptr<TransferPool> pool_;
  Request request_;
  Transfer::Piece piece_;
  Transfer::Done done_;
  Api::Tally tally_;
  Tries tries_;
  std::optional<CallTurn> turn_;
  std::shared_ptr<Transfer> transfer_;
};

class CurlApi final : public Api {
 public:
  CurlApi(EventLoop& loop, std::shared_ptr<Connection> connection, Tally tally)
      : tally_(std::move(tally)),
        credentials_(std::make_shared<Credentials>(loop, std::move(connection))),
        calls_(std::make_shared<TransferPool>(loop, 2 * kCallsAtOnce)),
        streams_(std::make_shared<TransferPool>(loop, kOpeningsAtOnce)) {}

  const std::string& space() const override { return credentials_->connection().space; }
  const std::string& server() const override { return credentials_->connection().server; }

  Subscription send(Request request, std::function<void(const Response&)> done) override {
    return std::make_shared<ApiCall>(credentials_, calls_, callQueue_, std::move(request), nullptr,
                                     std::move(done), tally_);
  }

  Subscription stream(const std::string& path, std::function<void(std::string_view)> piece,
                      std::function<void(const Response&)> done) override {
    // A watch is what tells of an outage, in which each log holds its turn until it gives up.
    const bool isWatch = path.find("watch=1&") != std::string::npos;
    return std::make_shared<ApiCall>(credentials_, streams_, openingQueue_,
                                     Request{.path = path, .urgent = isWatch}, std::move(piece),
                                     std::move(done), tally_);
  }

  std::unique_ptr<WebSocket> openSocket(const std::string& path, const std::string& protocol,
                                        WebSocket::Callbacks callbacks) override {
    return openWebSocket(credentials_, openingQueue_, path, protocol, std::move(callbacks));
  }

  void openAndLeave(const std::string& path, const std::string& protocol) override {
    const auto place = left_.emplace(left_.end());
    *place = openSocket(path, protocol,
                        {[](std::string_view /*message*/) {},
                         [this, place](const Response& /*how*/) { left_.erase(place); }});
  }

 private:
  Tally tally_;
  std::list<std::unique_ptr<WebSocket>> left_;
  std::shared_ptr<Credentials> credentials_;
  std::shared_ptr<TransferPool> calls_;
  std::shared_ptr<TransferPool> streams_;
  std::shared_ptr<CallQueue> callQueue_ = std::make_shared<CallQueue>(CallQueue{kCallsAtOnce});
  std::shared_ptr<CallQueue> openingQueue_ =
      std::make_shared<CallQueue>(CallQueue{kOpeningsAtOnce});
};

}  // namespace

std::unique_ptr<Api> Api::create(EventLoop& loop, std::shared_ptr<Connection> connection,
                                 Tally tally) {
  return std::make_unique<CurlApi>(loop, std::move(connection), std::move(tally));
}

}  // namespace rota::kube
