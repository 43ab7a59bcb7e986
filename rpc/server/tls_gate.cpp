#include "rpc/server/tls_gate.h"

#include <openssl/ssl.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include "core/config.h"
#include "core/events.h"
#include "core/wording.h"
#include "rpc/server/heartbeat.h"
#include "rpc/tcp_socket.h"

namespace rota {
namespace {

using namespace std::chrono_literals;

constexpr auto kHandshakeTimeout = 10s;
constexpr std::size_t kMaxStrangers = 512;

// Those that wait for the processor.
constexpr std::size_t kMostHandshakesInLine = 16;

// Those that have been answered and wait for their peer. Without a bound, newcomers would push out
// each slow peer before it can reply. One counts only this long, so that a quiet one only delays.
constexpr std::size_t kMostAnswered = kMaxStrangers / 2;
constexpr auto kAnsweredCountsFor = 2s;

// Shorter than a client's own, so that one which gives up has been expected back before it resets.
constexpr auto kSilenceLimit = 15s;

// Past these, the log gets one refusal a second.
constexpr int kRefusalsLoggedAtOnce = 20;

constexpr Micros kLongestLifetime = kSecond * 3600 * 24 * 365 * 100;

int chooseProtocol(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* chosenSize,
                   const unsigned char* offered, unsigned offeredSize, void* /*data*/) {
  const std::string_view list(reinterpret_cast<const char*>(offered), offeredSize);
  if (list != tls::kNodeProtocol && list != tls::kCallsProtocol) {
    return SSL_TLSEXT_ERR_NOACK;
  }
  *chosen = offered + 1;
  *chosenSize = offered[0];
  return SSL_TLSEXT_ERR_OK;
}

/// `protocol` has its length byte.
bool speaks(const SSL& ssl, std::string_view protocol) {
  const unsigned char* chosen = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(&ssl, &chosen, &size);
  return std::string_view(reinterpret_cast<const char*>(chosen), size) == protocol.substr(1);
}

bool hasHungUp(int socket) {
  pollfd state{socket, POLLRDHUP, 0};
  return poll(&state, 1, 0) > 0;
}

std::optional<Refusal> refuse(const CredentialRequest& request) {
  const bool forNode = request.role == CredentialRole::node;
  if (std::ranges::count(kAllCredentialRoles, request.role) == 0) {
    return Refusal{RefusalKind::invalid, "this controller does not know that role"};
  }
  if (const auto problem = problemWithName(request.name)) {
    return Refusal{RefusalKind::invalid, *problem};
  }
  // A node takes a number for a uid, so "0" would be root under another name.
  if (!forNode && request.name.find_first_not_of("0123456789") == std::string::npos) {
    return Refusal{RefusalKind::invalid, "the user's name is a number",
                   "Give the name of their account on the nodes."};
  }
  if (request.lifetime <= 0 || request.lifetime > kLongestLifetime) {
    return Refusal{RefusalKind::invalid, "a lifetime must be over 0, and at most 100 years"};
  }
  return std::nullopt;
}

}  // namespace

TlsPeer::TlsPeer(uv_loop_t* loop, kj::AutoCloseFd fd, tls::Owned<SSL> ssl)
    : address(peerAddressOf(fd.get()).text()),
      socket(loop, std::move(fd)),
      stream(socket, std::move(ssl)) {}

TlsGate::TlsGate(uv_loop_t* loop, Engine& engine, kj::AutoCloseFd listener, Serve serve)
    : loop_(loop),
      engine_(engine),
      serve_(std::move(serve)),
      pacer_(loop, std::chrono::microseconds(
                       heartbeat::longestWaitInLine(engine.state().cluster.nodeTimeout))),
      ticker_(loop, [this] { tick(); }),
      acceptor_(loop, std::move(listener), [this](kj::AutoCloseFd fd) { greet(std::move(fd)); }) {
  engine_.observe([this](const Event& event, const Job* /*job*/) {
    if (isA<CredentialRevoked>(event)) {
      allValidUntil_ = 0;
    }
  });
}

const Authority& TlsGate::authority() {
  if (!authority_) {
    const auto stored = engine_.authority();
    authority_ =
        stored ? Authority::load(*stored) : Authority::create(engine_.state().cluster.home);
  }
  return *authority_;
}

SSL_CTX* TlsGate::context() {
  if (context_) {
    return context_.get();
  }
  context_ = authority().serverContext();
  SSL_CTX_set_alpn_select_cb(context_.get(), chooseProtocol, nullptr);
  const auto verify = [](X509_STORE_CTX* chain, void* gate) {
    if (X509_verify_cert(chain) != 1) {
      return 0;
    }
    const auto* ssl =
        static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
    const int verdict = static_cast<TlsGate*>(gate)->judge(*ssl, *X509_STORE_CTX_get0_cert(chain));
    X509_STORE_CTX_set_error(chain, verdict);
    return verdict == X509_V_OK ? 1 : 0;
  };
  SSL_CTX_set_cert_verify_callback(context_.get(), verify, this);
  ticker_.every(1s);
  return context_.get();
}

CredentialReply TlsGate::issue(const Caller& caller, const CredentialRequest& request) {
  if (auto refusal = refuse(request)) {
    return {.refusal = std::move(refusal)};
  }
  const Credential credential{.serial = Authority::newSerial(),
                              .role = request.role,
                              .name = request.name,
                              .expiresAt = engine_.wallClock() + request.lifetime};
  std::string bundle = authority().issue(credential);
  storeAuthority();
  if (auto refusal = engine_.issueCredential(caller, credential)) {
    return {.refusal = std::move(refusal)};
  }
  return {credential, std::move(bundle)};
}

void TlsGate::storeAuthority() {
  if (engine_.lacksAuthority()) {
    engine_.createAuthority(authority().pem());
  }
}

PoolCredential TlsGate::issueForPool(const std::string& owner) {
  const Credential credential{.serial = Authority::newSerial(),
                              .name = owner,
                              .expiresAt = engine_.wallClock() + kLongestLifetime};
  std::string bundle = authority().issue(credential);
  storeAuthority();
  return {credential.serial, std::move(bundle)};
}

std::optional<JobId> TlsGate::poolWith(const std::string& serial) const {
  const State& state = engine_.state();
  for (const auto& [key, id] : state.index.pools) {
    if (state.job(id).submission->pool->serial == serial) {
      return id;
    }
  }
  return std::nullopt;
}

int TlsGate::judge(const std::string& serial, bool asNode) const {
  const auto& credentials = engine_.state().cluster.credentials;
  const auto found = credentials.find(serial);
  if (found == credentials.end()) {
    return X509_V_ERR_CERT_REJECTED;
  }
  const Credential& credential = found->second;
  if (credential.revoked) {
    return X509_V_ERR_CERT_REVOKED;
  }
  if (credential.expiresAt <= engine_.wallClock()) {
    return X509_V_ERR_CERT_HAS_EXPIRED;
  }
  return asNode == (credential.role == CredentialRole::node) ? X509_V_OK
                                                             : X509_V_ERR_INVALID_PURPOSE;
}

int TlsGate::judge(const SSL& ssl, const X509& certificate) const {
  const std::string serial = tls::serialOf(certificate);
  return speaks(ssl, tls::kCallsProtocol) && poolWith(serial)
             ? X509_V_OK
             : judge(serial, speaks(ssl, tls::kNodeProtocol));
}

bool TlsGate::admitsUser(const std::string& serial) const {
  return judge(serial, false) == X509_V_OK;
}

void TlsGate::greet(kj::AutoCloseFd fd) {
  // Answering those that gave up in a long line would make the rest give up too.
  if (hasHungUp(fd.get())) {
    return;
  }
  // The oldest goes, so that connections which say nothing cannot keep others out.
  if (strangers_.size() >= kMaxStrangers) {
    dropOldestStranger();
  }
  tuneConnection(fd.get(), kSilenceLimit);
  tls::Owned<SSL> ssl = tls::own(SSL_new(context()));
  SSL_set_accept_state(ssl.get());
  auto owned = kj::heap<TlsPeer>(loop_, std::move(fd), std::move(ssl));
  TlsPeer& peer = *owned;
  const std::uint64_t arrival = ++arrivals_;
  strangers_[arrival] = {&peer, std::chrono::steady_clock::now() + kHandshakeTimeout};
  peer.stream.pace([this, arrival] { return turnOfHandshake(arrival); });
  auto served = peer.stream.handshake().then(
      [this, &peer, arrival] {
        strangers_.erase(arrival);
        endHandshake(arrival);
        peer.stream.pace({});
        return admit(peer);
      },
      [this, &peer, arrival](kj::Exception&& /*error*/) {
        endHandshake(arrival);
        return turnAway(peer);
      });
  connections_.add(served.attach(kj::defer([this, arrival, owned = std::move(owned)]() mutable {
    strangers_.erase(arrival);
    admitted_.erase(owned.get());
  })));
}

kj::Promise<void> TlsGate::turnOfHandshake(std::uint64_t arrival) {
  ++handshakesInLine_;
  holdIfCrowded();
  return pacer_.turn()
      .then([this, arrival] {
        connections_.add(kj::evalLater([this, arrival] { noteIfAnswered(arrival); }));
      })
      .attach(kj::defer([this] {
        --handshakesInLine_;
        holdIfCrowded();
      }));
}

void TlsGate::noteIfAnswered(std::uint64_t arrival) {
  const auto stranger = strangers_.find(arrival);
  if (stranger == strangers_.end()) {
    return;
  }
  const tls::Stream& stream = stranger->second.peer->stream;
  if (stream.failure().cause.empty() && BIO_number_written(SSL_get_wbio(&stream.ssl())) > 0) {
    answered_.try_emplace(arrival, std::chrono::steady_clock::now());
    holdIfCrowded();
  }
}

void TlsGate::endHandshake(std::uint64_t arrival) {
  answered_.erase(arrival);
  holdIfCrowded();
}

void TlsGate::holdIfCrowded() {
  acceptor_.hold(handshakesInLine_ >= kMostHandshakesInLine || answered_.size() >= kMostAnswered);
}

kj::Promise<void> TlsGate::admit(TlsPeer& peer) {
  const X509* certificate = SSL_get0_peer_certificate(&peer.stream.ssl());
  // A peer can draw its handshake out past a revocation.
  if (certificate == nullptr || judge(peer.stream.ssl(), *certificate) != X509_V_OK) {
    return kj::READY_NOW;
  }
  const std::string serial = tls::serialOf(*certificate);
  peer.forCalls = speaks(peer.stream.ssl(), tls::kCallsProtocol);
  peer.pool = poolWith(serial);
  // The broker hangs up on a worker when its pod ends.
  if (peer.pool) {
    return serve_(peer);
  }
  peer.credential = engine_.state().cluster.credentials.at(serial);
  admitted_.insert(&peer);
  allValidUntil_ = std::min(allValidUntil_, peer.credential.expiresAt);
  if (peer.credential.role == CredentialRole::node) {
    peer.stream.pace([this] { return pacer_.turn(); });
  }
  return serve_(peer);
}

kj::Promise<void> TlsGate::turnAway(TlsPeer& peer) {
  const std::string& cause = peer.stream.failure().cause;
  if (!cause.empty() && recentRefusals_ < kRefusalsLoggedAtOnce) {
    ++recentRefusals_;
    spdlog::warn("refused a connection from {}: {}", peer.address, cause);
  }
  // A close with bytes unread is a reset, which could overtake the alert.
  peer.socket.shutdownWrite();
  auto unread = kj::heapArray<kj::byte>(16384);
  auto ended = peer.socket.tryRead(unread.begin(), unread.size(), unread.size());
  return ended.ignoreResult().attach(std::move(unread));
}

void TlsGate::dropOldestStranger() {
  strangers_.begin()->second.peer->socket.abort();
  strangers_.erase(strangers_.begin());
}

void TlsGate::closeInvalid(const std::string& spared) {
  allValidUntil_ = kNever;
  std::erase_if(admitted_, [&](TlsPeer* peer) {
    const Credential& credential = peer->credential;
    const int verdict = judge(credential.serial, credential.role == CredentialRole::node);
    if (verdict == X509_V_OK || credential.serial == spared) {
      allValidUntil_ = std::min(allValidUntil_, verdict == X509_V_OK ? credential.expiresAt : 0);
      return false;
    }
    spdlog::warn("closed the connection of {} {} from {}: {}", nameOf(credential.role),
                 credential.name, peer->address, X509_verify_cert_error_string(verdict));
    peer->socket.abort();
    return true;
  });
}

void TlsGate::tick() {
  const auto now = std::chrono::steady_clock::now();
  while (!strangers_.empty() && strangers_.begin()->second.deadline <= now) {
    dropOldestStranger();
  }
  std::erase_if(answered_,
                [now](const auto& one) { return one.second + kAnsweredCountsFor <= now; });
  holdIfCrowded();
  if (engine_.wallClock() >= allValidUntil_) {
    closeInvalid();
  }
  recentRefusals_ = std::max(recentRefusals_ - 1, 0);
}

void TlsGate::taskFailed(kj::Exception&& error) {
  spdlog::warn("a connection failed: {}", error.getDescription().cStr());
}

}  // namespace rota
