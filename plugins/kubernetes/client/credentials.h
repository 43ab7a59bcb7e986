#pragma once

#include "plugins/kubernetes/client/connection.h"
#include "plugins/local/loop.h"

namespace rota::kube {

/// What one try shows the server, and checks it with.
struct Login {
  std::string authority{};
  std::string certificate{};
  std::string key{};
  std::string token{};
  std::string problem{};  // Why there is none.
};
using SharedLogin = std::shared_ptr<const Login>;

/// Keeps a connection's login fresh. It works only when it is asked.
class Credentials : public std::enable_shared_from_this<Credentials> {
 public:
  using Ready = std::function<void(const SharedLogin&)>;

  Credentials(EventLoop& loop, std::shared_ptr<Connection> connection);

  EventLoop& loop() const { return loop_; }
  const Connection& connection() const { return *connection_; }

  /// Calls `ready` at once, or when the plugin has answered, if it is still there.
  void get(const std::shared_ptr<Ready>& ready);

  /// The server has refused `used`. Returns whether another may be had.
  bool refused(const SharedLogin& used);

 private:
  void readFiles();
  void askPlugin();

  EventLoop& loop_;
  std::shared_ptr<Connection> connection_;
  SharedLogin login_;
  std::chrono::system_clock::time_point goodUntil_;
  Subscription plugin_;
  std::vector<std::weak_ptr<Ready>> waiting_;
};

/// The tries of one call. Destroying it is safe inside `attempt`.
class Tries {
 public:
  Tries(std::shared_ptr<Credentials> credentials, std::function<void(const Login&)> attempt);

  /// `attempt` follows from the loop.
  void begin();

  /// Whether `attempt` follows once more, after an answer with this code and Retry-After.
  bool again(long code, std::optional<std::chrono::seconds> retryAfter);

 private:
  std::shared_ptr<Credentials> credentials_;
  std::shared_ptr<Credentials::Ready> ready_;
  SharedLogin used_;
  bool wasRefused_ = false;
  int waits_ = 0;
  local::Timer timer_;
};

}  // namespace rota::kube
