#pragma once

#include <kj/io.h>

#include <optional>

#include "rpc/server/http.h"

namespace rota {

/// Serves HTTP on one thread of its own, which no slow or silent client holds up.
class HttpServer {
 public:
  static constexpr std::size_t kLargestBody = std::size_t{64} * 1024;

  /// In PEM.
  struct Identity {
    std::string key;
    std::string certificates;
  };

  /// With an identity, it serves TLS alone. Throws if it cannot start.
  HttpServer(kj::AutoCloseFd listener, HttpHandler handler, std::optional<Identity> identity = {});
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rota
