#pragma once

#include "rpc/client.h"
#include "tools/rota/schema/top.h"

namespace rota {

/// Its calls do not grow in number with the running jobs or the nodes.
TopFrame fetchTopFrame(Client& client);

}  // namespace rota
