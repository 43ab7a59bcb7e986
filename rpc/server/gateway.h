#pragma once

#include "rpc/server/session.h"

namespace rota {

class TlsGate;

/// The connection's bootstrap capability. `serial` is that of its credential, if it has one.
capnp::Capability::Client makeGateway(const std::shared_ptr<Session>& session, TlsGate& gate,
                                      const std::string& serial);

}  // namespace rota
