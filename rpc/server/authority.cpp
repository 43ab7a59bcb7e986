#include "rpc/server/authority.h"

#include <openssl/ec.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <charconv>
#include <stdexcept>

#include "core/wording.h"

namespace rota {
namespace {

using tls::check;
using tls::Owned;

// Wide, so that a node's wrong clock cannot lock it out. The end is RFC 5280's "never".
constexpr const char* kEarliest = "20000101000000Z";
constexpr const char* kLatest = "99991231235959Z";

struct Subject {
  std::string unit;
  std::string name;
  std::vector<std::pair<int, std::string>> extensions;
  std::string serial = Authority::newSerial();
  std::optional<Micros> expiresAt{};
};

Owned<EVP_PKEY> newKey() { return tls::own(EVP_EC_gen("P-256")); }

void addToSubject(X509* certificate, int part, const std::string& text) {
  check(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), part, V_ASN1_UTF8STRING,
                                   reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1,
                                   0) == 1);
}

/// Without an `issuer`, the certificate is its own.
Owned<X509> certify(const Subject& subject, EVP_PKEY& key, X509* issuer, EVP_PKEY& issuersKey) {
  Owned<X509> owned = tls::own(X509_new());
  X509* made = owned.get();
  issuer = issuer != nullptr ? issuer : made;
  addToSubject(made, NID_organizationalUnitName, subject.unit);
  addToSubject(made, NID_commonName, subject.name);
  check(X509_set_version(made, X509_VERSION_3) == 1 && X509_set_pubkey(made, &key) == 1 &&
        X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(made),
                                std::stoull(subject.serial, nullptr, 16)) == 1 &&
        ASN1_TIME_set_string_X509(X509_getm_notBefore(made), kEarliest) == 1);
  check(subject.expiresAt
            ? ASN1_TIME_set(X509_getm_notAfter(made), *subject.expiresAt / kSecond + 1) != nullptr
            : ASN1_TIME_set_string_X509(X509_getm_notAfter(made), kLatest) == 1);

  auto extensions = subject.extensions;
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str());
    const bool added = extension != nullptr && X509_add_ext(made, extension, -1) == 1;
    X509_EXTENSION_free(extension);
    check(added);
  }
  check(X509_sign(made, &issuersKey, EVP_sha256()) > 0);
  return owned;
}

Subject leaf(std::string_view unit, const std::string& name, const std::string& purpose) {
  return {std::string(unit),
          name,
          {{NID_basic_constraints, "critical,CA:FALSE"},
           {NID_key_usage, "critical,digitalSignature"},
           {NID_ext_key_usage, "critical," + purpose}}};
}

}  // namespace

Authority Authority::create(const std::string& home) {
  Authority authority;
  authority.key_ = newKey();
  authority.certificate_ = certify({"Rota CA",
                                    home,
                                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                     {NID_key_usage, "critical,keyCertSign"}}},
                                   *authority.key_, nullptr, *authority.key_);
  return authority;
}

Authority Authority::load(const std::string& pem) {
  tls::Pem parts = tls::Pem::parse(pem);
  if (!parts.key || parts.certificates.size() != 1) {
    throw std::runtime_error("the store is damaged: its CA cannot be read");
  }
  Authority authority;
  authority.key_ = std::move(parts.key);
  authority.certificate_ = std::move(parts.certificates.front());
  return authority;
}

std::string Authority::pem() const { return tls::toPem(*key_) + tls::toPem(*certificate_); }

std::string Authority::newSerial() {
  std::uint64_t number = 0;
  check(RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) == 1);
  // Always 16 digits, and positive however it is read.
  std::string text(16, '0');
  std::to_chars(text.data(), text.data() + text.size(), number >> 2 | std::uint64_t{1} << 62, 16);
  return text;
}

std::string Authority::issue(const Credential& credential) const {
  Subject subject = leaf(nameOf(credential.role), credential.name, "clientAuth");
  subject.serial = credential.serial;
  subject.expiresAt = credential.expiresAt;
  const Owned<EVP_PKEY> key = newKey();
  return concat(tls::toPem(*key), tls::toPem(*certify(subject, *key, certificate_.get(), *key_)),
                tls::toPem(*certificate_));
}

std::string selfSignedPem(const std::string& alternativeName) {
  Subject subject = leaf("dashboard", "Rota", "serverAuth");
  subject.extensions.emplace_back(NID_subject_alt_name, alternativeName);
  const Owned<EVP_PKEY> key = newKey();
  return tls::toPem(*key) + tls::toPem(*certify(subject, *key, nullptr, *key));
}

Owned<SSL_CTX> Authority::serverContext() const {
  Subject subject = leaf("controller", tls::kControllerName, "serverAuth");
  subject.extensions.emplace_back(NID_subject_alt_name, concat("DNS:", tls::kControllerName));
  const Owned<EVP_PKEY> key = newKey();
  return tls::makeContext(*key, *certify(subject, *key, certificate_.get(), *key_), *certificate_);
}

}  // namespace rota
