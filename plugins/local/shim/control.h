#pragma once

#include <list>

#include "plugins/local/shim/endpoint_keeper.h"
#include "plugins/local/shim/session.h"

namespace rota::local {

/// The shim's socket, on which any daemon of its node opens sessions and endpoints.
class Control {
 public:
  /// `streams` are the first process's. Throws if the pod cannot be prepared.
  Control(Path socket, Guests& guests, Streams& streams, EndpointKeeper::Settings endpoints);
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;
  ~Control();

  /// Makes the socket, or throws.
  void listen();

  /// Guests are started only between these two. close() is safe to repeat.
  void open(const Program& first);
  void close();

  /// Before open(), during stageIn: sessions are taken, and their commands wait.
  void admit(const Program& first) { first_ = &first; }

  /// Appends what to poll. advance() takes just those back.
  void watch(std::vector<pollfd>& sources) const;
  Instant deadline() const { return endpoints_.deadline(); }
  void advance(std::span<const pollfd> sources);

  /// Of a guest.
  void reaped(pid_t pid, int status);

  /// The first process's output goes no faster than an attached session takes it.
  bool hasRoomForOutput() const;
  void showOutput(Streams::Name stream, std::string_view bytes);

  /// Once every process is gone. Waits a moment for a daemon that has not read all yet.
  void finish(const Exit& exit);

 private:
  struct Connection {
    Channel channel;
    std::optional<Session> session{};
  };

  void take(Connection& connection, ShimCall call);
  void openSession(Connection& connection, const SessionRequest& request);

  Guests& guests_;
  Streams& streams_;
  EndpointKeeper endpoints_;
  Path socket_;
  Fd listener_;
  std::list<Connection> connections_;
  Session* attached_ = nullptr;
  const Program* first_ = nullptr;  // While it is open.
  bool closed_ = false;
};

}  // namespace rota::local
