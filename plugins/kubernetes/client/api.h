#pragma once

// A client of the Kubernetes API, on the loop. No callback is called during a call.

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/launcher.h"

namespace rota {
class EventLoop;
}

namespace rota::kube {

using Json = nlohmann::json;

/// Where the API server is, and who Rota is to it.
struct Connection;

struct ConnectionOptions {
  std::string kubeconfig;  // Files, as in KUBECONFIG. Empty: the pod's own service account.
  std::string space;       // The namespace. Empty: the context's or the pod's, or else "default".
};

/// Throws std::runtime_error with the file, the cause and no secret.
std::shared_ptr<Connection> readConnection(const ConnectionOptions& options);

struct Request {
  std::string method = "GET";
  std::string path{};  // With its query, escaped.
  std::string body{};
  std::string contentType = "application/json";
  bool urgent = false;  // It takes no turn.
};

struct Response {
  bool ok() const { return code / 100 == 2; }

  long code = 0;  // 0: no answer came, and a write may have landed all the same.
  std::string body{};
  std::string reason{};   // Of a failure's Status, such as "AlreadyExists".
  std::string message{};  // Why it failed, for people.
};

/// Frames in both directions. Destroying it hangs up, which is safe inside its callbacks.
class WebSocket {
 public:
  struct Callbacks {
    std::function<void(std::string_view)> message;
    std::function<void(const Response&)> closed;  // Once. ok() after an orderly end.
  };

  virtual ~WebSocket() = default;
  /// Calls `sent`, unless that is null, once the message has left. May come before the handshake.
  virtual void send(std::string message, std::function<void()> sent) = 0;
  /// While it is paused, nothing more is read.
  virtual void pause(bool paused) = 0;
};

/// Destroying a Subscription of it cancels that call and drops its callbacks, also inside one.
class Api {
 public:
  /// Told the code of each try of send() and stream(), as in a Response.
  using Tally = std::function<void(long code)>;

  static std::unique_ptr<Api> create(
      EventLoop& loop, std::shared_ptr<Connection> connection, Tally tally = [](long /*code*/) {});
  virtual ~Api() = default;

  virtual const std::string& space() const = 0;
  virtual const std::string& server() const = 0;

  /// Waits its turn among a bounded number, in order. It is sent again after a 429 or a 5xx with
  /// Retry-After, up to 10 times, and once after a 401 with fresh credentials; any other outcome
  /// goes to `done`. There is no answer after 70 s.
  [[nodiscard]] virtual Subscription send(Request request,
                                          std::function<void(const Response&)> done) = 0;

  /// A GET whose body comes in pieces, with no time limit. It takes no turn of send()'s. The first
  /// piece comes with the head of a success, and may be empty. A failure's body goes to `done`
  /// alone, and a stream that breaks ends with code 0.
  [[nodiscard]] virtual Subscription stream(const std::string& path,
                                            std::function<void(std::string_view)> piece,
                                            std::function<void(const Response&)> done) = 0;

  [[nodiscard]] virtual std::unique_ptr<WebSocket> openSocket(const std::string& path,
                                                              const std::string& protocol,
                                                              WebSocket::Callbacks callbacks) = 0;

  /// For its effect alone. It stays open until the server closes it, or this object is destroyed.
  virtual void openAndLeave(const std::string& path, const std::string& protocol) = 0;
};

/// For a part of a path, or a value in a query.
std::string escaped(std::string_view text);

/// "/api/v1/namespaces/SPACE/pods/NAME"
std::string podPath(const Api& api, const std::string& name);

}  // namespace rota::kube
