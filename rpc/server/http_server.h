#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

struct mg_context;

namespace rota {

/// Answers GET and HEAD for a fixed set of paths, on threads of its own.
class HttpServer {
 public:
  struct Response {
    int status = 200;
    std::string type = "text/plain; charset=utf-8";
    std::string body{};
  };
  using Routes = std::map<std::string, std::function<Response()>>;

  /// `address` is HOST:PORT; port 0 picks a free one. Throws if it cannot be used.
  HttpServer(const std::string& address, Routes routes);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  /// With the port that was picked.
  std::string address() const;

 private:
  std::string host_;
  Routes routes_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace rota
