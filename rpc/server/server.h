#pragma once

#include <filesystem>

#include "core/engine.h"
#include "rpc/server/event_loop.h"

namespace rota {

/// Serves rpc/schema/api.capnp on the home's Unix socket. An admin's `shutdown` stops the loop.
class Server {
 public:
  struct Options {
    std::filesystem::path home;

    /// Where /metrics is served, for `status`.
    std::string http;
  };

  /// Hold the home's lock. The engine must take no command once this is destroyed.
  Server(EventLoop& loop, Engine& engine, Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Ends no attached job.
  ~Server();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rota
