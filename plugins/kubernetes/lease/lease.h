#pragma once

#include <future>
#include <thread>

#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

/// A Lease of Kubernetes, which one process holds at a time. It is renewed on a thread of its own,
/// so a long replay does not lose it. Only the rates of the rivals' clocks need agree.
class Lease {
 public:
  struct Options {
    ConnectionOptions connection;
    std::string name;
    Micros duration;  // For which the others wait once the holder has stopped renewing.

    /// Must end the process. Called on the Lease's thread, before another may take it. If the
    /// process is frozen then, the kernel kills it.
    std::function<void(const std::string& why)> lost;
  };

  /// Returns once it is held, however long that takes. Throws if the API server refuses for good.
  explicit Lease(Options options);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  /// Hands it on at once, if the API server answers. The holder must have stopped acting.
  ~Lease();

 private:
  class Holder;

  std::promise<Holder*> taken_;
  Holder* holder_ = nullptr;
  std::jthread thread_;
};

}  // namespace rota::kube
