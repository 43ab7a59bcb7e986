#pragma once

#include <kj/async.h>

#include <chrono>
#include <deque>

#include "rpc/server/uv_handle.h"

namespace rota {

/// Spreads a burst of work over the loop's turns, so that what does not wait here is served
/// between.
class Pacer {
 public:
  using Clock = std::chrono::steady_clock;

  /// Work that has waited for `patience` goes ahead, however busy the loop is.
  Pacer(uv_loop_t* loop, Clock::duration patience);
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;

  /// These resolve in order.
  kj::Promise<void> turn();

 private:
  struct Waiter {
    Clock::time_point since;
    kj::Own<kj::PromiseFulfiller<void>> fulfiller;
  };

  void beginSlice();
  void releaseFirst();
  kj::Promise<void> releaseUntil(Clock::time_point end);

  Clock::duration patience_;
  std::deque<Waiter> waiters_;
  Clock::time_point busySince_;  // The start of the last slice, or of the first waiter's wait.
  bool rests_ = false;
  UvHandle<uv_idle_t> eachTurn_;
  kj::Promise<void> slice_ = nullptr;
};

}  // namespace rota
