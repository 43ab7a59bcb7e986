#pragma once

#include <atomic>
#include <future>

#include "rpc/server/event_loop.h"
#include "rpc/server/http_server.h"

namespace rota {

/// What /healthz and /readyz answer, on any thread but the loop's.
class Probes {
 public:
  explicit Probes(EventLoop& loop) : loop_(loop) {}

  void beginServing() { serving_ = true; }
  bool isServing() const { return serving_; }

  /// Fails only where a restart helps, so not during a wait for the Lease or a long replay.
  HttpServer::Response alive() const {
    if (serving_ && !loopTurns()) {
      return {.status = 503, .body = "The controller is stuck.\n"};
    }
    return {.body = "ok\n"};
  }

  HttpServer::Response ready() const {
    if (!serving_) {
      return {.status = 503, .body = "The controller waits for its Lease, or replays its log.\n"};
    }
    return alive();
  }

 private:
  bool loopTurns() const {
    const auto turned = std::make_shared<std::promise<void>>();
    const std::future<void> answer = turned->get_future();
    loop_.post([turned] { turned->set_value(); });
    return answer.wait_for(std::chrono::seconds(5)) == std::future_status::ready;
  }

  EventLoop& loop_;
  std::atomic<bool> serving_ = false;
};

}  // namespace rota
