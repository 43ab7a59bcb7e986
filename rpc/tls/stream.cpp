#include "rpc/tls/stream.h"

#include <kj/debug.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

namespace rota::tls {
namespace {

// OpenSSL's buffer never shrinks, so a large message passes through it in parts.
constexpr std::size_t kBytesSealedAtOnce = 16384;

kj::Exception disconnected() { return KJ_EXCEPTION(DISCONNECTED, "the TLS connection has ended"); }

}  // namespace

Stream::Stream(kj::AsyncIoStream& inner, Owned<SSL> ssl) : inner_(inner), ssl_(std::move(ssl)) {
  SSL_set0_rbio(ssl_.get(), own(BIO_new(BIO_s_mem())).release());
  SSL_set0_wbio(ssl_.get(), own(BIO_new(BIO_s_mem())).release());
}

kj::Promise<void> Stream::handshake() {
  ERR_clear_error();
  const int outcome = SSL_get_error(ssl_.get(), SSL_do_handshake(ssl_.get()));
  if (outcome == SSL_ERROR_NONE) {
    return flush();
  }
  if (outcome != SSL_ERROR_WANT_READ) {
    kj::Promise<void> failed = fail();
    return flush().then([failed = std::move(failed)]() mutable { return std::move(failed); });
  }
  return flush().then([this] { return fill(); }).then([this](bool more) {
    return more ? handshake() : kj::Promise<void>(disconnected());
  });
}

kj::Promise<std::size_t> Stream::tryRead(void* buffer, std::size_t minBytes, std::size_t maxBytes) {
  return readInto({static_cast<kj::byte*>(buffer), maxBytes}, minBytes, 0);
}

kj::Promise<std::size_t> Stream::readInto(kj::ArrayPtr<kj::byte> space, std::size_t minBytes,
                                          std::size_t done) {
  while (done < minBytes) {
    ERR_clear_error();
    std::size_t count = 0;
    const int result = SSL_read_ex(ssl_.get(), space.begin() + done, space.size() - done, &count);
    switch (SSL_get_error(ssl_.get(), result)) {
      case SSL_ERROR_NONE:
        done += count;
        break;
      case SSL_ERROR_ZERO_RETURN:
        return done;
      case SSL_ERROR_WANT_READ:
        // An end without close_notify is no danger: each message carries its length.
        return fill().then([this, space, minBytes, done](bool more) {
          return more ? readInto(space, minBytes, done) : kj::Promise<std::size_t>(done);
        });
      default:
        return fail();
    }
  }
  return done;
}

kj::Promise<void> Stream::write(const void* buffer, std::size_t size) {
  const std::string_view plain(static_cast<const char*>(buffer), size);
  std::string sealed;
  for (std::size_t done = 0; done < size; done += kBytesSealedAtOnce) {
    const std::string_view part = plain.substr(done, kBytesSealedAtOnce);
    ERR_clear_error();
    if (SSL_write(ssl_.get(), part.data(), static_cast<int>(part.size())) <= 0) {
      return fail();
    }
    takeSealed(sealed);
  }
  return flush(std::move(sealed));
}

kj::Promise<void> Stream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  std::string whole;
  for (const auto& piece : pieces) {
    whole.append(piece.asChars().begin(), piece.size());
  }
  return write(whole.data(), whole.size());
}

kj::Promise<bool> Stream::fill() {
  return kj::evalNow([this] { return inner_.tryRead(buffer_.data(), 1, buffer_.size()); })
      .then(
          [this](std::size_t count) {
            return BIO_write(SSL_get_rbio(ssl_.get()), buffer_.data(), static_cast<int>(count)) > 0;
          },
          [](kj::Exception&& /*error*/) { return false; });
}

void Stream::takeSealed(std::string& sealed) {
  BIO* made = SSL_get_wbio(ssl_.get());
  const std::size_t count = BIO_ctrl_pending(made);
  sealed.resize(sealed.size() + count);
  BIO_read(made, sealed.data() + sealed.size() - count, static_cast<int>(count));
}

kj::Promise<void> Stream::flush(std::string sealed) {
  takeSealed(sealed);
  if (sealed.empty()) {
    return kj::READY_NOW;
  }
  auto kept = kj::heap<std::string>(std::move(sealed));
  auto sent = kj::evalNow([&] { return inner_.write(kept->data(), kept->size()); });
  // The next read fails too, and may first find the alert that says why.
  return sent.attach(std::move(kept)).catch_([](kj::Exception&& /*error*/) {});
}

kj::Exception Stream::fail() {
  const auto error = ERR_peek_error();
  const int alert = ERR_GET_REASON(error) - SSL_AD_REASON_OFFSET;
  const auto verdict = SSL_get_verify_result(ssl_.get());
  const std::string reason = takeError();
  if (failure_.cause.empty()) {
    failure_ = {.cause = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : reason,
                .alert = ERR_GET_LIB(error) == ERR_LIB_SSL && alert > 0 ? alert : 0,
                .untrusted = verdict != X509_V_OK};
  }
  return disconnected();
}

}  // namespace rota::tls
