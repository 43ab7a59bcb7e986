#pragma once

#include <kj/async-io.h>

#include <functional>

#include "rpc/schema/calls.h"
#include "rpc/server/socket_stream.h"

namespace rota::calls {

inline constexpr std::size_t kMaxPayload = std::size_t{16} << 20U;

/// One connection's messages, as rpc/schema/calls.capnp has them.
class Link final : kj::TaskSet::ErrorHandler {
 public:
  /// `stream` is `socket` itself, or TLS over it. Both must outlive this.
  Link(SocketStream& socket, kj::AsyncIoStream& stream);

  /// Resolves when the connection has ended, whatever the cause.
  kj::Promise<void> read(std::function<void(ToBroker&&)> receive);

  /// Never waits. What is sent in one turn of the loop leaves in one write.
  void send(const FromBroker& message);

  /// Whether the peer is far behind with reading. `drained` is called when it no longer is.
  bool isCongested() const;
  std::function<void()> drained;

  void abort() { socket_.abort(); }
  bool fellSilent() const { return socket_.fellSilent(); }

 private:
  kj::Promise<void> readNext();
  kj::Promise<void> flush();
  void taskFailed(kj::Exception&& error) override;

  SocketStream& socket_;
  kj::AsyncIoStream& stream_;
  std::function<void(ToBroker&&)> receive_;
  std::string unsent_;
  std::size_t unsentNotices_ = 0;  // Bytes.
  std::string sending_;
  bool flushing_ = false;
  kj::TaskSet writes_{*this};
};

}  // namespace rota::calls
