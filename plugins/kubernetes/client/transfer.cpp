#include "plugins/kubernetes/client/transfer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "core/wording.h"
#include "plugins/kubernetes/client/answers.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

constexpr long kConnectSeconds = 10;

/// The server gives up after 60, and says why.
constexpr long kRequestSeconds = 70;

/// A peer that has vanished is noticed after half a minute.
int keepSocketAlive(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  return CURL_SOCKOPT_OK;
}

/// Keepalive probes are not sent while a request waits for its acknowledgement. Not for a
/// WebSocket, whose peer may leave its input unread for long.
int keepRequestAlive(void* unused, curl_socket_t socket, curlsocktype purpose) {
  const int milliseconds = 30'000;
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds);
  return keepSocketAlive(unused, socket, purpose);
}

void setBlob(CURL* easy, CURLoption option, const std::string& bytes) {
  curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_COPY};
  curl_easy_setopt(easy, option, &blob);
}

template <typename Handle>
Handle* madeByCurl(Handle* handle) {
  if (handle == nullptr) {
    throw std::runtime_error("libcurl is out of memory or descriptors");
  }
  return handle;
}

CURLM* makeMulti() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  return madeByCurl(kStarted == CURLE_OK ? curl_multi_init() : nullptr);
}

}  // namespace

TransferPool::TransferPool(EventLoop& loop, long connections)
    : loop_(loop.uv()),
      multi_(makeMulti()),
      timer_(loop_, [this] { advance(CURL_SOCKET_TIMEOUT, 0); }) {
  const curl_multi_timer_callback setTimer = [](CURLM* /*multi*/, long milliseconds, void* pool) {
    auto& self = *static_cast<TransferPool*>(pool);
    // A timer that is no longer wanted fires to no effect. One that fires early would not be set
    // again, so the loop's coarse clock is brought up to date and given a margin.
    if (milliseconds >= 0) {
      uv_update_time(self.loop_);
      self.timer_.start(std::chrono::milliseconds(milliseconds > 0 ? milliseconds + 2 : 0));
    }
    return 0;
  };
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, setTimer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watchSocket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, connections);
}

TransferPool::~TransferPool() { curl_multi_cleanup(multi_); }

int TransferPool::watchSocket(CURL* /*easy*/, curl_socket_t socket, int what, void* pool,
                              void* /*own*/) {
  auto& self = *static_cast<TransferPool*>(pool);
  if (what == CURL_POLL_REMOVE) {
    self.polls_.erase(socket);
    return 0;
  }
  UvHandle<uv_poll_t>& poll = self.polls_[socket];
  if (!poll) {
    poll = makeHandle(pool, uv_poll_init_socket, self.loop_, socket);
  }
  const auto ready = [](uv_poll_t* handle, int status, int events) {
    uv_os_fd_t fd = -1;
    uv_fileno(reinterpret_cast<uv_handle_t*>(handle), &fd);
    // After an error libcurl reads, and so finds what came before it, and its cause.
    const bool readable = status < 0 || (events & UV_READABLE) != 0;
    const bool writable = status < 0 || (events & UV_WRITABLE) != 0;
    auto& owner = ownerOf<TransferPool>(handle);
    if (status < 0) {
      uv_poll_start(handle, UV_READABLE, handle->poll_cb);  // libuv has stopped it.
    }
    owner.advance(fd, (readable ? CURL_CSELECT_IN : 0) | (writable ? CURL_CSELECT_OUT : 0));
  };
  uv_poll_start(poll.get(),
                ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                    ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0),
                ready);
  return 0;
}

void TransferPool::advance(curl_socket_t socket, int events) {
  const auto self = shared_from_this();
  int count = 0;
  curl_multi_socket_action(multi_, socket, events, &count);
  for (const std::weak_ptr<Transfer>& listed : std::exchange(withPieces_, {})) {
    if (const auto transfer = listed.lock()) {
      transfer->listed_ = false;
      transfer->piece_(std::exchange(transfer->body_, {}));
    }
  }
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    char* transfer = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
    reinterpret_cast<Transfer*>(transfer)->shared_from_this()->finish(message->data.result);
  }
}

Transfer::Transfer(std::shared_ptr<TransferPool> pool, const Connection& connection,
                   const Login& login)
    : pool_(std::move(pool)),
      connection_(connection),
      easy_(madeByCurl(curl_easy_init())),
      headers_(connection.headers) {
  headers_.push_back(
      concat("Host: ", connection.host, connection.port.empty() ? "" : ":", connection.port));
  headers_.emplace_back("User-Agent: rota");
  if (!login.token.empty()) {
    headers_.push_back("Authorization: Bearer " + login.token);
  }
  curl_easy_setopt(easy_, CURLOPT_PRIVATE, this);
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, error_.data());
  curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
  // Or cancelling would wait for a name to be resolved.
  curl_easy_setopt(easy_, CURLOPT_QUICK_EXIT, 1L);
  // Each stream has a connection, so no limit on streams applies, and none can hold up another.
  curl_easy_setopt(easy_, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy_, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy_, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  setTrust(login);
  setRoute();
}

Transfer::~Transfer() {
  curl_multi_remove_handle(pool_->multi_, easy_);
  curl_easy_cleanup(easy_);
}

void Transfer::setTrust(const Login& login) {
  curl_easy_setopt(easy_, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
  if (connection_.insecure || !login.authority.empty()) {
    curl_easy_setopt(easy_, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy_, CURLOPT_CAPATH, nullptr);
  }
  if (connection_.insecure) {
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYHOST, 0L);
  } else if (!login.authority.empty()) {
    setBlob(easy_, CURLOPT_CAINFO_BLOB, login.authority);
  }
  if (!login.key.empty()) {
    setBlob(easy_, CURLOPT_SSLCERT_BLOB, login.certificate);
    setBlob(easy_, CURLOPT_SSLKEY_BLOB, login.key);
    curl_easy_setopt(easy_, CURLOPT_KEYPASSWD, "");  // Never a prompt.
  }
}

void Transfer::setRoute() {
  if (!connection_.tlsName.empty()) {
    route_.reset(curl_slist_append(nullptr, concat("::", connection_.host, ":").c_str()));
    curl_easy_setopt(easy_, CURLOPT_CONNECT_TO, route_.get());
  }
  curl_easy_setopt(easy_, CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(easy_, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // As for kubectl, the environment's proxy is not for this machine, and a SOCKS proxy resolves.
  const std::string& host = connection_.host;
  std::string proxy = connection_.proxy;
  if (proxy.starts_with("socks5:")) {
    proxy.insert(proxy.find(':'), "h");
  }
  if (!proxy.empty() || host == "localhost" || host == "[::1]" || host.starts_with("127.")) {
    curl_easy_setopt(easy_, CURLOPT_PROXY, proxy.c_str());
    curl_easy_setopt(easy_, CURLOPT_NOPROXY, "");
  }
}

void Transfer::whenConnected(std::function<void()> connected) {
  connected_ = std::move(connected);
  const curl_prereq_callback call = [](void* self, char* /*address*/, char* /*ownAddress*/,
                                       int /*port*/, int /*ownPort*/) {
    static_cast<Transfer*>(self)->connected_();
    return CURL_PREREQFUNC_OK;
  };
  curl_easy_setopt(easy_, CURLOPT_PREREQFUNCTION, call);
  curl_easy_setopt(easy_, CURLOPT_PREREQDATA, this);
}

void Transfer::start(const Request& request, Piece piece, Done done) {
  piece_ = std::move(piece);
  headers_.emplace_back("Accept: application/json, */*");
  headers_.emplace_back("Expect:");
  if (request.method != "GET") {
    headers_.push_back("Content-Type: " + request.contentType);
    curl_easy_setopt(easy_, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    curl_easy_setopt(easy_, CURLOPT_COPYPOSTFIELDS, request.body.data());
  }
  for (const std::string& header : std::exchange(headers_, {})) {
    headerList_.reset(madeByCurl(curl_slist_append(headerList_.release(), header.c_str())));
  }
  const curl_write_callback body = [](char* bytes, size_t /*one*/, size_t size, void* self) {
    static_cast<Transfer*>(self)->take({bytes, size});
    return size;
  };
  const curl_write_callback header = [](char* /*line*/, size_t /*one*/, size_t size, void* self) {
    static_cast<Transfer*>(self)->take({});
    return size;
  };
  curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headerList_.get());
  curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, body);
  curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
  curl_easy_setopt(easy_, CURLOPT_HEADERFUNCTION, header);
  curl_easy_setopt(easy_, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(easy_, CURLOPT_TIMEOUT, piece_ ? 0L : kRequestSeconds);
  curl_easy_setopt(easy_, CURLOPT_SOCKOPTFUNCTION, keepRequestAlive);
  run(request.path, std::move(done));
}

void Transfer::connect(Done done) {
  onlyConnects_ = true;
  curl_easy_setopt(easy_, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(easy_, CURLOPT_SOCKOPTFUNCTION, keepSocketAlive);
  run("/", std::move(done));
}

void Transfer::run(const std::string& path, Done done) {
  done_ = std::move(done);
  std::string url = connection_.server + path;
  if (!connection_.tlsName.empty()) {
    url.replace(url.find("://") + 3, connection_.host.size(), connection_.tlsName);
  }
  curl_easy_setopt(easy_, CURLOPT_URL, url.c_str());
  curl_multi_add_handle(pool_->multi_, easy_);
}

long Transfer::code() const {
  long code = 0;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &code);
  return code;
}

std::optional<std::chrono::seconds> Transfer::retryAfter() const {
  curl_off_t seconds = 0;
  curl_easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
  return seconds > 0 ? std::optional(std::chrono::seconds(seconds)) : std::nullopt;
}

void Transfer::take(std::string_view bytes) {
  body_ += bytes;
  if (piece_ && code() / 100 == 2 && !std::exchange(listed_, true)) {
    pool_->withPieces_.push_back(weak_from_this());
  }
}

void Transfer::finish(CURLcode result) {
  if (result == CURLE_OK) {
    done_(responseOf(onlyConnects_ ? 200 : code(), std::move(body_)));
    return;
  }
  done_({.message =
             concat(code() == 0 ? "cannot reach" : "lost", " the API server ", connection_.server,
                    ": ", error_[0] != '\0' ? error_.data() : curl_easy_strerror(result))});
}

}  // namespace rota::kube
