#pragma once

#include <kj/async-io.h>

#include "rpc/client_session.h"
#include "rpc/schema/api.capnp.h"

namespace rota {

ClientSession makeClientSession(std::shared_ptr<kj::AsyncIoContext> io,
                                wire::Session::Client session);

}  // namespace rota
