#pragma once

#include "tools/dashboard/server/past_calls.h"

namespace rota::dashboard {

/// Passes each call to the capability that its user would have over RPC, so that the pages can do
/// nothing that a client of theirs could not.
class LiveCalls final : kj::TaskSet::ErrorHandler {
 public:
  LiveCalls(EventLoop& loop, Engine& engine, Server& server)
      : loop_(loop), engine_(engine), server_(server) {}

  /// Call on any thread but the loop's.
  void answer(const ApiCall& call);

  /// After it the store may be closed. The loop must not run again.
  void stopReplaying() { past_.reset(); }

 private:
  struct Method;
  static const Method* methodNamed(const std::string& name);

  void onLoop(const ApiCall& call, const Method* method, const std::string& request);
  kj::Promise<void> send(capnp::Capability::Client gateway, const Method& method,
                         const std::string& request, const Respond& respond);
  void taskFailed(kj::Exception&& error) override;

  EventLoop& loop_;
  Engine& engine_;
  Server& server_;
  std::unique_ptr<PastCalls> past_ = std::make_unique<PastCalls>(engine_.history(), true);
  std::map<std::string, int> waitingByUser_;
  kj::TaskSet calls_{*this};
};

}  // namespace rota::dashboard
