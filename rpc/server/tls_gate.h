#pragma once

#include <map>
#include <set>

#include "core/engine.h"
#include "rpc/schema/api.h"
#include "rpc/server/acceptor.h"
#include "rpc/server/authority.h"
#include "rpc/server/pacer.h"
#include "rpc/server/socket_stream.h"
#include "rpc/tls/stream.h"

namespace rota {

/// A TCP connection whose peer has proved that it holds a credential.
struct TlsPeer {
  TlsPeer(uv_loop_t* loop, kj::AutoCloseFd fd, tls::Owned<SSL> ssl);

  std::string address;
  SocketStream socket;
  tls::Stream stream;
  Credential credential;
  bool forCalls = false;

  /// Set for a pool's certificate, in place of `credential`.
  std::optional<JobId> pool;
};

/// Issues credentials, and lets in over TCP those who hold one that is in force. All others fail
/// the handshake, with an alert that names the cause, and leave no event.
///
/// Handshakes, and what nodes send, are paced: users are served while thousands of those wait.
class TlsGate final : kj::TaskSet::ErrorHandler {
 public:
  /// Resolves once it is done with the peer. The gate aborts the socket when the credential is
  /// revoked or expires.
  using Serve = std::function<kj::Promise<void>(TlsPeer&)>;

  TlsGate(uv_loop_t* loop, Engine& engine, kj::AutoCloseFd listener, Serve serve);

  /// Tell nobody before the sync.
  CredentialReply issue(const Caller& caller, const CredentialRequest& request);

  /// In force while the pool that has its serial is, and for that pool's workers alone.
  PoolCredential issueForPool(const std::string& owner);

  /// Whether that is the serial of a user's or an admin's credential that is in force.
  bool admitsUser(const std::string& serial) const;

  /// Closes the connections of credentials that are no longer in force, as it does by itself each
  /// second. Those of the `spared` serial are left until then.
  void closeInvalid(const std::string& spared = "");

 private:
  struct Stranger {
    TlsPeer* peer;
    std::chrono::steady_clock::time_point deadline;
  };

  /// Made when it is first needed, and stored with the first credential.
  const Authority& authority();
  SSL_CTX* context();
  void storeAuthority();
  std::optional<JobId> poolWith(const std::string& serial) const;

  /// X509_V_OK, or why the certificate is refused.
  int judge(const std::string& serial, bool asNode) const;
  int judge(const SSL& ssl, const X509& certificate) const;

  void greet(kj::AutoCloseFd fd);
  kj::Promise<void> turnOfHandshake(std::uint64_t arrival);
  void noteIfAnswered(std::uint64_t arrival);
  void endHandshake(std::uint64_t arrival);
  void holdIfCrowded();
  kj::Promise<void> admit(TlsPeer& peer);
  kj::Promise<void> turnAway(TlsPeer& peer);
  void dropOldestStranger();
  void tick();
  void taskFailed(kj::Exception&& error) override;

  uv_loop_t* loop_;
  Engine& engine_;
  Serve serve_;
  std::optional<Authority> authority_;
  tls::Owned<SSL_CTX> context_;

  std::uint64_t arrivals_ = 0;
  std::map<std::uint64_t, Stranger> strangers_;  // In a handshake or refused, by arrival.
  std::map<std::uint64_t, std::chrono::steady_clock::time_point> answered_;  // By arrival.
  std::set<TlsPeer*> admitted_;
  Micros allValidUntil_ = kNever;  // Of those, on the wall clock.
  std::size_t handshakesInLine_ = 0;
  int recentRefusals_ = 0;

  Pacer pacer_;
  Timer ticker_;
  Acceptor acceptor_;
  kj::TaskSet connections_{*this};
};

}  // namespace rota
