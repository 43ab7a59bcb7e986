#pragma once

#include <memory>
#include <span>

#include "core/schema/launch.h"

namespace rota {

/// A command inside a pod, or the pod's own, from Client::openSession(). Use it on the client's
/// thread. Destroying it hangs up, and so does a restart of the controller or of the pod's agent.
class ClientSession {
 public:
  struct Impl;

  explicit ClientSession(std::unique_ptr<Impl> impl);
  ClientSession(ClientSession&&) noexcept;
  ~ClientSession();

  /// Never waits. An input may have data, up to 1 MiB, only while there is room.
  void send(const SessionInput& input);
  bool hasRoom() const;

  /// Waits for output, for room if there was none, or until one of the descriptors can be read.
  /// An output with an exit code or a problem is the last. Throws Unreachable.
  std::optional<SessionOutput> wait(std::span<const int> descriptors = {});

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace rota
