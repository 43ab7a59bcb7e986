#pragma once

// What both ends of a TLS connection share.

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rota::tls {

/// In the controller's certificate, whatever its host is called.
inline constexpr const char* kControllerName = "rota-controller";

/// The ALPN list, with its length byte, by which an agent asks for a node's interface.
inline constexpr std::string_view kNodeProtocol = "\x09rota-node";

/// The same, for rpc/schema/calls.capnp.
inline constexpr std::string_view kCallsProtocol = "\x0arota-calls";

struct Free {
  void operator()(BIO* bio) const;
  void operator()(EVP_PKEY* key) const;
  void operator()(SSL* ssl) const;
  void operator()(SSL_CTX* context) const;
  void operator()(X509* certificate) const;
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

/// Empties OpenSSL's queue of errors, and returns the first one's reason.
std::string takeError();

/// For calls that fail only for want of memory or of an algorithm. Throws std::runtime_error.
void check(bool succeeded);

template <typename T>
Owned<T> own(T* made) {
  check(made != nullptr);
  return Owned<T>(made);
}

/// A PEM file's key, or null, and its certificates in order.
struct Pem {
  Owned<EVP_PKEY> key;
  std::vector<Owned<X509>> certificates;

  static Pem parse(std::string_view text);
};

std::string toPem(const EVP_PKEY& key);
std::string toPem(const X509& certificate);

/// In lower-case hexadecimal.
std::string serialOf(const X509& certificate);

/// A part of the subject, such as NID_commonName. Empty if it has none.
std::string subjectOf(const X509& certificate, int part);

/// TLS 1.3, in which the peer must show a certificate of `authority` in every handshake.
Owned<SSL_CTX> makeContext(EVP_PKEY& key, X509& certificate, X509& authority);

}  // namespace rota::tls
