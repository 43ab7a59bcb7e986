#pragma once

#include <stdexcept>

#include "core/caller.h"
#include "core/schema/commands.h"
#include "core/schema/events.h"
#include "core/state.h"

namespace rota::sim {

class SimNode;

/// A promise or a contract was broken.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call from the engine to a launcher.
struct Call {
  enum class Kind { start, stop, forget, recover, serve, survey };

  Kind kind = Kind::recover;
  AttemptKey key{};
  Launch launch{};
  Reason reason = Reason::none;
  PodAccess access{};
  std::vector<std::string> hostPaths{};
};

struct CallsToOpen {
  JobSpec asked;
  CallsRequest request;
};

struct Prestart {
  JobId calls = 0;
  std::optional<std::vector<std::string>> nodes{};
};

/// What a user asks: one of the optional parts, or else `control`.
struct Request {
  Caller caller;
  std::optional<SubmitRequest> submit{};
  std::string client{};
  ControlRequest control{};
  std::optional<UpdateRequest> update{};
  std::optional<NodeRequest> nodes{};
  std::optional<JobId> insight{};
  std::optional<Credential> issue{};
  std::optional<RevokeRequest> revoke{};
  std::optional<ScaleRequest> scale{};
  std::optional<EndpointRequest> endpoint{};
  std::optional<SecretRequest> secret{};
  std::optional<CallsToOpen> open{};
  std::optional<JobId> close{};
  std::optional<Prestart> prestart{};
};

struct Reply {
  Request request;
  std::vector<JobResult> results;
  Position seen = 0;  // The last event that the answer may rest on.
};

/// Sees all that happens in a World, as it happens.
class Witness {
 public:
  virtual ~Witness() = default;

  virtual void asked(const Request& /*request*/) {}
  virtual void replied(const Reply& /*reply*/) {}

  /// The engine has applied the event, which a crash may still take back.
  virtual void decided(const Event& /*event*/) {}

  /// The event is on disk.
  virtual void stored(const Event& /*event*/) {}

  /// Every event of a command has been stored.
  virtual void committed() {}

  /// The engine is done with one command of a step that has several.
  virtual void betweenCommands() {}

  /// The call leaves the engine. It may never arrive.
  virtual void called(const SimNode& /*node*/, const Call& /*call*/) {}
  virtual void spawned(const SimNode& /*node*/, const Launch& /*launch*/) {}

  /// The node has written an attempt's exit.
  virtual void exited(const AttemptKey& /*key*/, const Exit& /*exit*/) {}

  virtual void fellSilent(const AttemptKey& /*key*/) {}

  virtual void opened(const AttemptKey& /*key*/, const EndpointReport& /*endpoint*/) {}

  virtual void crashed(Position /*lostEvents*/) {}
  virtual void restarted() {}

  /// The log has been put back to a backup, and the controller is about to start on it.
  virtual void rewound() {}
};

/// In the order in which they are told.
using Witnesses = std::vector<Witness*>;

template <typename Method, typename... Arguments>
void tell(const Witnesses& witnesses, Method method, const Arguments&... arguments) {
  for (Witness* witness : witnesses) {
    (witness->*method)(arguments...);
  }
}

}  // namespace rota::sim
