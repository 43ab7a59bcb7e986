#include "rpc/tls/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>
#include <span>
#include <stdexcept>

namespace rota::tls {
namespace {

Owned<BIO> readerOf(std::string_view text) {
  return own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string contentOf(const Owned<BIO>& memory) {
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &data));
  return {data, size};
}

/// Without it OpenSSL would ask on the terminal.
int noPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

void Free::operator()(BIO* bio) const { BIO_free(bio); }
void Free::operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
void Free::operator()(SSL* ssl) const { SSL_free(ssl); }
void Free::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void Free::operator()(X509* certificate) const { X509_free(certificate); }

std::string takeError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "an unknown error";
}

void check(bool succeeded) {
  if (!succeeded) {
    throw std::runtime_error("OpenSSL failed: " + takeError());
  }
}

Pem Pem::parse(std::string_view text) {
  Pem pem;
  pem.key.reset(PEM_read_bio_PrivateKey(readerOf(text).get(), nullptr, noPassphrase, nullptr));
  const Owned<BIO> reader = readerOf(text);
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, noPassphrase, nullptr)) {
    pem.certificates.emplace_back(certificate);
  }
  ERR_clear_error();
  return pem;
}

std::string toPem(const EVP_PKEY& key) {
  const Owned<BIO> memory = own(BIO_new(BIO_s_mem()));
  check(PEM_write_bio_PrivateKey(memory.get(), &key, nullptr, nullptr, 0, nullptr, nullptr) == 1);
  return contentOf(memory);
}

std::string toPem(const X509& certificate) {
  const Owned<BIO> memory = own(BIO_new(BIO_s_mem()));
  check(PEM_write_bio_X509(memory.get(), &certificate) == 1);
  return contentOf(memory);
}

std::string serialOf(const X509& certificate) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const ASN1_INTEGER* serial = X509_get0_serialNumber(&certificate);
  std::string text;
  for (const unsigned char byte :
       std::span(ASN1_STRING_get0_data(serial), ASN1_STRING_length(serial))) {
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

std::string subjectOf(const X509& certificate, int part) {
  std::array<char, 512> text{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), part, text.data(), text.size());
  return text.data();
}

Owned<SSL_CTX> makeContext(EVP_PKEY& key, X509& certificate, X509& authority) {
  Owned<SSL_CTX> owned = own(SSL_CTX_new(TLS_method()));
  SSL_CTX* context = owned.get();
  check(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
        SSL_CTX_use_certificate(context, &certificate) == 1 &&
        SSL_CTX_use_PrivateKey(context, &key) == 1 &&
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), &authority) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // A resumed session would skip the look at its certificate.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  return owned;
}

}  // namespace rota::tls
