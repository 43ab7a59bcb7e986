#pragma once

#include <functional>
#include <memory>

#include "core/clock.h"

struct uv_loop_s;

namespace rota {

/// The one libuv loop of a daemon, which also turns this thread's KJ promises.
class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// Everything that uses the loop must be gone by now.
  ~EventLoop();

  uv_loop_s* uv() const;

  /// Runs until stop(). An exception in a callback ends the process, and the restart replays.
  void run() noexcept;

  /// Ends this run(), or else the next.
  void stop();

  /// Calls `task` on the loop. The only member that other threads may use.
  void post(std::function<void()> task);

  /// Calls `work` on another thread, and then `done` on the loop.
  void offload(std::function<void()> work, std::function<void()> done);

  void onSignal(int signal, std::function<void()> handler);

  /// Tells `observer` how long each turn kept the loop from waiting. This wakes no idle loop.
  void timeTurns(std::function<void(Micros busy)> observer);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// The machine's clocks, with an alarm on the loop.
class LoopClock final : public Clock {
 public:
  LoopClock(EventLoop& loop, std::function<void()> wake);
  ~LoopClock() override;

  Micros wall() const override;
  Micros steady() const override;
  void wakeAt(std::optional<Micros> when) override;

 private:
  struct Alarm;
  std::unique_ptr<Alarm> alarm_;
};

}  // namespace rota
