#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "rpc/tcp_socket.h"

namespace rota::e2e {

/// A network that a test can cut: it carries connections from a loopback port to `target`.
class Proxy {
 public:
  explicit Proxy(const std::string& target);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  std::string address() const { return localAddressOf(listener_.get()).text(); }

  /// Carries nothing, not even a close, until mend().
  void cut() { setCut(true); }
  void mend() {
    refusing_ = false;
    setCut(false);
  }

  /// Closes the connections that it carries, and each new one, until mend().
  void refuse() {
    refusing_ = true;
    reset();
  }

  /// Closes the connections that it carries.
  void reset();

 private:
  struct Side {
    kj::AutoCloseFd fd;
    std::string unsent{};
    bool ended = false;
  };
  using Pair = std::array<Side, 2>;

  void setCut(bool cut);
  void awaitWork();
  void carry();

  Address target_;
  kj::AutoCloseFd listener_ = listenOn({"127.0.0.1"});
  std::mutex mutex_;
  std::list<Pair> pairs_;
  bool cut_ = false;
  std::atomic<bool> refusing_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace rota::e2e
