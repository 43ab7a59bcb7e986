#pragma once

#include "core/schema/records.h"
#include "rpc/tls/openssl.h"

namespace rota {

/// A home's CA. Its certificates say only who the holder is; the log says which are in force.
class Authority {
 public:
  /// A new one, named after the home's id.
  static Authority create(const std::string& home);

  /// Throws unless `pem` came from pem().
  static Authority load(const std::string& pem);

  /// With the CA's key.
  std::string pem() const;

  static std::string newSerial();

  /// The PEM bundle, with a new key. Its certificate is good for a client alone.
  std::string issue(const Credential& credential) const;

  /// For the controller's side of connections, with a new key.
  tls::Owned<SSL_CTX> serverContext() const;

 private:
  Authority() = default;

  tls::Owned<EVP_PKEY> key_;
  tls::Owned<X509> certificate_;
};

/// A new key, and a certificate for browsers that it signs itself, in PEM. `alternativeName` is
/// DNS:NAME or IP:ADDRESS. No CA is involved, so nobody need trust one that could sign for any
/// site.
std::string selfSignedPem(const std::string& alternativeName);

}  // namespace rota
