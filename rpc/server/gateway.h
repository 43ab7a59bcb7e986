#pragma once

#include "rpc/server/session.h"

namespace rota {

class TlsGate;

/// The connection's bootstrap capability.
capnp::Capability::Client makeGateway(const std::shared_ptr<Session>& session, TlsGate& gate);

}  // namespace rota
