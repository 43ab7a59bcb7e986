#pragma once

#include "rpc/server/heartbeat.h"
#include "rpc/server/socket_stream.h"
#include "rpc/server/timer.h"

namespace rota::remote {

/// Aborts a connection that has shown no sign of life for its limit.
class Watchdog {
 public:
  /// Calls `beat` several times within the limit.
  Watchdog(uv_loop_t* loop, SocketStream& socket, Micros limit, std::function<void()> beat = {})
      : timer_(loop, [this, &socket, beat = std::move(beat)] {
          missed_ = socket.takeSignOfLife() ? 0 : missed_ + 1;
          if (hasBitten()) {
            timer_.stop();
            socket.abort();
          } else if (beat) {
            beat();
          }
        }) {
    setLimit(limit);
  }

  void setLimit(Micros limit) { timer_.every(Timer::Duration(limit / 1000 / heartbeat::kBeats)); }
  bool hasBitten() const { return missed_ >= heartbeat::kBeats; }

 private:
  // Beats are counted, and not time, so that a stall of this process is not held against the peer.
  int missed_ = 0;
  Timer timer_;
};

}  // namespace rota::remote
