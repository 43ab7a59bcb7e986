#pragma once

#include <kj/async-io.h>
#include <openssl/bio.h>

#include <functional>

#include "rpc/tls/openssl.h"

namespace rota::tls {

struct Failure {
  std::string cause;

  /// The alert by which the peer ended the connection, or 0.
  int alert = 0;

  /// The peer's certificate is not one that this side trusts.
  bool untrusted = false;
};

/// TLS over another stream, which must outlive it. (KJ's own shows neither a certificate's serial
/// nor an alert, and cannot refuse a revoked certificate.) Every error is a disconnect.
class Stream final : public kj::AsyncIoStream {
 public:
  /// `ssl` must be set to connect or to accept.
  Stream(kj::AsyncIoStream& inner, Owned<SSL> ssl);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// From now on, what arrives is looked at only once a promise of `turn` resolves. It may be
  /// empty.
  void pace(std::function<kj::Promise<void>()> turn) { turn_ = std::move(turn); }

  /// A client's ends before the server has judged its certificate: a refusal fails the first read.
  kj::Promise<void> handshake();

  SSL& ssl() const { return *ssl_; }

  /// Its cause is empty unless TLS itself has failed.
  const Failure& failure() const { return failure_; }

  kj::Promise<std::size_t> tryRead(void* buffer, std::size_t minBytes,
                                   std::size_t maxBytes) override;
  kj::Promise<void> write(const void* buffer, std::size_t size) override;
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override;
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override { inner_.shutdownWrite(); }

 private:
  kj::Promise<std::size_t> readInto(kj::ArrayPtr<kj::byte> space, std::size_t minBytes,
                                    std::size_t done);

  /// Gives OpenSSL more of the peer's bytes. False at their end.
  kj::Promise<bool> fill();

  bool seal(std::string_view plain);

  /// Sends what OpenSSL has made.
  kj::Promise<void> flush();
  kj::Exception fail();

  kj::AsyncIoStream& inner_;
  Owned<SSL> ssl_;
  Failure failure_;
  std::function<kj::Promise<void>()> turn_;

  // OpenSSL's own memory buffers never shrink, and a controller has thousands of quiet streams.
  static const BIO_METHOD* transport();
  kj::Array<char> buffer_;
  bool filledBuffer_ = false;
  std::string_view unread_;  // Of `buffer_`.
  std::string sealed_;
};

}  // namespace rota::tls
