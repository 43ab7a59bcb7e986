#include "rpc/buffered_stream.h"

#include <algorithm>
#include <utility>

namespace rota {
namespace {

constexpr std::size_t kLargestBurst = 32768;

}  // namespace

kj::Promise<std::size_t> BufferedStream::tryRead(void* buffer, std::size_t minBytes,
                                                 std::size_t maxBytes) {
  auto* into = static_cast<kj::byte*>(buffer);
  const std::size_t done = std::min(unread_.size(), maxBytes);
  std::copy_n(unread_.begin(), done, into);
  unread_ = unread_.slice(done, unread_.size());
  if (done >= minBytes) {
    return done;
  }
  into += done;
  minBytes -= done;
  maxBytes -= done;
  if (minBytes > buffer_.size()) {
    return inner_.tryRead(into, minBytes, maxBytes).then([done](std::size_t count) {
      return done + count;
    });
  }
  return inner_.tryRead(buffer_.data(), minBytes, buffer_.size())
      .then([this, into, maxBytes, done](std::size_t count) {
        const std::size_t taken = std::min(count, maxBytes);
        std::copy_n(buffer_.begin(), taken, into);
        unread_ = {buffer_.data() + taken, count - taken};
        return done + taken;
      });
}

kj::Promise<void> BufferedStream::write(const void* buffer, std::size_t size) {
  const auto piece = kj::arrayPtr(static_cast<const kj::byte*>(buffer), size);
  return write(kj::arrayPtr(&piece, 1));
}

kj::Promise<void> BufferedStream::write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) {
  const bool beginsBurst = gathered_.empty() && !isSending_;
  for (const auto& piece : pieces) {
    gathered_.append(piece.asChars().begin(), piece.size());
  }
  if (gathered_.size() > kLargestBurst) {
    // The writer waits, for the sending that is under way or else in place of the one that is due.
    auto earlier = std::exchange(sending_, kj::READY_NOW);
    return isSending_ ? std::move(earlier) : sendGathered();
  }
  if (beginsBurst) {
    // A connection that cannot be written to also fails its read, which tells Cap'n Proto.
    sending_ =
        kj::evalLast([this] { return sendGathered(); }).eagerlyEvaluate([](kj::Exception&&) {});
  }
  return kj::READY_NOW;
}

/// Until nothing is left.
kj::Promise<void> BufferedStream::sendGathered() {
  sent_ = std::exchange(gathered_, {});
  isSending_ = !sent_.empty();
  if (!isSending_) {
    return kj::READY_NOW;
  }
  return inner_.write(sent_.data(), sent_.size()).then([this] { return sendGathered(); });
}

}  // namespace rota
