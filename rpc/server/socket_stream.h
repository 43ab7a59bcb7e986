#pragma once

#include <kj/async-io.h>
#include <kj/io.h>

#include <array>
#include <string>
#include <utility>

#include "rpc/server/uv_handle.h"

namespace rota {

/// A connected socket on the loop, for Cap'n Proto.
///
/// It reads nothing while a write is stuck or while it is held, so a peer that sends calls and does
/// not read their replies costs a bounded amount. It notices a hang-up all the same.
///
/// Small writes are gathered, and sent together before the loop next waits.
class SocketStream final : public kj::AsyncIoStream {
 public:
  /// `fd` must not block.
  SocketStream(uv_loop_t* loop, kj::AutoCloseFd fd);
  SocketStream(const SocketStream&) = delete;
  SocketStream& operator=(const SocketStream&) = delete;
  ~SocketStream() noexcept;

  void holdReads(bool held);

  /// Reads also while a write is stuck. Where both ends make calls, one of them must.
  void neverHoldReads() { holdsForWrites_ = false; }

  /// Ends the connection, with whatever is still unread.
  void abort();

  /// Whether it was the network that ended the connection, and not a close or a reset.
  bool fellSilent() const { return silent_; }

  /// Whether the peer has sent anything, or made room for a stuck write, since the last call.
  bool takeSignOfLife() { return std::exchange(alive_, false); }

  kj::Promise<std::size_t> tryRead(void* buffer, std::size_t minBytes,
                                   std::size_t maxBytes) override;
  kj::Promise<void> write(const void* buffer, std::size_t size) override;
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override;
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override;

 private:
  using Waiter = kj::Own<kj::PromiseFulfiller<void>>;

  kj::Promise<std::size_t> readInto(kj::ArrayPtr<kj::byte> space, std::size_t minBytes,
                                    std::size_t done);
  kj::Promise<void> writeFrom(kj::Array<iovec> pieces, std::size_t first);
  kj::Promise<void> waitAs(Waiter& waiter);
  bool mayRead() const { return hungUp_ || (!held_ && (!isStuck() || !holdsForWrites_)); }
  bool isStuck() const { return writer_.get() != nullptr || gatheredIsStuck_; }
  void sendGathered();
  void failWrites(int error);
  void noteError(int error);
  void updatePoll();
  void ready(int events);

  kj::AutoCloseFd fd_;
  UvHandle<uv_poll_t> poll_;
  UvHandle<uv_prepare_t> beforeWait_;
  std::string gathered_;
  bool gatheredIsStuck_ = false;
  bool writesFailed_ = false;
  int polled_ = 0;
  Waiter reader_;
  Waiter writer_;
  bool held_ = false;
  bool holdsForWrites_ = true;
  bool hungUp_ = false;
  bool aborted_ = false;
  bool silent_ = false;
  bool alive_ = false;

  // Cap'n Proto reads a message in three parts, which would be three system calls.
  std::array<kj::byte, 16384> buffer_;
  kj::ArrayPtr<kj::byte> buffered_;
};

}  // namespace rota
