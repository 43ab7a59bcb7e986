#include "rpc/server/socket_stream.h"

#include <kj/debug.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <utility>

namespace rota {

SocketStream::SocketStream(uv_loop_t* loop, kj::AutoCloseFd fd)
    : fd_(std::move(fd)), poll_(makeHandle(this, uv_poll_init, loop, fd_.get())) {}

void SocketStream::holdReads(bool held) {
  if (std::exchange(held_, held) && !held) {
    ready(0);
  }
}

void SocketStream::abort() {
  aborted_ = true;
  ::shutdown(fd_.get(), SHUT_RDWR);
  ready(UV_DISCONNECT);
}

void SocketStream::noteError(int error) {
  silent_ = silent_ || (error != ECONNRESET && error != EPIPE);
}

kj::Promise<std::size_t> SocketStream::tryRead(void* buffer, std::size_t minBytes,
                                               std::size_t maxBytes) {
  return readInto({static_cast<kj::byte*>(buffer), maxBytes}, minBytes, 0);
}

kj::Promise<std::size_t> SocketStream::readInto(kj::ArrayPtr<kj::byte> space, std::size_t minBytes,
                                                std::size_t done) {
  if (aborted_) {
    return done;
  }
  while (mayRead()) {
    const std::size_t count = std::min(buffered_.size(), space.size() - done);
    std::copy_n(buffered_.begin(), count, space.begin() + done);
    buffered_ = buffered_.slice(count, buffered_.size());
    done += count;
    if (done >= minBytes) {
      return done;
    }
    const ssize_t received = recv(fd_.get(), buffer_.data(), buffer_.size(), 0);
    if (received < 0 && errno == EAGAIN) {
      break;
    }
    if (received < 0) {
      noteError(errno);
    }
    if (received <= 0) {
      return done;
    }
    alive_ = true;
    buffered_ = {buffer_.data(), static_cast<std::size_t>(received)};
  }
  return waitAs(reader_).then(
      [this, space, minBytes, done] { return readInto(space, minBytes, done); });
}

kj::Promise<void> SocketStream::write(const void* buffer, std::size_t size) {
  return writeFrom(kj::arr(iovec{const_cast<void*>(buffer), size}), 0);
}

kj::Promise<void> SocketStream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  auto vectors = kj::heapArrayBuilder<iovec>(pieces.size());
  for (const auto& piece : pieces) {
    vectors.add(iovec{const_cast<kj::byte*>(piece.begin()), piece.size()});
  }
  return writeFrom(vectors.finish(), 0);
}

kj::Promise<void> SocketStream::writeFrom(kj::Array<iovec> pieces, std::size_t first) {
  while (first < pieces.size()) {
    msghdr message{};
    message.msg_iov = &pieces[first];
    message.msg_iovlen = std::min<std::size_t>(pieces.size() - first, IOV_MAX);
    const ssize_t sent = sendmsg(fd_.get(), &message, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN && !hungUp_) {
      return waitAs(writer_).then([this, pieces = std::move(pieces), first]() mutable {
        return writeFrom(std::move(pieces), first);
      });
    }
    if (sent < 0) {
      noteError(errno == EAGAIN ? EPIPE : errno);
      // Cap'n Proto ends a connection only when a read fails.
      ::shutdown(fd_.get(), SHUT_RDWR);
      return KJ_EXCEPTION(DISCONNECTED, "the peer is gone");
    }
    auto left = static_cast<std::size_t>(sent);
    for (; first < pieces.size() && pieces[first].iov_len <= left; ++first) {
      left -= pieces[first].iov_len;
    }
    if (left > 0) {
      pieces[first] = {static_cast<kj::byte*>(pieces[first].iov_base) + left,
                       pieces[first].iov_len - left};
    }
  }
  return kj::READY_NOW;
}

void SocketStream::shutdownWrite() { ::shutdown(fd_.get(), SHUT_WR); }

kj::Promise<void> SocketStream::waitAs(Waiter& waiter) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiter = std::move(fulfiller);
  updatePoll();
  return std::move(promise);
}

void SocketStream::ready(int events) {
  hungUp_ = hungUp_ || (events & UV_DISCONNECT) != 0;
  if (writer_.get() != nullptr && (hungUp_ || (events & UV_WRITABLE) != 0)) {
    alive_ = true;
    std::exchange(writer_, nullptr)->fulfill();
  }
  if (reader_.get() != nullptr && mayRead()) {
    std::exchange(reader_, nullptr)->fulfill();
    // Leaves the poll as it is: the reader nearly always asks for the same again at once.
    return;
  }
  updatePoll();
}

void SocketStream::updatePoll() {
  const int wanted = (hungUp_ ? 0 : UV_DISCONNECT) | (writer_.get() != nullptr ? UV_WRITABLE : 0) |
                     (reader_.get() != nullptr && mayRead() ? UV_READABLE : 0);
  if (std::exchange(polled_, wanted) != wanted) {
    uv_poll_start(poll_.get(), wanted, [](uv_poll_t* handle, int status, int events) {
      ownerOf<SocketStream>(handle).ready(status < 0 ? UV_DISCONNECT : events);
    });
  }
}

}  // namespace rota
