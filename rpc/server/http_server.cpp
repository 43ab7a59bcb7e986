#include "rpc/server/http_server.h"

#include <microhttpd.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <mutex>
#include <thread>

namespace rota {
namespace {

using HttpClock = std::chrono::steady_clock;
using ExchangeId = std::uint64_t;

// Past it, each new connection takes the place of the one that has been idle or slow for longest.
constexpr std::size_t kMostIdleConnections = 512;
constexpr unsigned kMostHttpConnections = 4096;
constexpr unsigned kSilentSeconds = 30;

/// Carries answers to the server's thread.
class Mailbox {
 public:
  struct Letter {
    ExchangeId exchange;
    HttpResponse response;
  };

  int descriptor() const { return bell_.get(); }
  void ring() const { eventfd_write(bell_.get(), 1); }

  void send(HttpClock::time_point due, Letter letter) {
    const std::lock_guard lock(mutex_);
    letters_.emplace(due, std::move(letter));
    ring();
  }

  std::vector<Letter> takeDue() {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    std::vector<Letter> due;
    while (!letters_.empty() && letters_.begin()->first <= HttpClock::now()) {
      due.push_back(std::move(letters_.extract(letters_.begin()).mapped()));
    }
    return due;
  }

  std::optional<std::int64_t> millisecondsToNext() {
    const std::lock_guard lock(mutex_);
    if (letters_.empty()) {
      return std::nullopt;
    }
    const auto left = letters_.begin()->first - HttpClock::now();
    return std::max<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0);
  }

 private:
  kj::AutoCloseFd bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::multimap<HttpClock::time_point, Letter> letters_;
};

std::map<std::string, std::string> valuesOf(MHD_Connection* connection, MHD_ValueKind kind) {
  std::map<std::string, std::string> values;
  const auto add = [](void* into, MHD_ValueKind its, const char* key, const char* value) {
    std::string name = key;
    if (its == MHD_HEADER_KIND) {
      std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    }
    static_cast<decltype(values)*>(into)->emplace(name, value == nullptr ? "" : value);
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, add, &values);
  return values;
}

MHD_Result queueResponse(MHD_Connection* connection, HttpResponse response) {
  std::string body = response.makeBody ? response.makeBody() : std::move(response.body);
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> made(
      MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  response.headers.insert(response.headers.end(), {{"Content-Type", response.type},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Cache-Control", "no-store"}});
  for (const auto& [name, value] : response.headers) {
    MHD_add_response_header(made.get(), name.c_str(), value.c_str());
  }
  return MHD_queue_response(connection, response.status, made.get());
}

bool announcesTooMuch(const HttpRequest& request) {
  const auto length = request.headers.find("content-length");
  return length != request.headers.end() &&
         std::strtoull(length->second.c_str(), nullptr, 10) > HttpServer::kLargestBody;
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(kj::AutoCloseFd listener, HttpHandler handler, std::optional<Identity> identity)
      : handler_(std::move(handler)), identity_(std::move(identity)) {
    std::vector<MHD_OptionItem> options{
        {MHD_OPTION_LISTEN_SOCKET, listener.release(), nullptr},
        {MHD_OPTION_CONNECTION_LIMIT, kMostHttpConnections, nullptr},
        {MHD_OPTION_CONNECTION_TIMEOUT, kSilentSeconds, nullptr}};
    if (identity_) {
      options.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, identity_->key.data()});
      options.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, identity_->certificates.data()});
      options.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, versions_.data()});
    }
    options.push_back({MHD_OPTION_END, 0, nullptr});
    daemon_ = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (identity_ ? MHD_USE_TLS : MHD_NO_FLAG), 0,
        nullptr, nullptr, onRequest, this, MHD_OPTION_NOTIFY_CONNECTION, onConnection, this,
        MHD_OPTION_NOTIFY_COMPLETED, onCompleted, this, MHD_OPTION_ARRAY, options.data(),
        MHD_OPTION_END);
    if (daemon_ == nullptr) {
      throw std::runtime_error(identity_ ? "cannot serve TLS with that key and certificate"
                                         : "cannot start the HTTP server");
    }
    thread_ = std::thread([this] { run(); });
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    stopping_ = true;
    mailbox_->ring();
    thread_.join();
    for (const auto& [id, peer] : waiting_) {
      MHD_resume_connection(peer->connection);
    }
    MHD_stop_daemon(daemon_);
  }

 private:
  /// A connection, and its current request.
  struct Peer {
    MHD_Connection* connection;
    ExchangeId id = 0;  // Its key in idle_ or waiting_.
    std::optional<HttpRequest> request{};
    std::optional<HttpResponse> response{};
  };

  static void onConnection(void* self, MHD_Connection* connection, void** context,
                           MHD_ConnectionNotificationCode code) {
    Impl& server = *static_cast<Impl*>(self);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      auto peer = std::make_unique<Peer>(Peer{connection});
      server.markIdle(*peer);
      *context = peer.release();
    } else {
      const std::unique_ptr<Peer> peer(static_cast<Peer*>(*context));
      server.idle_.erase(peer->id);
    }
  }

  static void onCompleted(void* /*self*/, MHD_Connection* /*connection*/, void** context,
                          MHD_RequestTerminationCode /*code*/) {
    if (auto* peer = static_cast<Peer*>(*context)) {
      peer->request.reset();
      peer->response.reset();
    }
  }

  static MHD_Result onRequest(void* self, MHD_Connection* connection, const char* path,
                              const char* method, const char* /*version*/, const char* data,
                              std::size_t* size, void** context) {
    *context =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Peer& peer = *static_cast<Peer*>(*context);
    try {
      if (peer.response) {
        return queueResponse(connection, std::move(*peer.response));
      }
      if (!peer.request) {
        peer.request = {method, path, valuesOf(connection, MHD_GET_ARGUMENT_KIND),
                        valuesOf(connection, MHD_HEADER_KIND),
                        valuesOf(connection, MHD_COOKIE_KIND)};
        return announcesTooMuch(*peer.request)
                   ? queueResponse(connection,
                                   {.status = 413, .body = "A request may have 64 KiB.\n"})
                   : MHD_YES;
      }
      if (*size > 0) {
        peer.request->body.append(data, std::exchange(*size, 0));
        return peer.request->body.size() > kLargestBody ? MHD_NO : MHD_YES;
      }
      static_cast<Impl*>(self)->handOver(peer, *peer.request);
      return MHD_YES;
    } catch (const std::exception& error) {
      spdlog::warn("an HTTP request failed: {}", error.what());
      return MHD_NO;
    }
  }

  void handOver(Peer& peer, const HttpRequest& request) {
    const ExchangeId id = ++lastId_;
    handler_(request, Respond([mailbox = mailbox_, id](auto delay, HttpResponse response) {
               mailbox->send(HttpClock::now() + delay, {id, std::move(response)});
             }));
    idle_.erase(std::exchange(peer.id, id));
    waiting_[id] = &peer;
    MHD_suspend_connection(peer.connection);
  }

  void markIdle(Peer& peer) {
    if (idle_.size() >= kMostIdleConnections) {
      MHD_Connection* oldest = idle_.extract(idle_.begin()).mapped()->connection;
      shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
               SHUT_RDWR);
    }
    peer.id = ++lastId_;
    idle_[peer.id] = &peer;
  }

  int millisecondsToSleep() {
    std::optional<std::int64_t> sleep = mailbox_->millisecondsToNext();
    if (MHD_UNSIGNED_LONG_LONG its = 0; MHD_get_timeout(daemon_, &its) == MHD_YES) {
      sleep = std::min(sleep.value_or(INT_MAX), static_cast<std::int64_t>(its));
    }
    return static_cast<int>(sleep.value_or(-1));
  }

  void run() {
    const int events = MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    while (!stopping_) {
      for (Mailbox::Letter& letter : mailbox_->takeDue()) {
        if (const auto waiter = waiting_.extract(letter.exchange)) {
          Peer& peer = *waiter.mapped();
          peer.response = std::move(letter.response);
          markIdle(peer);
          MHD_resume_connection(peer.connection);
        }
      }
      MHD_run(daemon_);
      std::array<pollfd, 2> sources{{{events, POLLIN, 0}, {mailbox_->descriptor(), POLLIN, 0}}};
      if (!stopping_) {
        poll(sources.data(), sources.size(), millisecondsToSleep());
      }
    }
  }

  HttpHandler handler_;
  std::optional<Identity> identity_;
  std::string versions_ = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  ExchangeId lastId_ = 0;
  std::map<ExchangeId, Peer*> idle_;     // They read, write or rest.
  std::map<ExchangeId, Peer*> waiting_;  // For the handler's answer.
  MHD_Daemon* daemon_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

HttpServer::HttpServer(kj::AutoCloseFd listener, HttpHandler handler,
                       std::optional<Identity> identity)
    : impl_(std::make_unique<Impl>(std::move(listener), std::move(handler), std::move(identity))) {}

HttpServer::~HttpServer() = default;

}  // namespace rota
