#pragma once

#include <memory>

#include "core/launcher.h"
#include "plugins/local/common/channel.h"
#include "plugins/local/loop.h"
#include "plugins/local/schema/shim.h"

namespace rota::local {

/// A connection to a running shim's socket.
class ShimLink {
 public:
  /// Gets each reply, and then nothing if the shim has gone. It must not destroy the link.
  using Replied = std::function<void(std::optional<ShimReply>)>;

  /// Throws std::system_error if the shim does not listen.
  ShimLink(uv_loop_s* loop, const Path& socket, Replied replied);

  void send(const ShimCall& call);
  std::size_t unsent() const { return channel_.unsent(); }

 private:
  void advance();
  void watchForRoom();

  Replied replied_;
  Channel channel_;
  std::optional<Poll> poll_;
};

/// A session of the shim that listens at `socket`. Throws as ShimLink does.
std::unique_ptr<PodSession> openShimSession(uv_loop_s* loop, const Path& socket,
                                            const SessionRequest& request);

/// One whose only output is this problem.
std::unique_ptr<PodSession> failedSession(uv_loop_s* loop, std::string problem);

}  // namespace rota::local
