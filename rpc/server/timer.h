#pragma once

#include <chrono>
#include <functional>

#include "rpc/server/uv_handle.h"

namespace rota {

/// Calls an action on the loop, until it is stopped, set again or destroyed.
class Timer {
 public:
  using Duration = std::chrono::milliseconds;

  /// The action must not destroy the timer.
  Timer(uv_loop_t* loop, std::function<void()> action)
      : action_(std::move(action)), handle_(makeHandle(this, uv_timer_init, loop)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void after(Duration delay) { start(delay, {}); }
  void every(Duration interval) { start(interval, interval); }
  void stop() { uv_timer_stop(handle_.get()); }

 private:
  void start(Duration delay, Duration interval) {
    uv_timer_start(
        handle_.get(), [](uv_timer_t* handle) { ownerOf<Timer>(handle).action_(); }, delay.count(),
        interval.count());
  }

  std::function<void()> action_;
  UvHandle<uv_timer_t> handle_;
};

}  // namespace rota
