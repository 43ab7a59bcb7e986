#include "rpc/tls/bundle.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <fstream>

#include "core/wording.h"
#include "rpc/tls/stream.h"

namespace rota::tls {
namespace {

constexpr std::size_t kLargestFile = 65536;

[[noreturn]] void refuseFile(const std::filesystem::path& file, const std::string& cause) {
  throw std::invalid_argument(concat("cannot use the credential ", file.string(), ": ", cause));
}

Pem readPem(const std::filesystem::path& file) {
  std::string text(kLargestFile, '\0');
  std::ifstream stream(file);
  if (!stream || stream.read(text.data(), std::ssize(text)).bad()) {
    refuseFile(file, std::generic_category().message(errno));
  }
  text.resize(stream.gcount());
  Pem pem = Pem::parse(text);
  if (!pem.key || pem.certificates.size() < 2) {
    refuseFile(file, concat("it lacks ", pem.key ? "its own or the CA's certificate" : "a key",
                            "; it must be all that `rota credential create` printed"));
  }
  if (X509_check_private_key(pem.certificates.front().get(), pem.key.get()) != 1) {
    refuseFile(file, "its key is not that of its first certificate");
  }
  return pem;
}

}  // namespace

Bundle::Bundle(const std::filesystem::path& file) : file_(file) {
  const Pem pem = readPem(file);
  X509& certificate = *pem.certificates.front();
  X509& authority = *pem.certificates.back();
  name_ = subjectOf(certificate, NID_commonName);
  forNode_ = subjectOf(certificate, NID_organizationalUnitName) == nameOf(CredentialRole::node);
  home_ = subjectOf(authority, NID_commonName);
  context_ = makeContext(*pem.key, certificate, authority);
}

Owned<SSL> Bundle::connectAsUser() const {
  Owned<SSL> ssl = own(SSL_new(context_.get()));
  SSL_set_connect_state(ssl.get());
  // Or a user who is named like the controller would pass this check, if not that of the purpose.
  SSL_set_hostflags(ssl.get(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  check(SSL_set1_host(ssl.get(), kControllerName) == 1);
  return ssl;
}

Owned<SSL> Bundle::connectAsNode() const {
  Owned<SSL> ssl = connectAsUser();
  check(SSL_set_alpn_protos(ssl.get(), reinterpret_cast<const unsigned char*>(kNodeProtocol.data()),
                            kNodeProtocol.size()) == 0);
  return ssl;
}

std::optional<Refusal> Bundle::explain(const Failure& failure, const std::string& address) const {
  if (failure.untrusted) {
    return Refusal{RefusalKind::forbidden,
                   concat("what answers at ", address, " is not the controller that issued ",
                          file_.string(), " (", failure.cause, ")"),
                   "Check the address, or get a credential from that controller's admin."};
  }
  const auto refused = [&](std::string_view cause, bool forNode) {
    return Refusal{
        RefusalKind::forbidden,
        concat("the controller at ", address, " refused ", file_.string(), ": ", cause),
        concat("An admin can make another with `rota credential create ",
               forNode ? "--node" : "--user", " ", forNode == forNode_ ? name_ : "NAME", "`.")};
  };
  switch (failure.alert) {
    case SSL_AD_CERTIFICATE_REVOKED:
      return refused("it has been revoked", forNode_);
    case SSL_AD_CERTIFICATE_EXPIRED:
      return refused("it has expired", forNode_);
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
      return refused(forNode_ ? "it is a node's credential, not a user's"
                              : "it is a user's credential, not a node's",
                     !forNode_);
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_DECRYPT_ERROR:
      return refused("another CA signed it", forNode_);
    case SSL_AD_BAD_CERTIFICATE:
      return refused("it has no record of issuing it", forNode_);
    default:
      return std::nullopt;
  }
}

}  // namespace rota::tls
