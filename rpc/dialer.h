#pragma once

#include <kj/async-io.h>

#include "rpc/client.h"
#include "rpc/tcp_socket.h"
#include "rpc/tls/bundle.h"

namespace rota {

/// Opens a Client's connections, to a home's socket or over mutual TLS. Each member throws
/// Unreachable, or Refused if trying again is no use.
class Dialer {
 public:
  Dialer(kj::AsyncIoContext& io, const Client::Options& options);

  kj::Own<kj::AsyncIoStream> dial();

  /// Over TLS, waits for the first reply on a stream from dial(): only that shows that the
  /// controller took the credential.
  void awaitWelcome(kj::AsyncIoStream& stream, kj::Promise<void> firstReply);

  /// "in DIRECTORY" or "at HOST:PORT".
  std::string where() const;

 private:
  kj::Own<kj::AsyncIoStream> dialHome();
  [[noreturn]] void giveUp(const std::string& cause) const;

  kj::AsyncIoContext& io_;
  std::filesystem::path home_;
  Address address_;
  std::optional<tls::Bundle> credential_;
};

}  // namespace rota
