#include "plugins/kubernetes/client/web_socket.h"

#include <openssl/rand.h>

#include <deque>

#include "core/wording.h"
#include "plugins/kubernetes/client/answers.h"
#include "plugins/kubernetes/client/frames.h"
#include "plugins/kubernetes/client/transfer.h"
#include "plugins/local/common/posix.h"
#include "rpc/server/event_loop.h"
#include "rpc/tls/openssl.h"

namespace rota::kube {
namespace {

/// The API server itself waits 30 s for a node that has died.
constexpr std::chrono::seconds kUpgradeTime{45};

/// Load balancers close a connection that is idle for a minute. A ping may take twice this.
constexpr std::chrono::seconds kPingInterval{20};

constexpr std::size_t kLongestUpgradeAnswer = std::size_t{256} << 10;
constexpr int kReadsInOneTurn = 64;

template <std::size_t size>
std::array<char, size> randomBytes() {
  std::array<char, size> bytes{};
  tls::check(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), size) == 1);
  return bytes;
}

class CurlSocket final : public WebSocket {
 public:
  CurlSocket(const std::shared_ptr<Credentials>& credentials, std::shared_ptr<CallQueue> openings,
             std::string path, std::string protocol, Callbacks callbacks)
      : loop_(credentials->loop()),
        connection_(credentials->connection()),
        path_(std::move(path)),
        protocol_(std::move(protocol)),
        callbacks_(std::make_shared<Callbacks>(std::move(callbacks))),
        tries_(credentials, [this](const Login& login) { connect(login); }),
        soon_(loop_.uv(), [this] { advance(); }),
        patience_(loop_.uv(), [this] { onSilence(); }) {
    turn_.emplace(std::move(openings), [this] { tries_.begin(); });
  }
  CurlSocket(const CurlSocket&) = delete;
  CurlSocket& operator=(const CurlSocket&) = delete;
  ~CurlSocket() override { *gone_ = true; }

  void send(std::string message, std::function<void()> sent) override {
    if (!*gone_) {
      frames_.push_back({maskedFrame(Opcode::binary, message, randomBytes<4>()), std::move(sent)});
      soon_.start({});
    }
  }

  void pause(bool paused) override {
    if (std::exchange(paused_, paused) != paused) {
      soon_.start({});
    }
  }

 private:
  struct Outgoing {
    std::string bytes;
    std::function<void()> sent{};
    std::size_t written = 0;
  };

  void connect(const Login& login) {
    if (!login.problem.empty()) {
      close({.message = login.problem});
      return;
    }
    // In a shared pool, libcurl would take the connection for an idle one.
    transfer_ =
        std::make_shared<Transfer>(std::make_shared<TransferPool>(loop_, 1), connection_, login);
    transfer_->connect([this](const Response& response) {
      turn_.reset();
      if (response.ok()) {
        askForUpgrade();
      } else {
        close(response);
      }
    });
  }

  void askForUpgrade() {
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(transfer_->easy(), CURLINFO_ACTIVESOCKET, &socket);
    if (socket == CURL_SOCKET_BAD) {
      lose("it hung up");
      return;
    }
    poll_ = makeHandle(this, uv_poll_init_socket, loop_.uv(), socket);
    const auto nonce = randomBytes<16>();
    key_ = inBase64({nonce.data(), nonce.size()});
    request_ = {{concat("GET ", connection_.prefix, path_, " HTTP/1.1\r\n",
                        joined(transfer_->headers(), "\r\n"),
                        "\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ",
                        key_, "\r\nSec-WebSocket-Protocol: ", protocol_, "\r\n\r\n")}};
    patience_.start(kUpgradeTime);
    advance();
  }

  std::deque<Outgoing>& outgoing() { return open_ ? frames_ : request_; }
  bool reads() const { return !open_ || !paused_; }

  /// write(), read() and what they call return false if this object may be gone, or is not
  /// connected.
  void advance() {
    if (!poll_ || !write() || !read()) {
      return;
    }
    const int events = (reads() ? UV_READABLE : 0) | (outgoing().empty() ? 0 : UV_WRITABLE);
    uv_poll_start(poll_.get(), events, [](uv_poll_t* handle, int /*status*/, int /*events*/) {
      ownerOf<CurlSocket>(handle).advance();
    });
  }

  bool write() {
    const auto gone = gone_;
    while (!outgoing().empty()) {
      Outgoing& next = outgoing().front();
      std::size_t count = 0;
      const CURLcode result = curl_easy_send(transfer_->easy(), next.bytes.data() + next.written,
                                             next.bytes.size() - next.written, &count);
      if (result == CURLE_AGAIN) {
        break;
      }
      // What the server said before it closed is still to be read.
      next.written += count;
      if (result != CURLE_OK) {
        outgoing().clear();
      } else if (next.written == next.bytes.size()) {
        const auto sent = std::move(next.sent);
        outgoing().pop_front();
        if (sent) {
          sent();
        }
      }
      if (*gone) {
        return false;
      }
    }
    return true;
  }

  bool read() {
    std::array<char, 16384> buffer;
    for (int reading = 0; reading < kReadsInOneTurn; ++reading) {
      if (!deliver()) {
        return false;
      }
      std::size_t count = 0;
      const CURLcode result =
          reads() ? curl_easy_recv(transfer_->easy(), buffer.data(), buffer.size(), &count)
                  : CURLE_AGAIN;
      if (result == CURLE_AGAIN) {
        return true;
      }
      if (!open_) {
        answer_.append(buffer.data(), count);
        if (!takeAnswer(count == 0 || answer_.size() > kLongestUpgradeAnswer)) {
          return false;
        }
      } else if (count == 0) {
        return lose(result == CURLE_OK ? "it hung up" : curl_easy_strerror(result));
      } else {
        reader_.add({buffer.data(), count});
        heard_ = true;
      }
    }
    // TLS may hold bytes that the socket no longer shows. No delay would keep the loop from
    // polling.
    soon_.start(std::chrono::milliseconds(1));
    return deliver();
  }

  bool takeAnswer(bool ended) {
    const std::optional<UpgradeAnswer> answer = parseUpgradeAnswer(answer_, ended);
    if (!answer) {
      return true;
    }
    answer_.clear();
    if (answer->code >= 300) {
      disconnect();
      const auto seconds = local::leadingNumber(answer->header("retry-after"));
      return !tries_.again(answer->code, seconds ? std::optional(std::chrono::seconds(*seconds))
                                                 : std::nullopt) &&
             close(responseOf(answer->code, answer->rest));
    }
    if (answer->code != 101 || answer->header("sec-websocket-accept") != acceptanceOf(key_) ||
        answer->header("sec-websocket-protocol") != protocol_) {
      return lose("it did not open a WebSocket for " + protocol_);
    }
    open_ = true;
    reader_.add(answer->rest);
    patience_.start(kPingInterval);
    return true;
  }

  bool deliver() {
    const auto gone = gone_;
    const auto callbacks = callbacks_;
    while (open_ && !paused_) {
      std::optional<SocketMessage> message;
      try {
        message = reader_.next();
      } catch (const std::runtime_error& error) {
        return lose(error.what());
      }
      if (!message) {
        break;
      }
      if (message->opcode == Opcode::close) {
        return close({.code = 200});
      }
      if (message->opcode == Opcode::ping) {
        frames_.push_back({maskedFrame(Opcode::pong, message->payload, randomBytes<4>())});
      } else if (message->opcode != Opcode::pong) {
        callbacks->message(message->payload);
      }
      if (*gone) {
        return false;
      }
    }
    return true;
  }

  void onSilence() {
    if (!poll_) {
      return;
    }
    if (!open_) {
      lose("it did not answer");
      return;
    }
    // A server that has closed would answer with a reset, and drop what it has not yet sent.
    if (!std::exchange(heard_, false) && !paused_ && frames_.empty()) {
      frames_.push_back({maskedFrame(Opcode::ping, "", randomBytes<4>())});
      soon_.start({});
    }
    patience_.start(kPingInterval);
  }

  void disconnect() {
    turn_.reset();
    poll_.reset();
    transfer_.reset();
  }

  bool lose(const std::string& cause) {
    return close({.message = concat("lost the API server ", connection_.server, ": ", cause)});
  }

  bool close(const Response& response) {
    disconnect();
    *gone_ = true;
    std::shared_ptr(callbacks_)->closed(response);
    return false;
  }

  EventLoop& loop_;
  const Connection& connection_;
  std::string path_;
  std::string protocol_;
  std::shared_ptr<Callbacks> callbacks_;
  std::shared_ptr<bool> gone_ = std::make_shared<bool>(false);
  Tries tries_;
  std::optional<CallTurn> turn_;
  std::shared_ptr<Transfer> transfer_;
  UvHandle<uv_poll_t> poll_;
  local::Timer soon_;
  local::Timer patience_;

  std::string key_;
  std::deque<Outgoing> request_;
  std::string answer_;

  bool open_ = false;
  bool paused_ = false;
  bool heard_ = false;  // Since a ping was last due.
  std::deque<Outgoing> frames_;
  FrameReader reader_;
};

}  // namespace

std::unique_ptr<WebSocket> openWebSocket(const std::shared_ptr<Credentials>& credentials,
                                         std::shared_ptr<CallQueue> openings,
                                         const std::string& path, const std::string& protocol,
                                         WebSocket::Callbacks callbacks) {
  return std::make_unique<CurlSocket>(credentials, std::move(openings), path, protocol,
                                      std::move(callbacks));
}

}  // namespace rota::kube
