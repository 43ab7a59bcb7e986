#pragma once

#include "plugins/kubernetes/client/call_turn.h"
#include "plugins/kubernetes/client/credentials.h"

namespace rota::kube {

/// Debian builds libcurl without WebSockets, so libcurl only connects and carries the bytes.
std::unique_ptr<WebSocket> openWebSocket(const std::shared_ptr<Credentials>& credentials,
                                         std::shared_ptr<CallQueue> openings,
                                         const std::string& path, const std::string& protocol,
                                         WebSocket::Callbacks callbacks);

}  // namespace rota::kube
