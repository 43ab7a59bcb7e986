#pragma once

#include "core/engine.h"
#include "rpc/schema/api.capnp.h"

namespace rota {

/// Nothing if the caller may open it, and the key is that of a pod that runs on a node in reach.
std::optional<Refusal> refuseSession(const Engine& engine, const Caller& caller,
                                     const SessionRequest& request);

/// Holds its caller to the rules of PodSession, and hangs up when it is dropped. Until then it
/// counts in `open`.
wire::Session::Client serveSession(std::unique_ptr<PodSession> session,
                                   std::shared_ptr<std::size_t> open);

}  // namespace rota
