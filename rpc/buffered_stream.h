#pragma once

#include <kj/async-io.h>

#include <array>
#include <string>

namespace rota {

/// Cap'n Proto reads a message in three parts, and writes each alone. This reads ahead, and sends
/// small writes together once the thread's promises have nothing else to do.
class BufferedStream final : public kj::AsyncIoStream {
 public:
  /// `inner` must outlive it.
  explicit BufferedStream(kj::AsyncIoStream& inner) : inner_(inner) {}

  kj::Promise<std::size_t> tryRead(void* buffer, std::size_t minBytes,
                                   std::size_t maxBytes) override;
  kj::Promise<void> write(const void* buffer, std::size_t size) override;
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override;
  kj::Promise<void> whenWriteDisconnected() override { return inner_.whenWriteDisconnected(); }
  void shutdownWrite() override { inner_.shutdownWrite(); }

 private:
  kj::Promise<void> sendGathered();

  kj::AsyncIoStream& inner_;
  std::array<kj::byte, 16384> buffer_{};
  kj::ArrayPtr<kj::byte> unread_;
  std::string gathered_;
  std::string sent_;
  bool isSending_ = false;
  kj::Promise<void> sending_ = kj::READY_NOW;
};

}  // namespace rota
