#pragma once

// libuv handles that close with their owners, which is safe inside their own callbacks.

#include <chrono>
#include <functional>
#include <vector>

struct uv_loop_s;

namespace rota::local {

class LoopHandle {
 public:
  LoopHandle(const LoopHandle&) = delete;
  LoopHandle& operator=(const LoopHandle&) = delete;

 protected:
  struct State;

  explicit LoopHandle(std::function<void()> callback);
  ~LoopHandle();

  State* state_;  // Freed by the loop, when the handle has closed.
};

/// Calls back while `fd` is readable. Destroy it before closing `fd`.
class Poll : LoopHandle {
 public:
  Poll(uv_loop_s* loop, int fd, std::function<void()> ready);

  void alsoWhenWritable(bool wanted);
};

class Timer : LoopHandle {
 public:
  Timer(uv_loop_s* loop, std::function<void()> due);

  void start(std::chrono::milliseconds delay);
};

/// Runs calls in order, from the loop. Those that are left when it is destroyed are dropped.
class Deferred : LoopHandle {
 public:
  explicit Deferred(uv_loop_s* loop);

  void post(std::function<void()> call);

 private:
  std::vector<std::function<void()>> calls_;
};

}  // namespace rota::local
