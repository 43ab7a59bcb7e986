#pragma once

#include <capnp/capability.h>

#include "rpc/server/promises.h"
#include "rpc/server/server.h"

namespace rota {

namespace calls {
class Broker;
}

/// What one connection's calls share. They may end some turns after it has closed.
struct Session {
  EventLoop& loop;
  Engine& engine;
  EventWaiters& waiters;
  const calls::Broker& broker;
  const Server::Options& options;

  Caller caller;

  /// Of the caller's credential. Empty on the Unix socket.
  std::string serial;

  /// False if this controller cannot run a job as the caller.
  bool maySubmit = false;

  /// How many sessions the caller has open in pods, over all connections.
  std::shared_ptr<std::size_t> podSessions{};

  /// Stops or resumes the reading of further calls.
  std::function<void(bool)> holdCalls{};

  /// The client that the connection has attached as, if any.
  std::string client{};
  bool closed = false;
  std::size_t callsInFlight = 0;
  std::size_t waitsInFlight = 0;
};

/// The connection's wire::User.
capnp::Capability::Client makeUser(const std::shared_ptr<Session>& session);

}  // namespace rota
