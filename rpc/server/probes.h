#pragma once

#include <atomic>

#include "rpc/server/event_loop.h"
#include "rpc/server/http.h"

namespace rota {

/// What /healthz and /readyz answer, on any thread but the loop's.
class Probes {
 public:
  explicit Probes(EventLoop& loop) : loop_(loop) {}

  void beginServing() { serving_ = true; }
  bool isServing() const { return serving_; }

  /// Fails only where a restart helps, so not during a wait for the Lease or a long replay.
  void alive(const Respond& respond) const {
    if (!serving_) {
      respond({.body = "ok\n"});
      return;
    }
    respond.unlessWithin(std::chrono::seconds(5),
                         {.status = 503, .body = "The controller is stuck.\n"});
    loop_.post([respond] { respond({.body = "ok\n"}); });
  }

  void ready(const Respond& respond) const {
    if (serving_) {
      alive(respond);
    } else {
      respond({.status = 503, .body = "The controller waits for its Lease, or replays its log.\n"});
    }
  }

 private:
  EventLoop& loop_;
  std::atomic<bool> serving_ = false;
};

}  // namespace rota
