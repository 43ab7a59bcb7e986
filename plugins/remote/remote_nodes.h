#pragma once

#include <kj/async.h>

#include "core/engine.h"
#include "rpc/server/event_loop.h"

namespace rota {

struct TlsPeer;

/// The controller's side of its agents. docs/cluster.md is the manual.
///
/// It keeps each node's Launcher for good, so it must outlive the engine's use and the Server.
class RemoteNodes {
 public:
  RemoteNodes(EventLoop& loop, Engine& engine);
  RemoteNodes(const RemoteNodes&) = delete;
  RemoteNodes& operator=(const RemoteNodes&) = delete;
  ~RemoteNodes();

  /// For Server::Options::serveNode.
  kj::Promise<void> serve(TlsPeer& peer);

 private:
  struct Launchers;

  EventLoop& loop_;
  Engine& engine_;
  std::unique_ptr<Launchers> launchers_;
};

}  // namespace rota
