#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace rota {

struct HttpRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query{};
  std::map<std::string, std::string> headers{};  // By their names in lower case.
  std::map<std::string, std::string> cookies{};
  std::string body{};
};

struct HttpResponse {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body{};
  std::vector<std::pair<std::string, std::string>> headers{};

  /// In place of `body`. It is called on the server's thread, which spares the loop the work.
  std::function<std::string()> makeBody{};
};

/// Answers one request, from any thread, also after the server has gone. The first answer counts.
class Respond {
 public:
  using Send = std::function<void(std::chrono::milliseconds delay, HttpResponse)>;

  explicit Respond(Send send) : send_(std::move(send)) {}

  void operator()(HttpResponse response) const { send_({}, std::move(response)); }
  void unlessWithin(std::chrono::milliseconds delay, HttpResponse fallback) const {
    send_(delay, std::move(fallback));
  }

 private:
  Send send_;
};

/// Called on the server's thread, and must not wait.
using HttpHandler = std::function<void(const HttpRequest&, const Respond&)>;

}  // namespace rota
