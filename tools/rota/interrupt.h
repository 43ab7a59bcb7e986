#pragma once

#include <atomic>
#include <functional>
#include <thread>

namespace rota {

/// While it exists, the first Ctrl-C calls `action` on another thread, and the second ends the
/// process. Only one may exist at a time.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> action);
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;
  ~OnInterrupt();

  bool happened() const { return happened_; }

 private:
  std::atomic<bool> happened_ = false;
  std::atomic<bool> ending_ = false;
  std::thread thread_;
};

}  // namespace rota
