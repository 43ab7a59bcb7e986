#include "rpc/server/socket_stream.h"

#include <kj/debug.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <utility>

namespace rota {
namespace {

constexpr std::size_t kMostGathered = 16384;

}  // namespace

SocketStream::SocketStream(uv_loop_t* loop, kj::AutoCloseFd fd)
    : fd_(std::move(fd)),
      poll_(makeHandle(this, uv_poll_init, loop, fd_.get())),
      beforeWait_(makeHandle(this, uv_prepare_init, loop)) {}

SocketStream::~SocketStream() noexcept { sendGathered(); }

void SocketStream::holdReads(bool held) {
  if (std::exchange(held_, held) && !held) {
    ready(0);
  }
}

void SocketStream::abort() {
  sendGathered();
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
  const auto piece = kj::arrayPtr(static_cast<const kj::byte*>(buffer), size);
  return write(kj::arrayPtr(&piece, 1));
}

kj::Promise<void> SocketStream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  std::size_t size = gathered_.size();
  for (const auto& piece : pieces) {
    size += piece.size();
  }
  if (size <= kMostGathered && !gatheredIsStuck_ && !writesFailed_ && !hungUp_) {
    for (const auto& piece : pieces) {
      gathered_.append(piece.asChars().begin(), piece.size());
    }
    uv_prepare_start(beforeWait_.get(), [](uv_prepare_t* handle) {
      auto& self = ownerOf<SocketStream>(handle);
      self.sendGathered();
      self.updatePoll();
    });
    return kj::READY_NOW;
  }
  auto earlier = kj::heap<std::string>(std::exchange(gathered_, {}));
  gatheredIsStuck_ = false;
  auto vectors = kj::heapArrayBuilder<iovec>(pieces.size() + 1);
  vectors.add(iovec{earlier->data(), earlier->size()});
  for (const auto& piece : pieces) {
    vectors.add(iovec{const_cast<kj::byte*>(piece.begin()), piece.size()});
  }
  return writeFrom(vectors.finish(), 0).attach(std::move(earlier)).then([this] { ready(0); });
}

void SocketStream::sendGathered() {
  uv_prepare_stop(beforeWait_.get());
  if (gathered_.empty()) {
    return;
  }
  const ssize_t sent = send(fd_.get(), gathered_.data(), gathered_.size(), MSG_NOSIGNAL);
  if (sent < 0 && (errno != EAGAIN || hungUp_)) {
    failWrites(errno);
    gathered_.clear();
  }
  // Frees its room too, which thousands of quiet connections would keep.
  std::string(gathered_, std::max<ssize_t>(sent, 0)).swap(gathered_);
  gatheredIsStuck_ = !gathered_.empty();
}

void SocketStream::failWrites(int error) {
  noteError(error == EAGAIN ? EPIPE : error);
  writesFailed_ = true;
  // Cap'n Proto ends a connection only when a read fails.
  ::shutdown(fd_.get(), SHUT_RDWR);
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
      failWrites(errno);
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

void SocketStream::shutdownWrite() {
  sendGathered();
  ::shutdown(fd_.get(), SHUT_WR);
}

kj::Promise<void> SocketStream::waitAs(Waiter& waiter) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiter = std::move(fulfiller);
  updatePoll();
  return std::move(promise);
}

void SocketStream::ready(int events) {
  hungUp_ = hungUp_ || (events & UV_DISCONNECT) != 0;
  if (isStuck() && (hungUp_ || (events & UV_WRITABLE) != 0)) {
    alive_ = true;
    if (gatheredIsStuck_) {
      sendGathered();
    } else {
      std::exchange(writer_, nullptr)->fulfill();
    }
  }
  if (reader_.get() != nullptr && mayRead()) {
    std::exchange(reader_, nullptr)->fulfill();
    // Leaves the poll as it is: the reader nearly always asks for the same again at once.
    return;
  }
  updatePoll();
}

void SocketStream::updatePoll() {
  const int wanted = (hungUp_ ? 0 : UV_DISCONNECT) | (isStuck() ? UV_WRITABLE : 0) |
                     (reader_.get() != nullptr && mayRead() ? UV_READABLE : 0);
  if (std::exchange(polled_, wanted) != wanted) {
    uv_poll_start(poll_.get(), wanted, [](uv_poll_t* handle, int status, int events) {
      ownerOf<SocketStream>(handle).ready(status < 0 ? UV_DISCONNECT : events);
    });
  }
}

}  // namespace rota
