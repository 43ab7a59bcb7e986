#include "rpc/tls/stream.h"

#include <kj/debug.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <utility>

namespace rota::tls {
namespace {

constexpr std::size_t kQuietBuffer = 2048;
constexpr std::size_t kRecordSize = 16384;

kj::Exception disconnected() { return KJ_EXCEPTION(DISCONNECTED, "the TLS connection has ended"); }

}  // namespace

Stream::Stream(kj::AsyncIoStream& inner, Owned<SSL> ssl) : inner_(inner), ssl_(std::move(ssl)) {
  BIO* both = own(BIO_new(transport())).release();
  BIO_set_data(both, this);
  BIO_set_init(both, 1);
  SSL_set_bio(ssl_.get(), both, both);
  SSL_set_mode(ssl_.get(), SSL_MODE_RELEASE_BUFFERS);
}

const BIO_METHOD* Stream::transport() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "rota");
    check(made != nullptr);
    BIO_meth_set_write(made, [](BIO* bio, const char* bytes, int size) {
      static_cast<Stream*>(BIO_get_data(bio))->sealed_.append(bytes, size);
      return size;
    });
    BIO_meth_set_read(made, [](BIO* bio, char* space, int size) {
      std::string_view& unread = static_cast<Stream*>(BIO_get_data(bio))->unread_;
      BIO_clear_retry_flags(bio);
      if (unread.empty()) {
        BIO_set_retry_read(bio);
        return -1;
      }
      const std::size_t count = unread.copy(space, size);
      unread.remove_prefix(count);
      return static_cast<int>(count);
    });
    BIO_meth_set_ctrl(made, [](BIO* /*bio*/, int command, auto number, void* /*data*/) {
      return decltype(number){command == BIO_CTRL_FLUSH};
    });
    return made;
  }();
  return method;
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

bool Stream::seal(std::string_view plain) {
  ERR_clear_error();
  std::size_t count = 0;
  return plain.empty() || SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &count) == 1;
}

kj::Promise<void> Stream::write(const void* buffer, std::size_t size) {
  const auto piece = kj::arrayPtr(static_cast<const kj::byte*>(buffer), size);
  return write(kj::arrayPtr(&piece, 1));
}

kj::Promise<void> Stream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  constexpr std::size_t kAddedToRecord = 32;
  std::size_t size = 0;
  for (const auto& piece : pieces) {
    size += piece.size();
  }
  sealed_.reserve(size + (size / kRecordSize + pieces.size()) * kAddedToRecord);
  std::string joined;  // Small pieces share a record.
  joined.reserve(std::min(size, kRecordSize));
  for (const auto& piece : pieces) {
    const std::string_view plain(piece.asChars().begin(), piece.size());
    if (plain.size() < kRecordSize) {
      joined += plain;
    } else if (!seal(std::exchange(joined, {})) || !seal(plain)) {
      return fail();
    }
  }
  return seal(joined) ? flush() : fail();
}

kj::Promise<bool> Stream::fill() {
  if (const std::size_t size = filledBuffer_ ? kRecordSize : kQuietBuffer; size != buffer_.size()) {
    buffer_ = kj::heapArray<char>(size);
  }
  return kj::evalNow([this] { return inner_.tryRead(buffer_.begin(), 1, buffer_.size()); })
      .then(
          [this](std::size_t count) -> kj::Promise<bool> {
            unread_ = {buffer_.begin(), count};
            filledBuffer_ = count >= kQuietBuffer;
            return turn_ ? turn_().then([count] { return count > 0; }) : count > 0;
          },
          [](kj::Exception&& /*error*/) -> kj::Promise<bool> { return false; });
}

kj::Promise<void> Stream::flush() {
  if (sealed_.empty()) {
    return kj::READY_NOW;
  }
  auto kept = kj::heap<std::string>();
  kept->swap(sealed_);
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
