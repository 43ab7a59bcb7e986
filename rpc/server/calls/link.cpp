#include "rpc/server/calls/link.h"

#include <capnp/serialize-async.h>
#include <capnp/serialize.h>

#include "rpc/schema/calls.codec.h"
#include "rpc/server/promises.h"

namespace rota::calls {
namespace {

constexpr std::size_t kLongestMessage = 2 * kMaxPayload + (std::size_t{4} << 20U);
constexpr std::size_t kCongestedAt = 2 * kMaxPayload;

// Besides payloads. It is more than calls can cause, so it is a peer that asks and never reads.
constexpr std::size_t kMostUnsentNotices = 2 * kMaxPayload;

class Appender final : public kj::OutputStream {
 public:
  explicit Appender(std::string& bytes) : bytes_(bytes) {}
  void write(const void* buffer, std::size_t size) override {
    bytes_.append(static_cast<const char*>(buffer), size);
  }

 private:
  std::string& bytes_;
};

}  // namespace

Link::Link(SocketStream& socket, kj::AsyncIoStream& stream) : socket_(socket), stream_(stream) {
  // A caller may be in the middle of a write of its own.
  socket.neverHoldReads();
}

kj::Promise<void> Link::read(std::function<void(ToBroker&&)> receive) {
  receive_ = std::move(receive);
  return readNext().catch_([](kj::Exception&& /*garbageOrReset*/) {});
}

kj::Promise<void> Link::readNext() {
  return capnp::tryReadMessage(stream_,
                               {.traversalLimitInWords = kLongestMessage / sizeof(capnp::word)})
      .then([this](kj::Maybe<kj::Own<capnp::MessageReader>> read) -> kj::Promise<void> {
        KJ_IF_MAYBE (message, read) {
          ToBroker decoded = decode((*message)->getRoot<wire::ToBroker>());
          runCommand([&] { receive_(std::move(decoded)); });
          return readNext();
        }
        return kj::READY_NOW;
      });
}

void Link::send(const FromBroker& message) {
  if (unsentNotices_ > kMostUnsentNotices) {
    abort();
    return;
  }
  std::array<capnp::word, 128> scratch{};
  capnp::MallocMessageBuilder builder(kj::arrayPtr(scratch.data(), scratch.size()));
  encode(message, builder.initRoot<wire::FromBroker>());
  const std::size_t before = unsent_.size();
  Appender appender(unsent_);
  capnp::writeMessage(appender, builder);
  if (!std::holds_alternative<CallResult>(message.body)) {
    unsentNotices_ += unsent_.size() - before;
  }
  if (!std::exchange(flushing_, true)) {
    writes_.add(kj::evalLater([this] { return flush(); }));
  }
}

bool Link::isCongested() const { return unsent_.size() + sending_.size() > kCongestedAt; }

kj::Promise<void> Link::flush() {
  sending_ = std::exchange(unsent_, {});
  unsentNotices_ = 0;
  return stream_.write(sending_.data(), sending_.size()).then([this]() -> kj::Promise<void> {
    const bool wasCongested = isCongested();
    std::string().swap(sending_);
    if (wasCongested && drained) {
      runCommand(drained);
    }
    flushing_ = !unsent_.empty();
    return flushing_ ? flush() : kj::READY_NOW;
  });
}

void Link::taskFailed(kj::Exception&& /*error*/) { abort(); }

}  // namespace rota::calls
