#pragma once

#include "core/launcher.h"
#include "rpc/schema/api.capnp.h"

namespace rota::remote {

/// An agent's session. Nothing that it says is trusted, and a call that fails is the session's end.
/// `calls` must last as long as the session is used.
std::unique_ptr<PodSession> makeRemoteSession(wire::Session::Client session, std::string node,
                                              kj::TaskSet& calls);

}  // namespace rota::remote
