#pragma once

#include "core/launcher.h"
#include "core/schema/status.h"
#include "rpc/server/event_loop.h"
#include "rpc/tcp_socket.h"
#include "rpc/tls/bundle.h"

namespace rota {

/// Serves a launcher to a controller, and connects again for as long as that is any use.
class Agent {
 public:
  struct Options {
    Address controller;

    /// Tells this launcher's directory from others that the node has had. Only it knows what it has
    /// started, so to the controller another directory is another boot.
    std::string directoryId;

    /// Whether peers' pods are given the local address of the connection, and not the launcher's.
    bool detectAddress = true;

    /// Called each time that the controller has let it in, before any call to the launcher.
    std::function<void()> joined;

    /// Called when it gives up.
    std::function<void(const Refusal&)> refused;
  };

  /// `credential` must outlive it. The loop must not run once it is gone.
  Agent(EventLoop& loop, const tls::Bundle& credential, Options options);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  /// For the launcher's constructor.
  ReportSink& sink();

  void serve(Launcher& launcher);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rota
