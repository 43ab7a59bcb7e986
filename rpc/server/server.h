#pragma once

#include <capnp/capability.h>

#include <filesystem>

#include "core/engine.h"
#include "rpc/schema/api.h"
#include "rpc/server/event_loop.h"

namespace rota {

struct TlsPeer;

/// Whom a login stands for.
struct Principal {
  Caller caller;

  /// Of the credential that they showed. Empty on the Unix socket.
  std::string serial;
};

/// Serves api.capnp and calls.capnp on the home's Unix sockets, and over mutual TLS. An admin's
/// `shutdown` stops the loop.
class Server {
 public:
  /// A home that was made to be sent, and is removed once it has been.
  struct Copy {
    std::filesystem::path home;
    Position end = 0;
  };

  struct Options {
    std::filesystem::path home;

    /// Where /metrics is served, for `status`.
    std::string http;

    /// HOST:PORT of mutual TLS. Port 0 is the one that this home had last, or else a free one.
    std::string listen = "127.0.0.1:0";

    /// Serves an agent's connection, as TlsGate::Serve does. Without it agents are hung up on.
    std::function<kj::Promise<void>(TlsPeer&)> serveNode{};

    /// The namespace and server, for `status`. Empty without Kubernetes.
    std::string kubernetes{};

    /// For backups. It is called on another thread than the loop's.
    std::function<Copy()> copyStore{};

    /// Any thread may call it.
    std::function<JobFileReply(const JobFileRequest&, const std::string& user)> readJob{};

    /// The dashboard's URL, and what makes a link into it. Both are empty if it is off.
    std::string dashboard{};
    std::function<LoginReply(const Principal&)> login{};

    /// Without it, `holders` has no figures of use.
    std::function<kj::Promise<HoldersReply>(const HoldersRequest&)> measureHolders{};
  };

  /// Hold the home's lock. The engine must take no command once this is destroyed.
  Server(EventLoop& loop, Engine& engine, Options options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Ends no attached job.
  ~Server();

  /// Options::listen, with the port that was picked.
  const std::string& listen() const;

  /// The Gateway that a connection of theirs would get, but that cannot submit. Nothing if their
  /// credential is no longer in force.
  std::optional<capnp::Capability::Client> gatewayFor(const Principal& principal);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rota
